"""Recording counters per launch, on the double and on a GPU."""

import importlib.util
import sys

import pytest

from cuda_harness import MS, counts, row_at
from events import events
from harness import ROOT

BLOCKS = "sm__ctas_launched.sum"
ONE_PASS = ["-e", BLOCKS]
REPLAYED = ["-e", f"{BLOCKS},sm__throughput.avg.pct_of_peak_sustained_elapsed"]
RANGE_FUNCTIONS = (
    "Enable GetCounterDataSize CounterDataImageInitialize SetConfig Start Stop DecodeData "
    "GetCounterDataInfo"
)


def launches(trace):
    """Each launch's kernel, its grid's blocks, and the blocks that were counted for it or None."""
    everything = events(trace, "work", "counter")
    counted = {e.call.id: e.value for e in everything if getattr(e, "metric", None) == BLOCKS}
    work = [event for event in everything if event.kind == "work" and event.name]
    assert all((w.end is not None) == (w.call.id in counted) for w in work)
    return [(w.name, w.grid[0] * w.grid[1] * w.grid[2], counted.get(w.call.id)) for w in work]


def measured(trace):
    """The grids of the launches that have values, each of which must be the launch's own."""
    pairs = [(grid, value) for _, grid, value in launches(trace) if value is not None]
    assert [value for _, value in pairs] == [grid for grid, _ in pairs]
    return [grid for grid, _ in pairs]


@pytest.mark.parametrize("flags, count", [(ONE_PASS, 300), (REPLAYED, 6)])
def test_each_launch_has_its_own_values(alone, flags, count):
    trace = alone.play_whole("counted", count, flags=flags)
    assert measured(trace) == list(range(1, count + 1))
    assert row_at(trace, "counted.c", "odd")["count"] == count // 2
    assert trace.rows("regions")[0]["kernels"] == count // 2


def test_every_launch_function_is_measured_and_a_failed_launch_shifts_nothing(alone):
    assert measured(alone.play_whole("counted-functions", flags=ONE_PASS)) == [1, 2, 3]


def test_values_are_not_carried_over(alone):
    trace = alone.play_whole("counted-pause", 100, flags=ONE_PASS)
    assert measured(trace) == [100, 200]
    assert trace.by("name", "kernels", "--region", "idle") == {}


def test_other_threads_work_is_never_taken_for_a_measured_launch(alone):
    trace = alone.play_whole("counted-crowd", 600, flags=[*ONE_PASS, "--kernel", "^empty$"])
    grids = measured(trace)
    assert counts(trace)["empty"] == 600
    assert len(set(grids)) == len(grids) and max(grids) <= 600
    skipped = trace.warnings().get("capture-skipped", ": 0.").rsplit(": ", 1)[1]
    assert len(grids) + int(skipped.rstrip(".")) == 600


def test_a_kernel_that_no_hook_saw_costs_its_batch_and_shifts_nothing(double):
    trace = double.play("counted", 300, flags=ONE_PASS, env={"CUDA_DOUBLE_STRAY_KERNEL_AT": 150})
    grids = measured(trace)
    assert 150 not in grids and {1, 300} <= set(grids)
    assert f"lost: {300 - len(grids)}." in trace.warnings()["counters-missing"]
    assert "counters-unmatched" in trace.warnings()


def test_launches_are_chosen_for_each_kernel(alone):
    flags = [*ONE_PASS, "--launch-skip", "2", "--launch-count", "3"]
    trace = alone.play_whole("counted", 20, flags=flags)
    assert measured(trace) == [5, 6, 7, 8, 9, 10]
    assert counts(trace) == {"empty": 10, "other": 10}
    assert trace.warnings()["launches-chosen"].startswith("6 of 20 launches")


def test_a_kernel_that_is_not_chosen_has_no_time(double):
    trace = double.play_whole("counted", 4, flags=[*ONE_PASS, "--kernel", "oth"])
    assert launches(trace) == [("empty", 1, None), ("other", 2, 2), ("empty", 3, None)] + [
        ("other", 4, 4)
    ]
    assert trace.by("name", "kernels")["empty"]["total_ns"] is None
    assert trace.by("name", "counters")["empty"]["counters"] is None
    assert trace.rows("summary")[0]["gpu_busy_ns"] is None


@pytest.mark.parametrize("flag, value", [("--kernel", "absent"), ("--launch-skip", "9")])
def test_choosing_no_launch_is_explained(double, flag, value):
    trace = double.play("counted", 4, flags=[*ONE_PASS, flag, value])
    assert measured(trace) == []
    assert flag in trace.warnings()["no-launch-chosen"]


def test_the_kernel_pattern_sees_the_demangled_name(double):
    flags = [*ONE_PASS, "--kernel", r"^void ns::scale<float>\(float\*\)$"]
    assert measured(double.play_whole("counted-mangled", flags=flags)) == [1]


def test_durations_come_from_the_counters(alone):
    trace = alone.play_whole("sampled", 2, flags=ONE_PASS)
    alone.assert_lasted(trace.by("name", "kernels")["spin"]["total_ns"], 100 * MS)


def test_collectives_are_skipped_and_counted(alone):
    trace = alone.play_whole("sampled-collective", flags=REPLAYED)
    assert launches(trace) == [("ncclDevKernel", 1, None)] * 3 + [("spin", 1, 1)]
    assert "collectives (3)" in trace.warnings()["counters-skipped"]
    assert "--gpu-metrics" in trace.warnings()["counters-skipped"]


@pytest.mark.parametrize("has_warm_up", [0, 1])
def test_capture_works_and_replays_are_skipped(alone, has_warm_up):
    trace = alone.play_whole("sampled-capture", has_warm_up, flags=ONE_PASS)
    assert measured(trace) == [1] * has_warm_up
    assert "graph replays (2)" in trace.warnings()["counters-skipped"]


def test_only_windows_are_measured(alone):
    trace = alone.play_whole("sampled-window", flags=[*ONE_PASS, "--capture=api"])
    assert measured(trace) == [1, 1]
    alone.assert_lasted(trace.by("name", "kernels")["spin"]["total_ns"], 40 * MS)


def test_each_context_is_measured(alone):
    assert measured(alone.play_whole("sampled-reset", flags=ONE_PASS)) == [1, 1]


def test_each_device_is_measured(double):
    trace = double.play_whole("sampled-two-devices", flags=ONE_PASS, env={"CUDA_DOUBLE_DEVICES": 2})
    assert len({event.device for event in events(trace, "counter")}) == 2


def test_a_killed_program_keeps_its_launches_and_counts_the_values_that_it_lost(double):
    trace = double.kp.record(double.scenes, "sampled-killed", 3, flags=ONE_PASS, status=137)
    assert len(launches(trace)) == 3
    lost = 3 - len(measured(trace))
    assert f"lost: {lost}." in trace.warnings().get("counters-missing", "lost: 0.")


def test_neither_a_launch_nor_the_exit_waits_for_a_kernel_that_is_not_measured(alone):
    flags = [*ONE_PASS, "--kernel", "empty"]
    trace = alone.play_whole("counted-behind", 30_000, flags=flags)
    assert trace.rows("summary")[0]["wall_ns"] < 25_000 * MS
    assert measured(trace) == [5]


def test_a_measured_kernel_that_does_not_end_is_named(double):
    trace = double.play_whole("sampled-unfinished", 6500, flags=ONE_PASS)
    assert "kernpath: the measurement of spin has not ended" in trace.stderr
    assert "counters-stalled" in trace.warnings()


@pytest.mark.parametrize(
    "variables, warning, words",
    [
        ({"KERNPATH_COUNTERS": "dram__bytes_reed"}, "counter-unknown", "dram__bytes_read"),
        ({"KERNPATH_COUNTERS": REPLAYED[1], "KERNPATH_REPLAY": "none"}, "counter-conflict", "pass"),
        ({"KERNPATH_COUNTERS": BLOCKS, "KERNPATH_KERNEL": "("}, "bad-kernel-pattern", "KERNEL"),
    ],
)
def test_the_agent_makes_the_checks_that_the_wrapper_could_not(double, variables, warning, words):
    command = ["env", *(f"{name}={value}" for name, value in variables.items()), double.scenes]
    trace = double.kp.record(*command, "counted", 4)
    assert words in trace.warnings()[warning]
    assert not trace.report("summary")["complete"]
    assert (measured(trace), counts(trace)) == ([], {"empty": 2, "other": 2})


@pytest.mark.parametrize(
    "error, warning, fix",
    [(35, "counters-denied", "NVreg_RestrictProfiling"), (26, "counters-busy", "dcgmi profile")],
)
def test_refusals_name_the_cause_and_the_fix(double, error, warning, fix):
    failure = {"CUDA_DOUBLE_FAIL": f"cuptiRangeProfilerStart={error}"}
    trace = double.play("counted", 4, flags=ONE_PASS, env=failure)
    assert fix in trace.warnings()[warning]
    assert measured(trace) == []


@pytest.mark.parametrize(
    "function",
    [f"RangeProfiler{name}" for name in RANGE_FUNCTIONS.split()]
    + ["ProfilerInitialize", "ProfilerGetCounterAvailability", "ProfilerHostEvaluateToGpuValues"],
)
def test_any_call_may_fail(double, function):
    failure = {"CUDA_DOUBLE_FAIL": f"cupti{function}=999"}
    trace = double.play("counted", 4, flags=ONE_PASS, env=failure)
    assert "counters-failed" in trace.warnings()
    assert (measured(trace), counts(trace)) == ([], {"empty": 2, "other": 2})


@pytest.mark.gpu
@pytest.mark.parametrize("alone", ["gpu"], indirect=True)
def test_pytorch_launches_from_three_threads_keep_their_values(alone):
    if not importlib.util.find_spec("torch"):
        pytest.skip("PyTorch is not installed")
    script = ROOT / "tests" / "programs" / "frameworks" / "two_trainers.py"
    trace = alone.kp.record(sys.executable, script, flags=ONE_PASS)
    trace.assert_complete()
    assert len(measured(trace)) == len(launches(trace)) > 300
    assert all(work.static_shared_bytes is not None for work in events(trace, "work"))
