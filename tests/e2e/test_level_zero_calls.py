"""Level Zero's calls: how the agent gets in, their arguments, and the XPTI streams."""

import json
from collections import Counter

import pytest

from cuda_harness import counts
from level_zero import MISSING, marked, places
from subscribers import ARGS_BEGIN, ARGS_END, BEGIN, END, Subscriber

CALL, DEBUG = "sycl.experimental.level_zero.call", "sycl.experimental.level_zero.debug"
LAUNCH = "zeCommandListAppendLaunchKernel"
WAYS = ["linked", "no_plt", "dlsym", "plugin"]


def entry(kp, way):
    if way == "plugin":
        return [kp.built("bin/ze_plugin_host", MISSING), kp.built("lib/libze_entry_plugin.so")]
    return [kp.built(f"bin/ze_entry_{way}", MISSING)]


def assert_no_call_missed(ze, way, init):
    trace = ze.record(*entry(ze.kp, way), init, flags=["--api=all"])
    made = Counter(trace.stdout.split())
    assert made[LAUNCH] == 10
    assert counts(trace, "api") == made
    assert {row["source"] for row in trace.rows("api")} == {"level-zero"}
    ze.assert_true(trace)


@pytest.mark.parametrize("way", WAYS)
def test_no_call_is_missed(ze, way):
    assert_no_call_missed(ze, way, "zeInit")


@pytest.mark.parametrize("way", WAYS)
def test_no_call_is_missed_after_init_drivers(new_ze, way):
    assert_no_call_missed(new_ze, way, "zeInitDrivers")


def test_newer_functions_are_found(new_ze):
    calls = counts(new_ze.play("with_arguments", flags=["--api=all"]), "api")
    assert calls[f"{LAUNCH}WithArguments"] == calls["zeCommandListHostSynchronize"] == 1


def test_only_work_calls_are_kept_by_default(ze):
    calls = counts(ze.play("no_events"), "api")
    assert (calls[LAUNCH], calls["zeEventHostSynchronize"], calls["zeModuleCreate"]) == (4, 1, 2)
    assert not {"zeDeviceGet", "zeKernelSetGroupSize", "zeEventQueryKernelTimestamp"} & set(calls)


def test_children_are_recorded(ze):
    trace = ze.record("sh", "-c", '"$0" no_events && "$0" no_events', ze.scenes)
    assert counts(trace) == {"brief": 6, "lengthy": 2}


def test_other_programs_never_load_level_zero(ze):
    maps = ze.record("cat", "/proc/self/maps").stdout
    assert "libc.so" in maps and "libze_" not in maps and "libkernpath-agent" not in maps


def test_a_linked_program_that_never_calls_it_is_not_initialized(ze):
    trace = ze.record(ze.scenes, "no such scene", status=2)
    assert not ze.log.exists() or ze.lines("call") == []
    assert trace.rows("summary") == []


def test_an_opencl_program_never_loads_level_zero(ze):
    trace = ze.record(ze.kp.built("bin/opencl_launch"), 5)
    assert counts(trace) == {"increment": 5} and not ze.log.exists()


def traced(ze, *scene, flags=()):
    """What the scene printed, and the calls of `kernpath trace` by name."""
    result = ze.kp.run("trace", "--format=json", "-o", "calls", *flags, "--", ze.scenes, *scene)
    calls = {}
    for line in (ze.kp.folder / "calls").read_text().splitlines():
        call = json.loads(line)
        calls.setdefault(call["name"], []).append(call)
    return result.stdout, calls


def test_descriptors_enums_flags_and_strings(ze):
    _, calls = traced(ze, "arguments")
    module = calls["zeModuleCreate"][0]
    assert (module["source"], module["result"]) == ("level-zero", "ZE_RESULT_SUCCESS")
    desc = module["args"]["desc"]
    assert (desc["stype"], desc["pNext"]) == ("ZE_STRUCTURE_TYPE_MODULE_DESC", None)
    assert (desc["format"], desc["pBuildFlags"]) == ("ZE_MODULE_FORMAT_IL_SPIRV", "-ze-opt-level=2")
    assert calls["zeKernelCreate"][0]["args"]["desc"]["pKernelName"] == "step"
    # As the program passed them, whatever the agent made of them.
    visible = "ZE_EVENT_POOL_FLAG_HOST_VISIBLE"
    assert [call["args"]["desc"]["flags"] for call in calls["zeEventPoolCreate"]] == [
        visible,
        f"{visible}|ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP",
        visible,
    ]


def test_a_launch_shows_the_programs_own_arguments(ze):
    output, calls = traced(ze, "arguments")
    gate = output.splitlines()[-2].split()[1]
    (args,) = (call["args"] for call in calls[LAUNCH])
    assert args["hKernel"]["name"] == "step"
    assert args["pLaunchFuncArgs"] == {"groupCountX": 7, "groupCountY": 1, "groupCountZ": 1}
    assert (args["hSignalEvent"], args["numWaitEvents"], args["phWaitEvents"]) == (None, 1, [gate])


def test_chains_outputs_and_results(ze):
    output, calls = traced(ze, "arguments")
    args = calls["zeMemAllocDevice"][0]["args"]
    assert (args["size"], args["pptr"]) == (4096, output.splitlines()[-2].split()[0])
    # The chain goes on past a structure that no header has.
    limits = args["device_desc"]["pNext"]["pNext"]
    assert limits["flags"] == "ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE"
    properties = calls["zeDeviceGetProperties"][0]["args"]["pDeviceProperties"]
    properties = properties.get("out", properties)
    assert (properties["name"], properties["type"]) == ("Level Zero double 0", "ZE_DEVICE_TYPE_GPU")
    assert calls["zeDeviceGet"][0]["args"]["pCount"] == {"in": 8, "out": 1}
    assert [call["result"] for call in calls["zeEventQueryStatus"]] == ["ZE_RESULT_NOT_READY"]


@pytest.mark.parametrize("api", ["work", "args"])
def test_wild_pointers_in_refused_calls(ze, api):
    ze.set(fail="zeEventPoolCreate")
    ze.play("wild_pointers", flags=[f"--api={api}"])
    assert ze.lines("failure").count(["program", "zeEventPoolCreate"]) == 4


def test_errors_have_paths_and_polling_is_none(ze):
    (row,) = ze.play("allocations", flags=["--api=all"]).rows("errors")
    assert row["name"] == "zeMemAllocDevice"
    assert row["result"] == "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"
    assert places(row, "memory.c") == [marked("memory.c", "too much")]
    assert ze.play("arguments", flags=["--api=all"]).rows("errors") == []


def test_a_failed_call_that_has_no_hook_has_its_result_and_path(ze):
    ze.set(fail="zeDeviceGetProperties", fail_caller="program")
    (row,) = ze.record(ze.scenes, "arguments", flags=["--api=all"], status=1).rows("errors")
    assert row["name"] == "zeDeviceGetProperties"
    assert row["result"] == "ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY"
    assert places(row, "process.c") == [marked("process.c", "properties")]


@pytest.fixture
def subscriber(kp):
    return Subscriber(kp)


def test_calls_reach_both_streams(ze, subscriber):
    trace = ze.record(*entry(ze.kp, "linked"), "zeInit", flags=subscriber.flags)
    parents = {CALL: "Level Zero Plugin Layer", DEBUG: "Level Zero Plugin Debug Layer"}
    for stream, parent in parents.items():
        subscriber.assert_lived(stream)
        assert {(note.parent, note.event) for note in subscriber.notes(stream)} == {(parent, "")}
        assert subscriber.calls(stream) == Counter(trace.stdout.split())
    ze.assert_true(trace)


def test_debug_payload(ze, subscriber):
    ze.play("allocations", flags=subscriber.flags)
    notes = subscriber.notes(DEBUG)
    assert {note.user_data for note in notes} == {"0"}
    assert {note.result for note in notes if note.type == ARGS_BEGIN} == {""}
    ends = [note for note in notes if (note.type, note.name) == (ARGS_END, "zeMemAllocDevice")]
    assert [int(note.result) for note in ends] == [0, 0, 0x70000003]


@pytest.mark.parametrize(
    "stream, kind", [(CALL, BEGIN), (CALL, END), (DEBUG, ARGS_BEGIN), (DEBUG, ARGS_END)]
)
def test_only_what_is_listened_to_is_sent(ze, subscriber, stream, kind):
    ze.play("no_events", flags=subscriber.flags, env={"LOG_STREAMS": stream, "LOG_TYPE": kind})
    heard = Counter((note.stream, note.type, note.name) for note in subscriber.notes())
    assert {key[:2] for key in heard} == {(stream, kind)} and heard[stream, kind, LAUNCH] == 4


def test_threads_do_not_share_instances(ze, subscriber):
    ze.play("threads", flags=subscriber.flags, env={"LOG_STREAMS": CALL})
    assert subscriber.calls(CALL)[LAUNCH] == 804


def test_streams_live_though_there_is_no_device(ze, subscriber):
    ze.set(devices=0)
    assert ze.record(ze.scenes, "no_events", flags=subscriber.flags).stdout == "no device\n"
    subscriber.assert_lived(CALL)
    subscriber.assert_lived(DEBUG)


def test_streams_can_be_turned_off(ze, subscriber):
    trace = ze.play("no_events", flags=subscriber.flags, env={"XPTI_TRACE_ENABLE": 0})
    assert not subscriber.log.exists() or subscriber.notes() == []
    ze.assert_true(trace)
