"""Host sampling: where threads are between their GPU calls."""

import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter, namedtuple
from pathlib import Path

import pytest

import pythons
from events import events
from harness import ROOT, TIMEOUT_S, line_of, sanitizer_libraries
from test_call_paths import PROGRAMS as STACK_PROGRAMS
from test_call_paths import record

PROGRAMS = ROOT / "tests/programs/host_samples"
PAUSES = PROGRAMS / "pauses.py"
CHURN = PROGRAMS / "churn.py"
FASTEST = ["--host-sampling=10000"]
Frame = namedtuple("Frame", "function file line")

needs_thread_states = pytest.mark.skipif(
    not Path("/proc/thread-self/syscall").exists(), reason="this kernel gives no thread states"
)


def samples(trace):
    return events(trace, "host sample")


def python_frames(sample):
    return [frame for frame in sample.stack if frame.is_python]


def lines_in(script, sample):
    return [frame.line for frame in python_frames(sample) if frame.file == str(script)]


def names(sample):
    return [frame.function for frame in sample.stack]


def longest(trace):
    return max(samples(trace), key=lambda sample: sample.count)


@needs_thread_states
def test_pauses_have_their_lines(kp):
    trace = record(kp, sys.executable, PAUSES, "train")
    trace.assert_complete()
    counts = Counter()
    for sample in samples(trace):
        counts[(*lines_in(PAUSES, sample)[1:2], sample.state)] += sample.count
        if line_of(PAUSES, "# the loader waits") in lines_in(PAUSES, sample):
            has_native_frames = not sample.stack[-1].is_python
            assert has_native_frames == (sample.state == "blocked")
    assert {place for place, _ in counts.most_common(2)} == {
        (line_of(PAUSES, "# loads"), "blocked"),
        (line_of(PAUSES, "# computes"), "running"),
    }


def test_rows_tile_the_time_after_a_call(kp):
    rows = events(record(kp, sys.executable, PAUSES, "train"), "call", "host sample")
    pairs = [(a, b) for a, b in zip(rows, rows[1:]) if b.kind == "host sample"]
    assert pairs
    assert all(b.start == a.end for a, b in pairs)


def test_only_launching_threads_are_sampled(kp):
    trace = record(kp, sys.executable, PAUSES, "bystander")
    assert {row.thread for row in samples(trace)} == {row.thread for row in events(trace, "call")}


@needs_thread_states
def test_a_hang_shows_while_it_lasts_and_takes_one_row(kp):
    def is_hang(sample):
        return sample.state == "blocked" and line_of(PAUSES, "# hangs") in lines_in(PAUSES, sample)

    trace = kp.open(kp.folder / "hang.kpath")
    command = [kp.executable, "record", "-o", trace.path, "env"]
    command += [f"LD_PRELOAD={sanitizer_libraries(kp)}", sys.executable, "-B", PAUSES, "hang"]
    env = {"WORK_LIBRARY": kp.built("lib/libstacks_work.so"), "PYTHONPATH": STACK_PROGRAMS}
    with subprocess.Popen(command, env=kp.env | env) as wrapper:
        try:
            deadline = time.monotonic() + TIMEOUT_S
            while not (
                list(trace.path.glob("*/*.segment"))
                and any(map(is_hang, events(trace, "host sample", with_repeats=True)))
            ):
                assert time.monotonic() < deadline
                time.sleep(0.3)
            os.kill(trace.rows("summary")[0]["pid"], signal.SIGKILL)
        except BaseException:
            wrapper.terminate()
            raise
    # A machine that starves the sampler for a third of a second ends a row early.
    hangs = [sample for sample in samples(trace) if is_hang(sample)]
    assert hangs[-1] == samples(trace)[-1]
    assert sum(sample.count for sample in hangs) > 5 * len(hangs)


def allowed_callees():
    lines = CHURN.read_text().splitlines()
    found = ((n, re.search(r"\S  # (.*)", line)) for n, line in enumerate(lines, 1))
    return {number: match[1].split() for number, match in found if match}


def assert_names_are_real(frame):
    if frame.file.startswith("made_"):
        number = int(re.fullmatch(r"made_(\d)\.py", frame.file)[1])
        assert frame.function in ("<module>", f"made_{number}")
        assert frame.line <= number + 2
    elif frame.file == str(CHURN) and not frame.function.endswith(">"):
        assert f"def {frame.function}(" in CHURN.read_text()
    else:
        assert frame.file.startswith("<") or Path(frame.file).is_file()


@pytest.mark.parametrize("version", pythons.SUPPORTED)
def test_frames_in_flux(kp, version):
    trace = record(kp, pythons.of_version(version).executable, CHURN, flags=FASTEST)
    trace.assert_complete()
    stacks = Counter()
    for sample in samples(trace):
        frames = tuple(Frame(f.function, f.file, f.line) for f in python_frames(sample))
        stacks[frames] += sample.count
    assert any(frame.function == "repeat" for frames in stacks for frame in frames)
    for frame in {frame for frames in stacks for frame in frames}:
        assert_names_are_real(frame)

    callees, torn = allowed_callees(), 0
    for frames, count in stacks.items():
        if frames and frames[0].file.startswith((str(CHURN), "made_")):
            assert frames[0][:2] == ("<module>", str(CHURN))
        calls = [(a, b) for a, b in zip(frames, frames[1:]) if a.file == b.file == str(CHURN)]
        torn += count * any(b.function not in callees.get(a.line, ()) for a, b in calls)
    print(f"{torn} of {stacks.total()} samples join a callee to another line of its caller")
    # All readings can be torn alike, in a loop that is shorter than a reading.
    assert torn <= 3 + 0.03 * stacks.total()


@needs_thread_states
@pytest.mark.parametrize("program", ["waits", "waits_frame_pointers"])
def test_a_blocked_thread_has_native_frames(kp, program):
    sample = longest(kp.record(kp.built(f"bin/{program}"), "block"))
    assert sample.state == "blocked"
    assert names(sample)[:4] == ["main", "block", "read_batch", "wait_for_input"]
    assert sample.stack[3].line == line_of(PROGRAMS / "waits.c", "SYS_nanosleep")


@pytest.mark.parametrize("without", [[], ["without", "close_range"]])
def test_the_program_sees_no_descriptor(kp, without):
    assert samples(kp.record(kp.built("bin/waits"), *without, "descriptors", flags=FASTEST))


def test_threads_and_libraries_may_vanish(kp):
    plugin = kp.built("lib/libwaits_plugin.so")
    trace = kp.record(kp.built("bin/waits"), "vanish", plugin, flags=FASTEST)
    trace.assert_complete()
    assert samples(trace)


def test_a_forked_child_finds_the_loader_unlocked(kp):
    if kp.is_sanitized:
        pytest.skip("the sanitizer's own threads and locks do not survive a fork")
    assert samples(kp.record(kp.built("bin/waits"), "fork", flags=FASTEST))


def test_with_no_descriptors_of_its_own_the_state_is_unknown(kp):
    without = ["without", "close_range", "without", "unshare"]
    trace = kp.record(kp.built("bin/waits"), *without, "block")
    assert {(sample.state, len(sample.stack)) for sample in samples(trace)} == {("unknown", 0)}


def test_a_forbidden_read_gives_one_warning(kp):
    trace = kp.record(kp.built("bin/waits"), "without", "process_vm_readv", "block")
    assert "seccomp" in trace.warnings()["host-sampling"]
    assert not samples(trace)
    trace.assert_complete()


@pytest.mark.parametrize("flag", ["--host-sampling=0", "--stacks=none", "--capture=api"])
def test_no_samples(kp, flag):
    assert not samples(kp.record(kp.built("bin/waits"), "block", flags=[flag]))


def test_samples_lie_inside_windows(kp):
    script = """
import os, time
from witness import *
issue_work(0)
time.sleep(0.1)
ctypes.CDLL(os.environ["REGION_LIBRARY"]).in_region(Callback(lambda: time.sleep(0.5)))
time.sleep(0.1)
"""
    library = kp.built("lib/libstacks_region.so")
    flags = ["--capture=regions"]
    trace = record(kp, sys.executable, "-c", script, flags=flags, REGION_LIBRARY=library)
    (window,) = events(trace, "window")
    assert python_frames(longest(trace))[-1].function == "<lambda>"
    assert all(window.start <= row.start and row.end <= window.end for row in samples(trace))


@pytest.mark.parametrize("rate", ["9", "10001", "fast"])
def test_a_bad_rate_is_refused(kp, rate):
    result = kp.run("record", f"--host-sampling={rate}", "true", status=125)
    assert "--host-sampling" in result.stderr
