"""--ring-size and --ring-time. tests/unit/trace/test_retention.c has the rules one by one."""

from cuda_harness import counts, summary
from harness import functions
from region_scripts import is_at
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
