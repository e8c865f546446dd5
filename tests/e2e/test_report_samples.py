"""PC samples on call paths and regions, times under --light, and joined traces."""

import csv
import json
import random
from collections import Counter

import pytest

from region_scripts import by_region, is_at
from sampled import LEFT, OF_LAUNCH, OF_REGION, RIGHT, add_continuous, pick, timeline, tree
from scripted import MS, WHOLE_GRAPH, Process, native, write

SAMPLES_DROPPED, BUFFER_FULL = 9, 10


def light(*, period="10", grid=1000):
    """At 1.024 GHz and this period, 100 multiprocessors take 100 samples a microsecond."""
    process = Process()
    process.limits = dict(units=100, clock=1_024_000_000)
    process.property("light", "1")
    if period:
        process.property("pc_period", period)
    for i, path in enumerate([LEFT, LEFT, LEFT, RIGHT]):
        process.kernel("gemm", i * MS, None, path, ["step"], grid=grid, block=32)
    process.kernel("tiny", 5 * MS, None, LEFT)
    return process


def test_continuous_samples_are_split_by_gpu_time(kp):
    trace = write(kp, add_continuous(timeline()))
    rows = tree(trace)
    keys = "samples", "stalls", "estimated"
    assert pick(rows["gemm", 10], *keys) == (250, {"long_scoreboard": 200, "barrier": 50}, True)
    assert pick(rows["gemm", 20], *keys) == (750, {"long_scoreboard": 600, "barrier": 150}, True)
    assert pick(rows["tiny", 10], *keys) == (0, {}, False)
    assert pick(rows["copy h2d", 10], *keys) == (None, None, False)
    assert pick(trace.by("name", "kernels")["gemm"], "samples", "estimated") == (1000, False)


def test_a_region_has_its_total_and_its_own_share(kp):
    rows = by_region(write(kp, add_continuous(timeline())))
    keys = "samples", "own_samples", "gpu_ns", "own_gpu_ns", "estimated"
    assert pick(rows["step"], *keys) == (1000, 250, 12 * MS, 3 * MS, True)
    assert pick(rows["step/update"], *keys) == (750, 750, 9 * MS, 9 * MS, True)
    assert rows["step"]["stalls"] == {"long_scoreboard": 800, "barrier": 200}
    assert rows["step"]["own_stalls"] == {"long_scoreboard": 200, "barrier": 50}


def test_no_sampling_is_null(kp):
    trace = write(kp, timeline())
    for view in "tree", "regions", "kernels":
        assert {pick(r, "samples", "stalls", "estimated") for r in trace.rows(view)} == {
            (None, None, False)
        }
        assert "samples" not in trace.text(view)
    (row,) = trace.rows("summary")
    assert pick(row, "samples", "dropped_samples", "full_buffers") == (None, None, None)


def test_text_and_csv_show_samples_and_stalls(kp):
    trace = write(kp, add_continuous(timeline()))
    for view, *flags in ["tree"], ["tree", "--bottom-up"], ["regions"]:
        text = trace.text(view, *flags)
        assert " 750 " in text and "long_scoreboard 80%" in text and "estimated" in text
    first, *_ = csv.DictReader(trace.text("tree", "--format=csv").splitlines())
    assert json.loads(first["stalls"]) == {"long_scoreboard": 600, "barrier": 150}


def test_region_mode_measures_regions(kp):
    process = timeline()
    process.samples("gemm", "wait", 900, of=OF_REGION, regions=["step"])
    process.samples("gemm", "barrier", 100, of=OF_REGION, regions=["step", "update"])
    trace = write(kp, process)
    assert pick(by_region(trace)["step"], "samples", "own_samples") == (1000, 900)
    assert not any(row["estimated"] for row in trace.rows("regions"))
    assert pick(tree(trace)["gemm", 10], "stalls", "estimated") == ({"wait": 900}, True)
    (row,) = trace.rows("kernels", "--region=update")
    assert pick(row, "samples", "estimated") == (100, False)


def test_serial_mode_measures_paths(kp):
    process = timeline()
    process.samples("gemm", "wait", 900, of=OF_LAUNCH, path=LEFT, regions=["step"])
    process.samples("gemm", "wait", 100, of=OF_LAUNCH, path=RIGHT, regions=["step", "update"])
    trace = write(kp, process)
    assert {key: row["samples"] for key, row in tree(trace).items() if row["kind"] == "kernel"} == {
        ("gemm", 10): 900,
        ("gemm", 20): 100,
        ("tiny", 10): None,
    }
    assert not any(row["estimated"] for row in trace.rows("tree") + trace.rows("regions"))


@pytest.mark.parametrize(
    "flag, samples, estimated",
    [("--region=update", 750, True), ("--to=5ms", 250, True), ("--kernel=gemm", 1000, False)],
)
def test_a_filter_keeps_its_share(kp, flag, samples, estimated):
    report = write(kp, add_continuous(timeline())).report("kernels", flag)
    assert [pick(row, "samples", "estimated") for row in report["rows"]] == [(samples, estimated)]
    assert ("scaled-samples" in {w["id"] for w in report["warnings"]}) == estimated


def test_samples_stay_on_their_device(kp):
    process = Process()
    process.kernel("gemm", 0, MS, LEFT)
    process.kernel("gemm", 0, 9 * MS, RIGHT, queue=process.queue(ordinal=1, uuid=2))
    process.samples("gemm", "wait", 70)
    trace = write(kp, process)
    assert {key[1]: row["samples"] for key, row in tree(trace).items()} == {10: 70, 20: None}
    assert [row["samples"] for row in trace.rows("kernels", "--device=1")] == [None]


@pytest.mark.parametrize("seed", range(4))
def test_every_sample_is_somewhere(kp, seed):
    dice = random.Random(seed)
    process, expected = Process(), Counter()
    for i in range(60):
        path = [native("main", "solver.c", dice.randrange(1, 9))]
        regions = ["all", dice.choice("abc")]
        process.kernel(dice.choice("xyz"), i * MS, dice.randrange(1, MS), path, regions)
    for i in range(80):
        name, stall = dice.choice("wxyz"), dice.choice(["wait", "barrier", "drain"])
        count = dice.choice([1, 1, 2, 3, 10**12 + 1])
        process.samples(name, stall, count, offset=16 * i)
        expected[name, stall] += count
    trace = write(kp, process)
    found = Counter()
    for row in trace.rows("tree"):
        assert row["samples"] == sum(row["stalls"].values())
        found.update({(row["name"], stall): count for stall, count in row["stalls"].items()})
    assert found == expected
    never_launched = sum(count for (name, _), count in expected.items() if name == "w")
    assert pick(tree(trace)["w", None], "count", "samples") == (None, never_launched)
    assert by_region(trace)["all"]["samples"] == sum(expected.values()) - never_launched


@pytest.mark.parametrize("grid, microseconds", [(1000, 40), (None, 40), (10, 400)])
def test_light_estimates_times(kp, grid, microseconds):
    process = light(grid=grid)
    process.samples("gemm", "wait", 4000)
    trace = write(kp, process)
    keys = "count", "total_ns", "estimated"
    kernels = trace.by("name", "kernels")
    assert pick(kernels["gemm"], *keys) == (4, microseconds * 1000, True)
    assert kernels["gemm"]["median_ns"] is None
    assert pick(kernels["tiny"], *keys) == (1, None, False)
    assert pick(tree(trace)["gemm", 10], "samples", *keys) == (3000, 3, microseconds * 750, True)
    assert pick(by_region(trace)["step"], "gpu_ns", "estimated") == (microseconds * 1000, True)
    for view in "summary", "kernels", "tree", "regions":
        assert "estimated from PC samples" in trace.text(view)


def test_light_without_samples_has_counts_and_no_times(kp):
    trace = write(kp, light(period=None))
    row = trace.by("name", "kernels")["gemm"]
    assert pick(row, "count", "total_ns", "samples", "estimated") == (4, None, None, False)
    assert pick(tree(trace)["gemm", 10], "count", "total_ns") == (3, None)


def test_light_says_that_graphs_hide_their_kernels(kp):
    process = light()
    process.work(None, 6 * MS, None, kind=WHOLE_GRAPH, graph=process.graph(1))
    process.samples("replayed", "wait", 100)
    trace = write(kp, process)
    assert pick(trace.by("name", "kernels")["replayed"], "count", "total_ns") == (None, 1000)
    assert set(trace.warnings()) == {"light-graphs"}


def test_summary_counts_samples_and_their_losses(kp):
    process = add_continuous(timeline())
    process.say("loss", count=12, cause=SAMPLES_DROPPED)
    process.say("loss", count=3, cause=BUFFER_FULL)
    trace = write(kp, process)
    (row,) = trace.rows("summary")
    assert pick(row, "samples", "dropped_samples", "full_buffers") == (1000, 12, 3)
    assert "full buffers" in trace.text("summary", "--full")


def test_another_run_adds_samples_and_no_times(kp):
    first = write(kp, timeline(), name="first.kpath")
    other = Process(pid=200, run="other", start=-MS)
    other.kernel("gemm", 0, 50 * MS, LEFT)
    second = write(kp, add_continuous(other), name="second.kpath")
    report = first.report("summary", second.path)
    assert (len(report["rows"]), len(report["devices"]), report["warnings"]) == (1, 1, [])
    assert report["base_time"] == first.report("summary")["base_time"]
    rows = tree(first, second.path)
    assert pick(rows["gemm", 10], "count", "total_ns", "samples") == (3, 3 * MS, 250)
    assert by_region(first, second.path)["step/update"]["samples"] == 750
    assert sum(row["samples"] for row in first.rows("lines", second.path)) == 1000


def test_serial_samples_join_by_call_path(kp):
    first = write(kp, timeline(), name="first.kpath")
    other = Process(pid=200, run="other")
    other.samples("gemm", "wait", 900, of=OF_LAUNCH, path=LEFT, regions=["step"])
    other.samples("gemm", "wait", 100, of=OF_LAUNCH, path=RIGHT, regions=["step", "update"])
    other.samples("stranger", "wait", 5)
    other.say("loss", count=1, cause=SAMPLES_DROPPED)
    second = write(kp, other, name="second.kpath")
    row = tree(first, second.path)["gemm", 10]
    assert pick(row, "total_ns", "samples", "estimated") == (3 * MS, 900, False)
    warnings = {w["id"]: w["message"] for w in first.report("tree", second.path)["warnings"]}
    assert set(warnings) == {"unmatched-samples", "joined-incomplete"}
    assert "5 of the 1005" in warnings["unmatched-samples"]


@pytest.mark.parametrize("period, expected", [("16", []), ("10", ["mixed-periods"])])
def test_a_join_of_different_periods_says_so(kp, period, expected):
    first = write(kp, add_continuous(timeline()), name="first.kpath")
    other = Process(pid=200, run="other")
    other.property("pc_period", period)
    other.samples("gemm", "wait", 900)
    second = write(kp, other, name="second.kpath")
    assert [w["id"] for w in first.report("tree", second.path)["warnings"]] == expected


@pytest.mark.parametrize("notice, is_whole", [("sampling-failed", False), ("opencl-failed", True)])
def test_a_joined_rank_that_could_not_sample_is_missed(kp, notice, is_whole):
    first = write(kp, timeline(), name="first.kpath")
    sampled, refused = Process(pid=200, run="other"), Process(pid=201, run="other")
    refused.say("notice", id=notice, message="It failed.", severity=1)
    second = write(kp, add_continuous(sampled), refused, name="second.kpath")
    assert first.report("tree", second.path)["complete"] == is_whole


def test_recorded_modes_reach_paths_and_regions(cuda_player):
    script = "open push=a spin=30 push=b spin-wide=10 wait sample pop pop"
    timed = cuda_player.play(script)
    for mode in "continuous", "region", "serial":
        trace = cuda_player.play(script, "--pc-sampling=16", f"--pc-mode={mode}")
        total = trace.rows("summary")[0]["samples"]
        regions = by_region(trace)
        assert regions["a"]["samples"] == total > regions["a/b"]["samples"] > 0
        assert regions["a"]["estimated"] == (mode == "continuous")
        for rows in trace.rows("tree"), timed.rows("tree", trace.path):
            (wide,) = (row for row in rows if is_at(row, "wide"))
            assert wide["estimated"] == (mode != "serial")
            assert sum(row["samples"] for row in rows) == total


@pytest.mark.parametrize("word", ["spin", "spin-wide"])
def test_light_times_are_near_the_timeline(cuda_player, word):
    """One block, and a full GPU. The estimate takes the peak clock, so it can only be lower."""
    if cuda_player.is_double and word == "spin-wide":
        pytest.skip("the double samples one multiprocessor, whatever the grid")
    script = "open" + f" {word}=50" * 6
    measured = cuda_player.play(script).by("name", "kernels")["spin"]
    trace = cuda_player.play(script, "--light", "--pc-sampling=16")
    estimated = trace.by("name", "kernels")["spin"]
    assert pick(estimated, "count", "estimated") == (6, True)
    ratio = estimated["total_ns"] / measured["total_ns"]
    print(f"{word}: estimated / measured = {ratio:.3f}")
    if cuda_player.is_double:
        assert ratio == pytest.approx(1, rel=0.01)
    else:
        assert 0.65 <= ratio <= 1.05
