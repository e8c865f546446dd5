"""--api=all and --api=args on PoCL."""

import json
from collections import Counter

import pytest

from calls import FAILED, OK, calls_of, named, only
from harness import line_of
from test_opencl import PROGRAMS
from test_opencl_loaders import ROUTES


def record(kp, scenario, api="args", route=()):
    program = kp.built("bin/opencl_arguments")
    return kp.record("env", *route, program, scenario, flags=[f"--api={api}"])


def test_inputs_and_outputs_of_an_enqueue(kp):
    trace = record(kp, "known")
    trace.assert_complete()
    calls, handle = calls_of(trace), json.loads(trace.stdout)
    launch = only(calls, "clEnqueueNDRangeKernel")
    assert launch.text == (
        f"command_queue={handle['queue']}, kernel={handle['kernel']} <increment>, work_dim=1, "
        "global_work_offset=NULL, global_work_size=[64], local_work_size=[16], "
        f"num_events_in_wait_list=1, event_wait_list=[{handle['filled']}], "
        f"*event={handle['launched']}"
    )
    assert launch.args == {
        "command_queue": handle["queue"],
        "kernel": {"handle": handle["kernel"], "name": "increment"},
        "work_dim": 1,
        "global_work_offset": None,
        "global_work_size": [64],
        "local_work_size": [16],
        "num_events_in_wait_list": 1,
        "event_wait_list": [handle["filled"]],
        "event": handle["launched"],
    }
    assert only(calls, "clEnqueueFillBuffer").args["pattern"] == "01 02 03 ff"
    assert only(calls, "clCreateBuffer", size=256).returned == handle["buffer"]
    assert {call.args["arg_value"] for call in named(calls, "clSetKernelArg")} == {handle["buffer"]}
    assert launch.returned_text is None


def test_structs_flags_and_properties_show_by_name(kp):
    calls = calls_of(record(kp, "known"))
    image = only(calls, "clCreateImage").args
    assert image["flags"] == "CL_MEM_READ_ONLY|CL_MEM_ALLOC_HOST_PTR"
    assert list(image["image_format"].values()) == ["CL_RGBA", "CL_FLOAT"]
    assert list(image["image_desc"].values())[:3] == ["CL_MEM_OBJECT_IMAGE2D", 8, 4]
    queue = only(calls, "clCreateCommandQueueWithProperties")
    assert queue.args["properties"] == {"CL_QUEUE_PROPERTIES": "CL_QUEUE_PROFILING_ENABLE"}
    refused = only(calls, "clCreateBuffer", size=0)
    assert refused.args["flags"] == "CL_MEM_READ_ONLY|0x40000000"
    assert refused.args["errcode_ret"] == refused.result != "CL_SUCCESS"
    assert refused.returned_text == "NULL"


def test_a_query_shows_what_was_written_and_nothing_else(kp):
    calls = calls_of(record(kp, "known"))
    size, name = named(calls, "clGetKernelInfo", param_name="CL_KERNEL_FUNCTION_NAME")
    assert (size.args["param_value"], size.args["param_value_size_ret"]) == (None, len("twice") + 1)
    assert name.args["param_value"] == "twice"
    answers = {c.args["param_name"]: c.args["param_value"] for c in calls if "Info" in c.name}
    assert answers["CL_KERNEL_NUM_ARGS"] == 1
    assert "CL_DEVICE_TYPE_CPU" in answers["CL_DEVICE_TYPE"]
    assert len(answers["CL_DEVICE_MAX_WORK_ITEM_SIZES"]) == 3
    refused = only(calls, "clGetDeviceInfo", param_name=0x7777)
    assert (refused.result, refused.args["param_value"]) == ("CL_INVALID_VALUE", None)
    assert "*param_value" not in refused.text


def test_all_keeps_the_same_calls_without_arguments_and_work_keeps_the_same_work(kp):
    work, every, args = (record(kp, "known", api) for api in ("work", "all", "args"))
    assert [(c.name, c.result) for c in calls_of(every)] == [
        (c.name, c.result) for c in calls_of(args)
    ]
    assert {call.text for call in calls_of(every) + calls_of(work)} == {None}
    assert "clSetKernelArg" not in work.by("name", "api")
    trees = [
        sorted((r["name"], r["count"], r["stack"][-1]["line"]) for r in trace.rows("tree"))
        for trace in (work, every, args)
    ]
    assert trees[0] == trees[1] == trees[2] != []


def test_of_other_calls_only_those_that_fail_take_a_path(kp):
    queries = named(calls_of(record(kp, "known", "all")), "clGetDeviceInfo")
    refused = line_of(PROGRAMS / "arguments.c", "line: refused")
    assert [(c.outcome, c.line) for c in queries] == [(OK, None), (OK, None), (FAILED, refused)]


def test_wild_pointers_are_refused_as_without_the_agent(kp):
    calls = calls_of(record(kp, "wild"))
    names = [call.args["kernel_name"] for call in named(calls, "clCreateKernel")][3:]
    assert [list(name) for name in names[:4]] == [["unreadable"]] * 4
    assert (names[0], names[4]) == ({"unreadable": "0x10"}, "xx")
    launches = named(calls, "clEnqueueNDRangeKernel", event=None)
    assert [list(call.args["global_work_size"]) for call in launches] == [["unreadable"]] * 4


def test_long_values_are_cut_and_odd_text_stays_text(kp):
    trace = record(kp, "large")
    trace.assert_complete()
    calls = calls_of(trace)
    events = only(calls, "clWaitForEvents").args["event_list"]
    assert (len(events), events[-1]) == (33, "...")
    program = only(calls, "clCreateProgramWithSource", count=100).args
    assert program["strings"][0] == "n" * 1024 + "..." and list(program["strings"][-2]) == ["cut"]
    assert program["lengths"] is None
    odd = named(calls, "clCreateKernel")[-1]
    assert odd.args["kernel_name"] == 'a"b\\c\n\x1b[0m\ufffd\u00e9'
    assert 'kernel_name="a\\"b\\\\c\\n\\x1b[0m\\xff\u00e9"' in odd.text


def test_a_call_that_never_returns_has_its_inputs_and_its_callbacks_calls(kp):
    calls = calls_of(record(kp, "unfinished"))
    assert only(calls, "clBuildProgram", options="-DNEVER_RETURNS").end is None
    assert only(calls, "clRetainProgram").depth == 1


def test_extension_functions_are_recorded(kp):
    trace = record(kp, "extension")
    if trace.stdout == "absent\n":
        pytest.skip("this OpenCL runtime has no command buffers")
    calls = calls_of(trace)
    made = only(calls, "clCreateCommandBufferKHR", num_queues=1).returned
    assert only(calls, "clReleaseCommandBufferKHR", command_buffer=made).result == "CL_SUCCESS"


def test_many_calls_on_many_threads_are_counted_and_stored_compactly(kp):
    trace = record(kp, "threads")
    (summary,) = trace.rows("summary")
    count = trace.by("name", "api")["clGetKernelInfo"]["count"]
    # A loaded machine may drop records, but not silently.
    assert 300_000 - summary["dropped"] <= count <= 300_000
    assert sum(file.stat().st_size for file in trace.path.rglob("*")) < 12 * 300_000


@pytest.mark.parametrize("route", ["driver", "both", "nvidia-loader"])
def test_each_route_sees_the_programs_calls_once(kp, route):
    def from_the_first_context(name):
        calls = calls_of(record(kp, "known", route=ROUTES[name](kp)))
        start = calls.index(only(calls, "clCreateContext"))
        return Counter((call.name, call.result, len(call.args)) for call in calls[start:])

    # A loader that picks a platform for clCreateContextFromType() may ask for its devices.
    difference = from_the_first_context(route)
    difference.subtract(from_the_first_context("layer"))
    assert {key[0] for key, count in difference.items() if count} <= {"clGetDeviceIDs"}
