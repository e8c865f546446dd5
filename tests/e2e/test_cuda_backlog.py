"""What happens to launches, records and memory while CUPTI's thread is held up."""

import os
import signal

from cuda_harness import counts
from steered import wait_until

BUFFER_KB = 256


def mapped_kb(pid):
    """Not the resident size, which means nothing under ASan."""
    (line,) = (line for line in open(f"/proc/{pid}/status") if line.startswith("VmData"))
    return int(line.split()[1])


def test_launches_wait_for_a_stalled_cupti_and_the_memory_goes_back(double_player, job):
    # What the double itself frees must go back at once.
    unhoarding = {
        "MALLOC_MMAP_THRESHOLD_": "65536",
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":quarantine_size_mb=0",
    }
    server = job.record(double_player, env=unhoarding)
    server.do("other=5000 wait")
    job.snapshot("before.kpath")
    before = mapped_kb(server.pid)
    server.do("stall-cupti=600 other=140000 wait")
    wait_until(lambda: mapped_kb(server.pid) < before + 24 * BUFFER_KB)
    trace = job.finish()
    assert counts(trace) == {"other": 145_000}
    assert "held launches up" in trace.warnings()["cupti-behind"]


def test_a_flush_that_never_returns_holds_the_program_up_only_once(double_player, job):
    server = job.record(double_player)
    server.do("stall-cupti=3600000 other=140000")
    os.kill(server.pid, signal.SIGKILL)
    wait_until(lambda: job.states() == ["cut"])
    warnings = job.trace.warnings()
    assert "cupti-behind" in warnings
    assert "has not answered since" in warnings["completions-unknown"]
