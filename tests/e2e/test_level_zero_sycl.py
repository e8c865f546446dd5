"""Real SYCL programs through DPC++'s Level Zero adapters and the new loader, on the double."""

from collections import Counter

import pytest

from cuda_harness import counts
from dpcpp import toolchain
from level_zero import SOURCES, US, marked, places, timed
from subscribers import Subscriber

CALL, DEBUG = "sycl.experimental.level_zero.call", "sycl.experimental.level_zero.debug"
SETTINGS = {
    "2025": (2025, {}),
    "2025 immediate": (2025, {"UR_L0_USE_IMMEDIATE_COMMANDLISTS": "1"}),
    "2025 V2": (2025, {"SYCL_UR_USE_LEVEL_ZERO_V2": "1"}),
    "2024": (2024, {}),
}
QUEUES = {"any order": [], "in order": ["in-order"], "profiled": ["in-order", "profiled"]}
every_queue = pytest.mark.parametrize("words", QUEUES.values(), ids=list(QUEUES))


def prepare(ze, setting):
    year, variables = SETTINGS[setting]
    ze.kp.env |= variables | {"ONEAPI_DEVICE_SELECTOR": "level_zero:gpu"}
    return toolchain(year).compile(SOURCES / "queue.cpp")


@pytest.fixture(params=SETTINGS)
def program(request, new_ze):
    return prepare(new_ze, request.param)


def output(words):
    return ("shift: 1000 ns\n" if "profiled" in words else "") + "0 7\n"


@every_queue
def test_the_double_carries_sycl(new_ze, program, words):
    result = new_ze.run(program, *words)
    assert (result.stdout, result.stderr) == (output(words), "")
    assert Counter((work.name, work.duration // US) for work in new_ze.truth()) == {
        ("_ZTS5scale", 100): 300,
        ("_ZTS5shift", 1): 1,
        ("(copy)", 25): 2,
        ("(fill)", 13): 1,
    }


@every_queue
def test_timeline_is_true(new_ze, program, words):
    trace = new_ze.record(program, *words, flags=["-q"])
    assert (trace.stdout, trace.stderr) == (output(words), "")
    new_ze.assert_true(trace)
    assert counts(trace) == {"scale": 300, "shift": 1}
    assert {r["direction"]: r["bytes"] for r in trace.rows("copies")} == {
        "h2d": 25600,
        "d2h": 25600,
        "set": 12800,
    }
    rows = trace.rows("tree", "--full", "--kernel", "scale")
    assert {places(row, "queue.cpp")[-1] for row in rows} == {marked("queue.cpp", "scale")}


def test_under_the_validation_layer(new_ze, program):
    env = {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZE_ENABLE_PARAMETER_VALIDATION": 1}
    trace = new_ze.record(program, env=env)
    assert (trace.stdout, len(timed(trace))) == (output([]), 304)


def test_subscribers_hear_each_call_once(new_ze, program):
    subscriber = Subscriber(new_ze.kp)
    trace = new_ze.record(program, flags=subscriber.flags, env={"LOG_STREAMS": "level_zero"})
    for stream in (CALL, DEBUG):
        calls = subscriber.calls(stream)
        assert calls["zeCommandListAppendLaunchKernel"] == 301
        assert "zeEventQueryKernelTimestamp" not in calls
    new_ze.assert_true(trace)


def ids(subscriber):
    return {note.name: note.id for note in subscriber.notes(DEBUG)}


def test_functions_are_numbered_as_dpcpp_2024_numbers_them(new_ze):
    program = prepare(new_ze, "2024")
    theirs, ours = Subscriber(new_ze.kp, "theirs.so"), Subscriber(new_ze.kp, "ours.so")
    env = {"XPTI_FRAMEWORK_DISPATCHER": "libxptifw.so", "XPTI_SUBSCRIBERS": theirs.path}
    new_ze.run(program, env=env | {"ZE_ENABLE_TRACING_LAYER": 1, "LOG_STREAMS": DEBUG})
    new_ze.record(prepare(new_ze, "2025"), flags=ours.flags, env={"LOG_STREAMS": DEBUG})
    common = ids(theirs).keys() & ids(ours).keys()
    assert len(common) > 25
    assert {n: ids(ours)[n] for n in common} == {n: ids(theirs)[n] for n in common}
