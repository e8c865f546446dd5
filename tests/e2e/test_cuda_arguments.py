"""--api=all and --api=args, on the CUDA double and on a GPU."""

import importlib.util
import json
import sys
from collections import Counter

import pytest

from calls import FAILED, NOT_READY, OK, calls_of, named, only
from cuda_harness import SOURCES, counts, events, row_at, summary
from harness import ROOT, line_of


def record(cuda, api="args"):
    program = cuda.kp.built(f"bin/cuda_arguments_{'double' if cuda.is_double else 'gpu'}")
    trace = cuda.kp.record(program, *["double"] * cuda.is_double, flags=[f"--api={api}"])
    trace.assert_complete()
    return trace


def inside(calls, outer):
    return [c for c in calls if c.depth > outer.depth and outer.start <= c.start <= outer.end]


def test_runtime_calls_have_their_arguments_and_their_driver_calls(cuda):
    trace = record(cuda)
    calls, handle = calls_of(trace), json.loads(trace.stdout)
    assert only(calls, "cudaGetDevice").text == "*device=0"
    assert only(calls, "cudaDeviceSynchronize").args == {}
    allocation = only(calls, "cudaMalloc", size=1000)
    assert allocation.text == f"*devPtr={handle['device']}, size=1000"
    assert only(inside(calls, allocation), "cuMemAlloc").args == {
        "dptr": handle["device"],
        "bytesize": 1000,
    }
    assert only(calls, "cudaMemcpy").args == {
        "dst": handle["device"],
        "src": handle["host"],
        "count": 1000,
        "kind": "cudaMemcpyHostToDevice",
    }
    refused = only(calls, "cudaMalloc", size=1 << 44)
    assert (refused.result, refused.args["devPtr"]) == ("cudaErrorMemoryAllocation", None)


def test_a_launch_configuration_shows_each_attribute_by_its_tag(cuda):
    trace = record(cuda)
    calls, handle = calls_of(trace), json.loads(trace.stdout)
    launch = only(calls, "cuLaunchKernelEx").args
    assert launch["f"] == {"handle": handle["other"], "name": "other"}
    assert list(launch["config"].values())[:8] == [2, 3, 4, 32, 1, 1, 64, handle["stream"]]
    assert launch["config"]["attrs"] == [
        {"id": "CU_LAUNCH_ATTRIBUTE_PRIORITY", "value": {"priority": -1}},
        {"id": "CU_LAUNCH_ATTRIBUTE_COOPERATIVE", "value": {"cooperative": 0}},
    ]
    assert only(calls, "cuModuleGetFunction", name="other").args["hfunc"] == handle["other"]
    assert only(calls, "cuStreamCreate", phStream=handle["stream"]).args["Flags"] == (
        "CU_STREAM_NON_BLOCKING"
    )


def test_a_failure_has_a_path_and_a_poll_is_no_failure(cuda):
    trace = record(cuda, "all")
    calls = calls_of(trace)
    poll = only(calls, "cudaStreamQuery")
    assert (poll.result, poll.outcome, poll.line) == ("cudaErrorNotReady", NOT_READY, None)
    creations = [(c.outcome, c.line) for c in named(calls, "cuStreamCreate") if c.depth == 0]
    assert creations == [(OK, None), (FAILED, line_of(SOURCES / "arguments.c", "line: refused"))]
    assert trace.by("name", "api")["cudaStreamQuery"]["errors"] == 0


def test_a_runtime_launch_names_its_kernel_and_counts_once(double):
    trace = record(double)
    calls = calls_of(trace)
    launch = only(calls, "cudaLaunchKernel")
    assert launch.args["func"]["name"] == "empty"
    assert launch.args["blockDim"] == {"x": 8, "y": 4, "z": 2}
    assert [call.name for call in inside(calls, launch)] == ["cuLaunchKernel"]
    assert summary(trace)["launches"] == summary(trace)["kernels"] == 3
    assert only(calls, "cuModuleGetFunction", hmod=None).args["name"] == {"unreadable": "0x10"}


def work_of(trace):
    tree = Counter()
    for row in trace.rows("tree", "--full"):
        tree[row["name"], *((f["function"], f["line"]) for f in row["stack"])] += row["count"]
    row = summary(trace)
    copies = {r["direction"]: (r["count"], r["bytes"]) for r in trace.rows("copies")}
    return tree, copies, row["launches"], row["kernels"], events(trace, "allocation", "free")


@pytest.mark.parametrize("scene", ["paths", "copies", "graph", "nested-graph", "updated-graph"])
def test_the_work_of_a_scene_is_the_same_with_arguments(cuda, scene):
    work, args = (cuda.play_whole(scene, flags=[f"--api={api}"]) for api in ("work", "args"))
    assert work_of(work) == work_of(args)
    assert work.rows("tree")


def test_the_work_of_runtime_calls_is_the_same_in_every_mode(cuda):
    work, every, args = (work_of(record(cuda, api)) for api in ("work", "all", "args"))
    assert work == every == args


@pytest.mark.gpu
def test_a_cuda_cpp_program(kp):
    trace = kp.record(kp.built("bin/cuda_chevrons", "nvcc is missing"), flags=["--api=args"])
    trace.assert_complete()
    assert trace.stdout == "result 48\n"
    assert sum(counts(trace).values()) == 8
    assert row_at(trace, "chevrons.cu", "eager")["count"] == 3
    assert row_at(trace, "chevrons.cu", "captured")["count"] == 4
    calls = calls_of(trace)
    launches = [call for call in calls if call.name.startswith("cuLaunchKernel")]
    assert [c.args["f"]["name"] for c in launches] == ["add<float>"] * 3 + ["twice", "add<int>"]
    assert all(call.depth > 0 for call in launches)
    assert only(calls, "cudaStreamBeginCapture").args["mode"] == "cudaStreamCaptureModeGlobal"


@pytest.mark.gpu
def test_pytorch_trains_the_same_and_no_record_is_lost(kp):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    command = (sys.executable, ROOT / "tests" / "programs" / "frameworks" / "small_training.py")
    plain = kp.execute(*command).stdout
    work, args = (kp.record(*command, flags=[f"--api={api}"]) for api in ("work", "args"))
    assert "loss" in plain and args.stdout == plain
    args.assert_complete()
    assert summary(args)["dropped"] == 0
    assert counts(args) == counts(work)
    assert summary(args)["launches"] == summary(work)["launches"]
    calls = calls_of(args)
    assert {c.text for c in named(calls, "cudaGetDevice") if c.outcome == OK} == {"*device=0"}
    launches = named(calls, "cudaLaunchKernel")
    assert launches and all(call.args["func"]["name"] for call in launches)
