"""The driver double and the scenes by themselves, with no kernpath: the judge is judged."""

from level_zero import US, microseconds
from level_zero_scenes import every_scene

RULES = """\
zeEventHostReset: a command has yet to signal the event
zeEventDestroy: the event is in use
zeKernelDestroy: the kernel is in use
zeEventHostSignal: the event or fence is signaled again without a reset
zeEventQueryKernelTimestamp: the event has no timestamps
the event or fence is signaled again without a reset
zeEventQueryStatus: the host cannot see the event
zeEventHostReset: the event is counter-based
zeCommandListAppendSignalEvent: a counter-based event needs an in-order list
zeEventQueryStatus: the event was destroyed or never made
zeCommandQueueExecuteCommandLists: the list is not closed
zeCommandListAppendBarrier: the list is closed
zeCommandQueueExecuteCommandLists: the list is still running
zeCommandListReset: the list is in use
zeCommandQueueDestroy: the queue is in use
zeCommandQueueExecuteCommandLists: the event was destroyed or never made
zeCommandListAppendQueryKernelTimestamps: the device cannot reach the memory for the timestamps
zeMemFree: the allocation is in use
zeCommandListAppendSignalEvent: the event is of another context
zeContextDestroy: the context still has a live pool
zeContextDestroy: the context still has an allocation
""".splitlines()


@every_scene
def test_scene_has_its_known_answer(ze, scene):
    result = ze.run(ze.scenes, *scene.prepare(ze))
    assert (result.stdout, result.stderr) == (scene.stdout, "")
    assert microseconds(ze.truth()) == scene.work


def test_broken_rules_are_reported(ze):
    lines = ze.run(ze.scenes, "violations").stderr.splitlines()
    assert len(lines) == len(RULES), lines
    for line, rule in zip(lines, RULES):
        assert line.startswith("ze-double: VIOLATION: ") and line.endswith(rule)


def test_work_waits_for_events_and_for_nothing_else(ze):
    ze.run(ze.scenes, "hidden_event")
    producer, consumer = ze.truth()
    assert abs(consumer.start - producer.start - 3000 * US) < US
    ze.run(ze.scenes, "overlap")
    right, left = ze.truth()
    assert (right.name, left.name) == ("right", "left") and abs(right.start - left.start) < US


def test_timestamps_wrap(ze):
    ze.set(kernel_bits=8)
    assert int(ze.run(ze.scenes, "own_query").stdout.split()[1]) in (196, 2**32 - 2**8 + 196)


def test_a_call_fails_on_request(ze):
    ze.set(fail="zeKernelCreate", fail_skip=1)
    result = ze.run(ze.scenes, "no_events", status=1)
    assert result.stderr.startswith("failed with 0x70000002: zeKernelCreate(")
    assert ze.calls_by("program")["zeKernelCreate"] == 1
