"""--ring-size and --ring-time. tests/unit/trace/test_retention.c has the rules one by one."""

import os
import signal

import pytest

from cuda_harness import counts, summary
from harness import functions
from region_scripts import is_at
from running import running
from steered import wait_until

RING = 128 << 10


def segments(trace):
    return sorted(int(path.stem) for path in trace.path.glob("*/*.segment"))


def test_what_is_older_than_the_ring_still_resolves(double_player, job):
    server = job.record(double_player, f"--ring-size={RING}")
    server.do("push=epoch capture other=5 wait")
    wait_until(lambda: server.do("replay=2000 wait") and segments(job.trace)[0] > 3)
    live = job.trace.warnings()
    copy = job.snapshot("copy.kpath")
    server.do("replay=10 pop")

    assert set(live) == {"running", "trimmed"}
    for trace in (job.finish(), copy):
        trace.assert_complete()
        assert set(trace.warnings()) == {"trimmed"}
        (row,) = trace.rows("tree", "--region=epoch")
        assert is_at(row, "captured") and row["count"] == counts(trace)["increment"]
        assert "other" not in counts(trace)
        (row,) = trace.rows("memory")
        assert row["live_bytes"] == 8 and "device_open" in functions(row)
        assert summary(trace)["kept_from_ns"] > 0


def test_a_segment_that_goes_by_accident_is_still_missed(double_player, job):
    server = job.record(double_player, "--ring-time=1s")
    wait_until(lambda: server.do("launch=1") and segments(job.trace)[0] > 1)
    trace = job.finish()
    min(trace.path.glob("*/*.segment")).unlink()
    assert set(trace.warnings()) == {"trimmed", "missing-segments"}


def await_gap_past_now(trace):
    """Until a segment that has yet to begin has been deleted."""
    first = segments(trace)[-1] + 1
    wait_until(lambda: set(range(first, max(numbers := segments(trace)))) - set(numbers))


@pytest.mark.parametrize("flags", [[], ["--paused"]])
def test_what_ended_in_a_deleted_stretch_is_not_still_open(double_player, job, flags):
    job.record(double_player, "--ring-time=1s", *flags)
    job.ctl("start")
    job.do("launch=3 wait")
    wait_until(lambda: counts(job.trace))
    await_gap_past_now(job.trace)
    job.ctl("stop")
    stopped = summary(job.trace)["recorded_ns"]
    await_gap_past_now(job.trace)
    assert job.trace.report("inflight")["threads"] == []
    process = summary(job.finish())
    assert process["windows"] == 1 and 0 < process["recorded_ns"] <= stopped


def test_a_hang_is_diagnosed_across_a_deleted_stretch(double):
    with running(double.kp, double.scenes, "hang", 3_600_000, flags=["--ring-time=1s"]) as run:
        wait_until(lambda: counts(run.trace).get("empty") == 151)
        await_gap_past_now(run.trace)
        double.kp.run("ctl", "snapshot", run.trace.path, "-o", "copy.kpath")
        live = run.trace.report("inflight")
        os.kill(run.pid, signal.SIGKILL)
        run.finish()
    copy = double.kp.open(double.kp.folder / "copy.kpath")
    for report in (live, copy.report("inflight"), run.trace.report("inflight")):
        assert [row["name"] for row in report["rows"]] == ["spin", *["other"] * 3, "copy d2d"]
        assert [thread["call"] for thread in report["threads"]] == ["cuStreamSynchronize"]


def test_a_hang_does_not_push_out_its_cause(double_player, job):
    server = job.record(double_player, "--ring-time=1s")
    server.do("launch=3 wait")

    def has_gap():
        numbers = segments(job.trace)
        return numbers[-1] - numbers[0] >= len(numbers)

    wait_until(has_gap)
    trace = job.finish()
    assert counts(trace) == {"increment": 3} and set(trace.warnings()) == {"trimmed"}
    assert "part of a time with no finished GPU work" in trace.warnings()["trimmed"]


def test_cubins_go_with_their_samples_and_come_back(double_player, job):
    server = job.record(double_player, "--ring-time=1s", "--pc-sampling")

    def cubins():
        return list(job.trace.path.glob("*/*.cubin.zst"))

    server.do("spin-wide=5 sample")
    wait_until(cubins)
    wait_until(lambda: server.do("fill") and not cubins())
    server.do("spin-wide=5")
    job.finish()
    assert len(cubins()) == 1
