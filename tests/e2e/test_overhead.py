"""The estimate of what recording cost. The benchmark checks it against untraced runs."""

import pytest

from cuda_harness import summary
from scripted import MS, Process, write


def process(overhead_ns, **options):
    """It runs for a second."""
    p = Process(**options)
    p.kernel("k", 0, MS)
    if overhead_ns is not None:
        p.say("overhead", ns=overhead_ns)
    return p


def headline(trace):
    return trace.text("kernels").splitlines()[0]


@pytest.mark.parametrize(
    "overhead_ns, text, share",
    [(0, "~0.0%", 0), (4 * MS, "~0.4%", 0.004), (142 * MS, "~14%", 0.142), (3000 * MS, "~100%", 1)],
)
def test_the_first_line_has_a_share_of_the_run(kp, overhead_ns, text, share):
    trace = write(kp, process(overhead_ns))
    assert headline(trace).endswith(f"1 process, overhead {text}")
    assert trace.report("tree")["overhead"] == {"share": share, "estimated": True}
    assert summary(trace)["estimated_overhead_ns"] == overhead_ns


def test_the_process_that_lost_most_speaks_for_a_run(kp):
    costs = [10 * MS, 50 * MS, None]
    trace = write(kp, *(process(ns, pid=100 + rank, rank=rank) for rank, ns in enumerate(costs)))
    assert headline(trace).endswith("overhead ~5%")
    assert trace.report("kernels", "--rank", "0")["overhead"]["share"] == 0.01


def test_with_windows_it_is_a_share_of_those(kp):
    p = process(10 * MS)
    p.property("capture", "api")
    p.event("window", 0, 100 * MS)
    assert headline(write(kp, p)).endswith("overhead ~10%")


def test_light_gives_a_bound(kp):
    p = process(20 * MS)
    p.property("light", "1")
    assert headline(write(kp, p)).endswith("overhead at most ~2%")


def test_another_api_gives_a_bound_the_other_way(kp):
    trace = kp.record(kp.build / "examples" / "heat-opencl")
    assert ", overhead at least ~" in " ".join(trace.text("kernels").split())
    assert trace.report("kernels")["overhead"]["bound"] == "at least"


@pytest.mark.parametrize(
    "overhead_ns, key, value",
    [(None, "api", "work"), (MS, "counters", "roofline"), (MS, "pc_mode", "serial")],
)
def test_no_estimate_is_no_figure(kp, overhead_ns, key, value):
    p = process(overhead_ns)
    p.property(key, value)
    trace = write(kp, p)
    assert headline(trace).endswith("1 process")
    assert "overhead" not in trace.report("kernels")
    assert summary(trace)["estimated_overhead_ns"] is None


def test_a_recording_has_an_estimate(cuda):
    launches = 20_000
    row = summary(cuda.play_whole("launches", launches))
    assert row["estimated_overhead_ns"] >= 300 * launches
