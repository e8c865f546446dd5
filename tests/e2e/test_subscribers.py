"""The XPTI streams that the agent feeds, and --subscriber."""

import os
import sys

import pytest

from cuda_harness import NO_CUDA, counts
from dpcpp import toolchain
from harness import line_of
from subscribers import ARGS_END, END, SOURCES, Subscriber, our_dispatcher

CALL, DEBUG = "sycl.experimental.cuda.call", "sycl.experimental.cuda.debug"
RUNTIME_CALL, RUNTIME_DEBUG = "kernpath.cuda_runtime.call", "kernpath.cuda_runtime.debug"
OPENCL_CALL, OPENCL_DEBUG = "kernpath.opencl.call", "kernpath.opencl.debug"
LAUNCH_CALLBACK_ID = "307"
CUPTI_IS_TAKEN = 39


@pytest.fixture
def subscriber(kp):
    return Subscriber(kp)


def test_driver_calls_reach_both_streams(cuda, subscriber):
    trace = cuda.play_whole("shape", flags=subscriber.flags)
    assert counts(trace) == {"empty": 1}
    for stream, parent in ((CALL, "CUDA Plugin Layer"), (DEBUG, "CUDA Plugin Debug Layer")):
        subscriber.assert_lived(stream)
        assert {(n.parent, n.event) for n in subscriber.notes(stream)} == {(parent, "")}
    calls = subscriber.calls(CALL)
    assert calls == subscriber.calls(DEBUG)
    assert (calls["cuLaunchKernel"], calls["cuModuleGetFunction"]) == (1, 4)
    assert "cuModuleGetFunction" not in counts(trace, "api")

    begin, end = (note for note in subscriber.notes(DEBUG) if note.name == "cuLaunchKernel")
    assert (begin.id, begin.grid, end.result) == (LAUNCH_CALLBACK_ID, "2", "0")
    assert begin.user_data == end.user_data != "0"


def test_runtime_calls_have_streams_of_their_own(kp, cuda, subscriber):
    program = kp.built(f"bin/cuda_runtime_calls_{'double' if cuda.is_double else 'gpu'}", NO_CUDA)
    kp.record(program, flags=subscriber.flags).assert_complete()
    for stream in (RUNTIME_CALL, RUNTIME_DEBUG):
        subscriber.assert_lived(stream)
        assert subscriber.calls(stream)["cudaMemcpy"] == 3
    ends = (note for note in subscriber.notes(RUNTIME_DEBUG) if note.type == ARGS_END)
    assert [note.result for note in ends if note.name == "cudaMalloc"] == ["0", "2"]
    inner, outer = ({n.instance for n in subscriber.notes(s)} for s in (CALL, RUNTIME_CALL))
    assert inner and not inner & outer


def test_threads_do_not_share_instances(double, subscriber):
    trace = double.play_whole("threads", 4, flags=subscriber.flags)
    assert len({note.thread for note in subscriber.notes(CALL)}) > 2
    assert subscriber.calls(CALL)["cuLaunchKernel"] == sum(counts(trace).values())


def test_a_forked_child_finalizes_nothing(double, subscriber):
    double.play("forks", 3, flags=subscriber.flags, env={"LOG_STREAMS": "none"})
    subscriber.assert_lived(CALL)


def test_only_what_is_listened_to_is_sent(double, subscriber):
    double.play_whole(
        "launches", 3, flags=subscriber.flags, env={"LOG_STREAMS": CALL, "LOG_TYPE": END}
    )
    assert {(note.stream, note.type) for note in subscriber.notes()} == {(CALL, END)}
    subscriber.assert_lived(DEBUG)


@pytest.mark.parametrize("streams, is_complete", [("none", True), (CALL, False)])
def test_every_function_is_hooked_only_for_a_listener(double, subscriber, streams, is_complete):
    env = {"LOG_STREAMS": streams, "CUDA_DOUBLE_FAIL": "cuptiEnableDomain=999"}
    trace = double.play("launches", 3, flags=subscriber.flags, env=env)
    assert trace.report("summary")["complete"] == is_complete


def test_a_subscribers_own_calls_are_not_traced(cuda, subscriber):
    env = {"LOG_CALLS_BACK": "cuCtxSynchronize", "LOG_STREAMS": CALL}
    trace = cuda.play_whole("launches", 3, flags=subscriber.flags, env=env)
    assert subscriber.calls(CALL)["cuCtxSynchronize"] == 1
    assert counts(trace, "api")["cuCtxSynchronize"] == 1


def test_opencl_calls_reach_both_streams(kp, subscriber):
    env = {"LOG_CALLS_BACK": "clGetPlatformIDs"}
    trace = kp.record(kp.built("bin/opencl_launch"), 5, flags=subscriber.flags, env=env)
    assert (trace.stdout, counts(trace)) == ("5\n", {"increment": 5})
    for stream in (OPENCL_CALL, OPENCL_DEBUG):
        subscriber.assert_lived(stream)
        calls = subscriber.calls(stream)
        assert (calls["clEnqueueNDRangeKernel"], calls["clSetKernelArg"]) == (5, 3)
        assert "clGetEventProfilingInfo" not in calls


def test_the_agent_alone_is_no_subscriber_to_wrap_opencl_for(kp, subscriber):
    program = kp.built("bin/opencl_extension_owner")
    plain = kp.execute(program).stdout
    if plain == "absent\n":
        pytest.skip("this OpenCL runtime has no command buffers")
    assert kp.record(program, flags=["--sources=auto,sycl"]).stdout == plain
    assert kp.agent.name in kp.record(program, flags=subscriber.flags).stdout


def test_calls_during_the_announcement_are_heard(kp, subscriber):
    program = kp.built("bin/opencl_racing_start")
    kp.record(program, flags=subscriber.flags, env={"LOG_SLOW_START": 1})
    assert subscriber.calls(OPENCL_CALL)["clGetPlatformInfo"] == 4


def test_several_subscribers_each_hear_a_call_once(kp, double):
    first, second, third = (Subscriber(kp, f"{name}.so") for name in "abc")
    flags = ["--subscriber", "a.so", "--subscriber=./b.so"]
    double.play_whole("launches", 3, flags=flags, env={"XPTI_SUBSCRIBERS": "c.so,a.so"})
    for each in (first, second, third):
        assert each.calls(CALL)["cuLaunchKernel"] == 3
        assert each.dispatcher() == str(our_dispatcher(kp))
        each.assert_lived(CALL)


def test_env_loads_a_subscriber_from_its_variable(kp, double, subscriber):
    script = kp.run("env", "-o", "job.kpath", env={"KERNPATH_SUBSCRIBER": "log.so"}).stdout
    kp.execute("sh", "-c", f'{script} exec "$0" launches 3', double.scenes)
    assert subscriber.calls(CALL)["cuLaunchKernel"] == 3


def test_tracing_can_be_turned_off(double, subscriber):
    trace = double.play_whole("launches", 3, flags=subscriber.flags, env={"XPTI_TRACE_ENABLE": 0})
    assert counts(trace) == {"empty": 3}
    assert not subscriber.log.exists()


def test_without_a_subscriber_xpti_is_left_alone(kp):
    assert "XPTI" not in kp.run("env").stdout


def test_an_unlinked_subscriber_works_and_is_warned_of(kp, double):
    unlinked = Subscriber(kp, built="lib/libxpti_log_unlinked.so")
    trace = double.play_whole("launches", 3, flags=unlinked.flags)
    assert "link it with -lxptifw" in trace.stderr
    assert unlinked.calls(CALL)["cuLaunchKernel"] == 3


def test_a_dispatcher_that_cannot_load_is_reported(double, subscriber):
    env = {"XPTI_FRAMEWORK_DISPATCHER": "./gone.so"}
    trace = double.play("launches", 3, flags=subscriber.flags, env=env)
    assert "gone.so" in trace.warnings()["xpti-dispatcher"]
    assert counts(trace) == {"empty": 3}


def test_the_example_counts_calls(kp, double):
    example = kp.build / "examples/libcount_calls.so"
    trace = double.play_whole("launches", 12, flags=["--subscriber", example])
    assert " 12 cuLaunchKernel\n" in trace.stderr


@pytest.mark.parametrize("by_variable", [False, True])
@pytest.mark.parametrize(
    "name, reason",
    [
        ("missing.so", "No such file"),
        ("text.so", "is no shared library"),
        ("lib/libxpti_only_xptiTraceInit.so", "does not export xptiTraceFinish"),
        ("lib/libxpti_only_xptiTraceFinish.so", "does not export xptiTraceInit"),
    ],
)
def test_a_bad_subscriber_is_refused_first(kp, name, reason, by_variable):
    (kp.folder / "text.so").write_text("text")
    path = kp.built(name) if name.startswith("lib/") else name
    flags, env = ([], {"XPTI_SUBSCRIBERS": path}) if by_variable else (["--subscriber", path], {})
    for command, rest, status in (("record", ["touch", "ran"], 125), ("env", [], 2)):
        result = kp.run(command, *flags, *rest, env=env, status=status)
        assert reason in result.stderr and str(path) in result.stderr
        assert result.stdout == ""
    assert os.listdir(kp.folder) == ["text.so"]


def check_plugin(kp, subscriber, dispatcher, order, *more):
    program = kp.built("bin/xpti_cuda_plugin", NO_CUDA)
    env = {"XPTI_FRAMEWORK_DISPATCHER": dispatcher}
    trace = kp.record(program, order, *more, flags=subscriber.flags, env=env)
    assert trace.stdout == f"subscribing gave {CUPTI_IS_TAKEN}\ndone\n"
    trace.assert_complete()
    assert counts(trace) == {"empty": 7}
    (row,) = (row for row in trace.rows("tree", "--full") if row["name"] == "empty")
    line = line_of(SOURCES / "cuda_plugin.c", "line: launch")
    assert ("main", line) in [(frame["function"], frame["line"]) for frame in row["stack"]]
    for stream in (CALL, DEBUG):
        calls = subscriber.calls(stream)
        assert (calls["cuLaunchKernel"], calls["cuModuleGetFunction"]) == (7, 4)
        assert not calls.keys() & {"cuGetErrorName", "cuGetErrorString"}
        subscriber.assert_lived(stream, announcements=2 if order == "after" else 1)


@pytest.mark.parametrize("ending", [[], ["finalizes"]])
@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_the_cuda_plugin(kp, cuda, subscriber, order, ending):
    check_plugin(kp, subscriber, our_dispatcher(kp), order, *ending)


@pytest.mark.parametrize("ending", [[], ["finalizes"]])
@pytest.mark.parametrize("order", ["before", "after"])
def test_beside_the_cuda_plugin_on_its_own_dispatcher(kp, double, subscriber, order, ending):
    check_plugin(kp, subscriber, toolchain(2025).root / "lib/libxptifw.so", order, *ending)


def test_the_cuda_plugin_feeds_its_streams_when_cuda_is_not_recorded(kp, double, subscriber):
    program = kp.built("bin/xpti_cuda_plugin", NO_CUDA)
    env = {"XPTI_FRAMEWORK_DISPATCHER": our_dispatcher(kp)}
    flags = [*subscriber.flags, "--sources=nvtx"]
    trace = kp.record(program, "before", "finalizes", flags=flags, env=env)
    assert trace.stdout == "subscribing gave 0\ndone\n"
    assert subscriber.calls(CALL)["cuLaunchKernel"] == 7
    subscriber.assert_lived(CALL)


def test_a_script_that_lets_the_cuda_plugin_take_cupti_is_told_the_fix(kp, double, subscriber):
    program = kp.built("bin/xpti_cuda_plugin", NO_CUDA)
    env = {"XPTI_FRAMEWORK_DISPATCHER": our_dispatcher(kp)}
    trace = kp.record("env", f"XPTI_SUBSCRIBERS={subscriber.path}", program, "before", env=env)
    assert trace.stdout == "subscribing gave 0\ndone\n"
    assert trace.warnings()["cupti-busy"].endswith("do not replace XPTI_SUBSCRIBERS.")
    assert subscriber.calls(CALL)["cuLaunchKernel"] == 7


TORCH = """
import torch
x = torch.ones(64, device="cuda", requires_grad=True)
for _ in range(20):
    (x * 2).sum().backward()
print(int(x.grad[0]))
"""


@pytest.mark.gpu
def test_the_streams_under_pytorch(kp, subscriber):
    if kp.execute(sys.executable, "-c", "import torch", status=None).returncode:
        pytest.skip("torch is not installed")
    trace = kp.record(sys.executable, "-c", TORCH, flags=subscriber.flags)
    assert trace.stdout == "40\n"
    trace.assert_complete()
    for stream in (CALL, DEBUG, RUNTIME_CALL, RUNTIME_DEBUG):
        subscriber.assert_lived(stream)
    driver, runtime = subscriber.calls(CALL), subscriber.calls(RUNTIME_CALL)
    assert (driver, runtime) == (subscriber.calls(DEBUG), subscriber.calls(RUNTIME_DEBUG))

    def launches(calls):
        return sum(count for name, count in calls.items() if "LaunchKernel" in name)

    assert launches(runtime) >= launches(driver) == sum(counts(trace).values()) >= 60
    assert len({note.thread for note in subscriber.notes(CALL)}) >= 2
