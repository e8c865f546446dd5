"""Whatever goes wrong with CUPTI, the program runs on and the trace says what is missing."""

import re
import shutil

import pytest

from cuda_harness import counts, summary
from harness import ROOT


def only_warning(trace, name):
    assert not trace.report("summary")["complete"]
    assert list(trace.warnings()) == [name]
    assert f"[{name}]" in trace.stderr
    return trace.warnings()[name]


def test_a_program_that_holds_cupti_runs_unchanged(double):
    trace = double.play("rival-first")
    assert "one tool at a time" in only_warning(trace, "cupti-busy")
    assert counts(trace) == {}


@pytest.mark.parametrize("move", [0, 1, 2], ids=["takes-buffers", "disables-kernels", "finalizes"])
def test_a_profiler_that_starts_midway_is_named(double, move):
    trace = double.play("rival-midway", move)
    assert "subscribing gave 39" in trace.stdout
    assert not trace.report("summary")["complete"]
    assert "profiler" in trace.warnings()["cupti-taken"]
    assert trace.by("name", "kernels")["empty"]["total_ns"] == 20 * 300


@pytest.mark.parametrize(
    "function, warning",
    [
        ("cuptiGetVersion", "cupti-missing"),
        ("cuptiSubscribe", "cupti-missing"),
        ("cuptiGetCallbackName", "cupti-failed"),
        ("cuptiGetTimestamp", "cupti-failed"),
        ("cuptiActivityRegisterCallbacks", "cupti-failed"),
        ("cuptiActivityEnable", "cupti-failed"),
        ("cuptiEnableCallback", "cupti-failed"),
        ("cuptiActivityFlushAll", "cupti-failed"),
        ("cuptiActivityGetNumDroppedRecords", "cupti-failed"),
        ("cuptiGetCallbackState", "cupti-failed"),
        ("cuptiGetGraphNodeId", "cupti-failed"),
    ],
)
def test_a_cupti_call_that_fails_is_named(double, function, warning):
    trace = double.play(
        "nested-graph",
        2,
        flags=["--cupti", double.libraries / "libcupti.so.13"],
        env={"CUDA_DOUBLE_FAIL": f"{function}=999"},
    )
    assert trace.stdout == "result 2\ndone\n"
    assert not trace.report("summary")["complete"]
    assert function in trace.warnings()[warning]


@pytest.mark.parametrize(
    "function",
    ["cuptiGetDeviceId", "cuptiGetStreamIdEx", "cuDeviceGetAttribute", "cuDeviceGetName"],
)
def test_a_lookup_that_fails_costs_no_work(double, function):
    trace = double.play_whole("paths", env={"CUDA_DOUBLE_FAIL": f"{function}=999"})
    assert counts(trace) == {"spin": 4, "empty": 5}


def test_no_failing_cupti_call_changes_the_status_or_loses_work_unseen(double):
    header = (ROOT / "src/agent/cuda/library.h").read_text()
    functions = re.findall(r"X\((\w+)\)", header.split("#define CUPTI_FUNCTIONS")[1].split("#")[0])
    assert len(functions) > 15
    program = ["sh", "-c", '"$0" nested-graph 2 && exit 7', double.scenes]
    healthy = counts(double.kp.record(*program, status=7))
    for function in functions:
        env = {"CUDA_DOUBLE_FAIL": f"cupti{function}=999"}
        flags = ["--api=all", "--cupti", double.libraries / "libcupti.so.13"]
        trace = double.kp.record(*program, flags=flags, env=env, status=7)
        assert trace.stdout == "result 2\ndone\n"
        assert counts(trace) == healthy or not summary(trace)["complete"], function


def test_a_missing_permission_is_explained(double):
    trace = double.play("paths", env={"CUDA_DOUBLE_FAIL": "cuptiActivityEnable=35"})
    assert "NVreg_RestrictProfilingToAdminUsers" in only_warning(trace, "cupti-failed")


def test_a_fatal_error_inside_cupti_is_passed_on(double):
    trace = double.play("launches", 100, env={"CUDA_DOUBLE_FAULT": "fatal"})
    assert "the double gave up" in trace.warnings()["cupti-fatal"]
    assert not trace.report("summary")["complete"]


def test_no_driver(double):
    trace = double.play("launches", 1, env={"CUDA_DOUBLE_FAIL": "cuDriverGetVersion=34"})
    assert "nvidia-smi" in only_warning(trace, "cuda-no-driver")


def test_a_cupti_too_new_for_the_driver_is_passed_over(double):
    trace = double.play_whole("launches", 3, env={"CUDA_DOUBLE_DRIVER": 12080})
    assert counts(trace) == {"empty": 3}


def test_cupti_12_1_is_told_from_11_8_whose_version_it_gives(double):
    env = {"CUDA_DOUBLE_CUPTI": 18, "CUDA_DOUBLE_DRIVER": 12010}
    assert counts(double.play_whole("launches", 3, env=env)) == {"empty": 3}
    assert "libcupti.so.12 works" in double.kp.run("doctor", env=env).stdout
    older = shutil.copy(double.libraries / "libcupti.so.12", double.kp.folder / "libcupti.so.11.8")
    trace = double.play("launches", 3, flags=["--cupti", older], env=env)
    assert "older than CUDA 12" in only_warning(trace, "cupti-missing")


def test_a_cupti_may_know_more_functions_than_the_driver(double):
    trace = double.play_whole("launches", 3, env={"CUDA_DOUBLE_LAST_CALLBACK": 700})
    assert counts(trace) == {"empty": 3}


@pytest.mark.parametrize("name", ["libcupti.so.13", "unversioned.so"])
def test_a_chosen_cupti_that_is_too_new_is_named_with_the_driver(double, name):
    library = shutil.copy(double.libraries / "libcupti.so.13", double.kp.folder / name)
    old_driver = {"CUDA_DOUBLE_DRIVER": 12080}
    trace = double.play("launches", 3, flags=["--cupti", library], env=old_driver)
    message = only_warning(trace, "cupti-missing")
    assert f"{name} is for CUDA 13" in message and "CUDA 12.8" in message and "--cupti" in message


def test_a_chosen_library_that_is_not_cupti(double):
    trace = double.play("launches", 3, flags=["--cupti", double.libraries / "libcuda.so.1"])
    assert "libcuda.so.1 has no cupti" in only_warning(trace, "cupti-missing")


def test_a_wheel_comes_before_the_toolkit_and_a_broken_one_is_passed_over(double):
    wheel = double.kp.folder / "venv/lib/python3.12/site-packages/nvidia/cu13/lib/libcupti.so.13"
    wheel.parent.mkdir(parents=True)
    env = {"VIRTUAL_ENV": double.kp.folder / "venv"}
    shutil.copy(double.libraries / "libcupti.so.13", wheel)
    loaded = double.play_whole("launches", 3, env=env | {"LD_DEBUG": "libs"}).stderr
    assert f"calling init: {wheel}" in loaded
    assert f"calling init: {double.libraries}/libcupti" not in loaded

    wheel.write_text("not a library")
    assert counts(double.play_whole("launches", 3, env=env)) == {"empty": 3}


@pytest.mark.parametrize(
    "fault, warning",
    [("untimed", "untimed-work"), ("backwards", "untimed-work"), ("ancient", "impossible-time")],
)
def test_bad_times_are_counted_and_stay_out_of_the_totals(double, fault, warning):
    trace = double.play("launches", 100, env={"CUDA_DOUBLE_FAULT": fault})
    assert "10" in only_warning(trace, warning)
    (kernel,) = trace.rows("kernels")
    assert (kernel["count"], kernel["untimed"]) == (100, 10)
    assert (kernel["total_ns"], kernel["min_ns"]) == (90 * 300, 300)
    assert summary(trace)["wall_ns"] < 600 * 10**9


def test_records_that_cupti_dropped_are_counted(double):
    trace = double.play("launches", 100, env={"CUDA_DOUBLE_FAULT": "dropped"})
    assert set(trace.warnings()) == {"vendor-dropped", "launch-without-work"}
    assert "10" in trace.warnings()["vendor-dropped"]
    assert trace.by("name", "kernels")["empty"]["total_ns"] == 90 * 300


def test_copies_and_fills_that_cupti_keeps_quiet_about_are_counted(double):
    trace = double.play("copies", env={"CUDA_DOUBLE_FAULT": "no-copies"})
    assert ": 5." in only_warning(trace, "launch-without-work")


def test_every_shape_of_copy_has_a_record_unless_it_is_empty(cuda):
    trace = cuda.play_whole("shaped-copies")
    assert sum(row["count"] for row in trace.rows("copies")) == int(trace.stdout.split()[0]) >= 11


def test_shaped_copies_that_cupti_keeps_quiet_about_are_counted(double):
    trace = double.play("shaped-copies", env={"CUDA_DOUBLE_FAULT": "no-copies"})
    assert f": {trace.stdout.split()[0]}." in only_warning(trace, "launch-without-work")


def test_the_records_before_an_unreadable_one_are_kept(double):
    trace = double.play("launches", 50, env={"CUDA_DOUBLE_FAULT": "unreadable"})
    assert set(trace.warnings()) == {"unreadable-record", "launch-without-work"}
    assert trace.by("name", "kernels")["empty"]["total_ns"] == 49 * 300


def test_a_stepped_clock_is_reported_and_followed(double):
    trace = double.play("launches", 100, env={"CUDA_DOUBLE_FAULT": "clock-step"})
    assert list(trace.warnings()) == ["clock-stepped"]
    assert "+3600.0" in trace.warnings()["clock-stepped"]
    assert trace.by("name", "kernels")["empty"]["total_ns"] == 100 * 300
