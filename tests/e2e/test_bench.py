"""The benchmark's statistics and verdicts, and a short run of it on PoCL. Nothing here is timed."""

import json
import math
import random
import sys

import pytest

from harness import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from intervals import Interval, ratio, serial_slowdown, unbounded, weighted_sum  # noqa: E402
from results import Finding, Target  # noqa: E402
from turns import Comparison  # noqa: E402

ADDED, PEER_ADDED = {"ours": 1, "base": -1}, {"peer": 1, "base": -1}


def test_difference_has_welchs_interval():
    # Both means have variance 1/3, so there are 4 degrees of freedom.
    interval = weighted_sum({"base": [1, 2, 3], "ours": [11, 12, 13]}, ADDED)
    margin = 2.776 * math.sqrt(2 / 3)
    assert (interval.low, interval.value, interval.high) == pytest.approx(
        (10 - margin, 10, 10 + margin)
    )


@pytest.mark.parametrize("base, slowdown", [((), 0.5), (("usual",), 0.2)])
def test_a_slowdown_is_against_the_base(base, slowdown):
    samples = {"untraced": [79, 80, 81], "usual": [99, 100, 101], "ours": [119, 120, 121]}
    assert Comparison(samples, *base).slowdown("ours").value == pytest.approx(slowdown)


def test_drift_between_serial_processes_cancels():
    # The machine is twice and three times as slow beside the later ones.
    references = [[99 * slow, 100 * slow, 101 * slow] for slow in (1, 2, 3)]
    interval = serial_slowdown([109, 220, 333], references)
    margin = 2.776 * math.sqrt(2 / 3) / 100
    assert (interval.low, interval.value, interval.high) == pytest.approx(
        (0.1 - margin, 0.1, 0.1 + margin)
    )


def test_ratio_interval_covers_the_truth_95_times_in_100():
    generator = random.Random(1)
    means = {"base": 100, "ours": 120, "peer": 140}
    covered = 0
    for _ in range(1000):
        samples = {n: [generator.gauss(m, 0.05 * m) for _ in range(8)] for n, m in means.items()}
        interval = ratio(samples, ADDED, PEER_ADDED)
        covered += interval.low <= 0.5 <= interval.high
    assert 935 <= covered <= 975


@pytest.mark.parametrize("peer", [[200], [90, 111, 105], [50, 51, 52]])
def test_ratio_has_no_interval_from_one_process_or_an_unclear_denominator(peer):
    samples = {"base": [99, 100, 101], "ours": [110, 111, 112], "peer": peer}
    interval = ratio(samples, ADDED, PEER_ADDED)
    assert (interval.low, interval.high) == (-math.inf, math.inf)


@pytest.mark.parametrize(
    "interval, doubt, verdict",
    [
        (Interval(0.4, 0.3, 0.5), "", "met"),
        (Interval(0.4, 0.3, 0.51), "", "unresolved"),
        (Interval(0.6, 0.49, 0.7), "", "unresolved"),
        (Interval(0.6, 0.51, 0.7), "", "missed"),
        (Interval(0.4, 0.3, 0.5), "the trace is incomplete", "unresolved"),
        (unbounded(0.1), "", "unresolved"),
        (None, "", "unresolved"),
    ],
)
def test_target_is_met_only_by_a_whole_interval(interval, doubt, verdict):
    assert Finding(Target("ratio", 0.5), interval, doubt).verdict() == verdict


def test_run_on_pocl_measures_what_it_can_and_says_what_it_skipped(kp):
    if not (kp.build / "bench" / "launch-opencl").exists():
        pytest.skip("launch-opencl was not built: OpenCL's headers or loader are missing")
    flags = ["--no-gpu", "--processes=1", "--rounds=2", "--launches=4000", "--json=out.json"]
    flags += ["--kills=3"]
    kp.execute(sys.executable, ROOT / "bench" / "run.py", "--tree", kp.build, *flags, status=None)

    results = json.loads((kp.folder / "out.json").read_text())
    assert results["failures"] == []
    turns = {name: [len(t) for t in each] for name, each in results["launch"]["turns_ns"].items()}
    assert turns == {"untraced": [6], "kernpath, no stacks": [6], "kernpath": [6]}
    assert [trace["kernels"] for trace in results["size of launch"]] == [10_000, 110_000]
    assert "GPT-2: no NVIDIA GPU" in results["skips"]
    targets = {entry["target"]["title"]: entry for entry in results["targets"]}
    assert targets["records lost at the full launch rate"]["interval"]["value"] == 0
    assert targets["GPU-bound GPT-2: slowdown"]["interval"] is None
    assert all(entry["verdict"] != "met" for entry in targets.values())


def test_a_scan_in_slices_agrees_with_the_stored_totals(kp):
    """The trace is long enough to be scanned on two threads."""
    program = kp.build / "bench" / "long-trace"
    (kp.folder / "long.kpath" / "node").mkdir(parents=True)
    kp.execute(program, "long.kpath/node", 200_000)
    trace = kp.open(kp.folder / "long.kpath")
    assert trace.rows("kernels", "--from", "1ns") == trace.rows("kernels")
    halves = [trace.rows("kernels", flag, "1s") for flag in ("--from", "--to")]
    assert sum(row["count"] for rows in halves for row in rows) == 200_000
    assert sum(row["count"] + row["warm_up"] for row in trace.rows("steps")) == 200
