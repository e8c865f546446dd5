"""Level Zero when things go wrong, and what `doctor` and `list devices` say of it."""

import json
import signal

import pytest

from cuda_harness import counts, summary
from level_zero import IMMEDIATE, MISSING, REGULAR, US, microseconds, timed
from level_zero_scenes import SCENES

FAILURE = "ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY"
VARIED = ["reused_event-1", "replays-0", "event_ends_list-1", "counter_pool-1", "copies-1"]
# Once its events are in a list, the agent can bear one failure of these, but not a driver that
# refuses them for good.
INDISPENSABLE = {"zeEventHostReset", "zeCommandListAppendSignalEvent"}


def noise(trace):
    """What was printed besides the remark that there was nothing to record."""
    return [line for line in trace.stderr.splitlines() if not line.endswith("[empty]")]


def test_no_loader(ze):
    (ze.kp.folder / "libze_loader.so.1").write_text("no library")
    program = ze.kp.built("bin/ze_entry_dlsym", MISSING)
    trace = ze.record(program, "zeInit", flags=["-q"], env={"LD_LIBRARY_PATH": ze.kp.folder})
    assert (trace.stdout, noise(trace)) == ("no loader\n", [])


@pytest.mark.parametrize("env", [{"ZE_DOUBLE_DEVICES": 0}, {"ZE_ENABLE_ALT_DRIVERS": "/no/driver"}])
def test_no_device(ze, env):
    trace = ze.record(ze.scenes, "no_events", flags=["-q"], env=env)
    assert (trace.stdout, noise(trace)) == ("no device\n", [])


@pytest.mark.parametrize("function", ["zelTracerCreate", "zelTracerSetEnabled"])
def test_a_tracer_that_fails_gets_one_warning(ze, function):
    ze.set(fail=function)
    auditor = ze.kp.built("lib/libze_faulty_tracer.so", MISSING)
    trace = ze.play("reused_event", 1, flags=["-q"], env={"LD_AUDIT": auditor})
    (warning,) = (line for line in trace.stderr.splitlines() if FAILURE in line)
    assert function in warning
    assert not trace.report("summary")["complete"]


def assert_survives(ze, scene):
    """The program is unharmed, no time is wrong, and a trace that lacks anything says so."""
    ze.log.unlink()
    trace = ze.kp.record(ze.scenes, scene.name, scene.number, flags=["-q"], status=None)
    failures = (ze.lines("failure")[:1], trace.stderr)
    assert trace.stdout == scene.stdout and "VIOLATION" not in trace.stderr, failures
    recorded = microseconds(timed(trace))
    for name, durations in recorded.items():
        assert set(durations) <= set(scene.work.get(name, sum(scene.work.values(), []))), failures
    assert recorded == scene.work or not summary(trace)["complete"], failures


@pytest.mark.parametrize("scene", [s for s in SCENES if str(s) in VARIED], ids=str)
def test_each_call_of_the_agent_fails_in_turn(new_ze, scene):
    new_ze.play(scene.name, scene.number)
    calls = new_ze.calls_by("agent")
    assert calls
    new_ze.set(fail_caller="agent")
    assert_survives(new_ze, scene)
    for name, uses in calls.items():
        for skip in {0, uses // 2, uses - 1}:
            new_ze.set(fail=name, fail_skip=skip, fail_count=1)
            assert_survives(new_ze, scene)
        if name not in INDISPENSABLE:
            new_ze.set(fail=name, fail_skip=0, fail_count=10**9)
            assert_survives(new_ze, scene)


def test_each_call_of_the_program_fails_in_turn(ze):
    ze.run(ze.scenes, "replays")
    for name in ze.calls_by("program"):
        ze.set(fail=name)
        alone = ze.run(ze.scenes, "replays", status=None)
        trace = ze.record(ze.scenes, "replays", status=alone.returncode)
        assert trace.stdout == alone.stdout and alone.stderr in trace.stderr, name


@pytest.mark.parametrize("kind", [IMMEDIATE, REGULAR])
def test_an_event_that_never_signals_does_not_hang_the_exit(ze, kind):
    trace = ze.play("stuck", kind)
    assert microseconds(timed(trace)) == {"step": [100]}
    assert not summary(trace)["complete"]


def test_work_that_the_program_does_not_wait_for(ze):
    trace = ze.play("no_wait")
    assert microseconds(timed(trace)) == {"step": [20_000]}
    trace.assert_complete()


def test_a_killed_program_keeps_its_kernels(ze):
    trace = ze.record(ze.scenes, "killed", status=128 + signal.SIGKILL)
    assert counts(trace) == {"step": 1000} and "cut" in trace.warnings()


def test_a_list_that_is_executed_while_it_runs(ze):
    ze.set(lenient=1)
    trace = ze.play("resubmitted")
    works = timed(trace)
    assert {work.duration for work in works} <= {100 * US}
    assert len({work.start for work in works}) == len(works)
    assert len(works) == 5 or not summary(trace)["complete"]


def listed(kp):
    rows = json.loads(kp.run("list", "devices", "--format=json").stdout)["rows"]
    return [row for row in rows if row["source"] == "level-zero"]


def is_ready(text):
    return "level-zero" in text.splitlines()[-1]


def test_devices_are_listed(ze):
    ze.set(devices=2)
    rows = listed(ze.kp)
    assert [(row["ordinal"], row["name"], row["memory_bytes"]) for row in rows] == [
        (index, f"Level Zero double {index}", 2**30) for index in (0, 1)
    ]
    assert len({row["uuid"] for row in rows}) == 2


def test_doctor_finds_the_device_and_admits_what_is_untried(ze):
    text = ze.kp.run("doctor").stdout
    assert "Level Zero double 0" in text and is_ready(text)
    assert "Intel hardware" in text


def test_doctor_with_no_device(ze):
    ze.set(devices=0)
    assert listed(ze.kp) == []
    text = ze.kp.run("doctor").stdout
    assert "Level Zero" in text and not is_ready(text)
