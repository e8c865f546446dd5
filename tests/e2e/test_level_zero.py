"""Level Zero's device timeline and allocations. The double's log says what really ran, and when."""

import pytest

from cuda_harness import counts, summary
from events import events
from level_zero import ANY_ORDER, IMMEDIATE, IN_ORDER, REGULAR, US
from level_zero import marked, microseconds, places, timed
from level_zero_scenes import every_scene

KIB = 1024
VALIDATION = {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZE_ENABLE_PARAMETER_VALIDATION": 1}
# Only the new loader's layer has these. The second takes every immediate list for a closed one.
LEAKS = {"ZEL_ENABLE_BASIC_LEAK_CHECKER": 1}
LIFETIMES = {"ZE_ENABLE_HANDLE_LIFETIME": 1}


@every_scene
def test_timeline_is_true_and_the_program_notices_nothing(ze, scene):
    trace = ze.play(*scene.prepare(ze), flags=["-q"])
    assert (trace.stdout, trace.stderr) == (scene.stdout, "")
    assert microseconds(timed(trace)) == scene.work
    ze.assert_true(trace)


@every_scene
def test_validation_layer_accepts_what_the_agent_adds(ze, scene):
    words = scene.prepare(ze)
    for checks in (VALIDATION | LEAKS | LIFETIMES, VALIDATION | LEAKS):
        alone = ze.run(ze.scenes, *words, env=checks, status=None)
        if alone.returncode == 0:
            break
    else:
        assert not ze.is_new, alone.stderr
        pytest.skip("the old loader's layer refuses the scene's own in-order lists")
    trace = ze.play(*words, flags=["-q"], env=checks)
    assert trace.stdout == scene.stdout
    assert trace.stderr.count("LEAK") == alone.stderr.count("LEAK"), trace.stderr
    assert microseconds(timed(trace)) == scene.work
    trace.assert_complete()


def test_kernels_are_charged_to_their_lines(ze):
    trace = ze.play("no_events")
    assert (summary(trace)["launches"], summary(trace)["kernels"]) == (4, 4)
    rows = trace.rows("tree", "--full")
    assert {(r["name"], *places(r, "immediate.c"), r["count"], r["total_ns"]) for r in rows} == {
        ("brief", marked("immediate.c", "brief"), 3, 30 * US),
        ("lengthy", marked("immediate.c", "lengthy"), 1, 2000 * US),
    }


def test_lists_that_fork_from_a_capture_run_nothing_until_it_ends(new_ze):
    trace = new_ze.play("forked_capture")
    assert microseconds(timed(trace)) == {"plain": [10, 20]}
    assert summary(trace)["launches"] == 2
    new_ze.assert_true(trace)


def paths(trace):
    """Each kernel with the marked lines on its path, outermost first."""
    words = ("first", "second", "once", "again", "runner")
    markers = {marked("regular.c", word): word for word in words}
    return {
        (row["name"], *(markers[n] for n in places(row, "regular.c") if n in markers)): row["count"]
        for row in trace.rows("tree", "--full")
    }


@pytest.mark.parametrize("order", [ANY_ORDER, IN_ORDER])
def test_appender_lies_under_executor(ze, order):
    trace = ze.play("replays", order)
    assert paths(trace) == {
        ("first", "once", "first"): 1,
        ("second", "once", "second"): 1,
        ("first", "again", "first"): 4,
        ("second", "again", "second"): 4,
    }
    assert (summary(trace)["launches"], summary(trace)["kernels"]) == (5, 10)


def test_an_immediate_list_is_an_executor_too(new_ze):
    assert paths(new_ze.play("run_by_immediate_list")) == {
        ("first", "runner", "first"): 5,
        ("second", "runner", "second"): 5,
    }


def test_overlap_is_kept_and_counted_once(ze):
    trace = ze.play("overlap")
    assert sum(row["total_ns"] for row in trace.rows("kernels")) == 4000 * US
    assert 3000 * US <= summary(trace)["gpu_busy_ns"] < 3200 * US


def test_shapes(ze):
    together, indirect = sorted(events(ze.play("launch_kinds"), "work"), key=lambda w: w.call.start)
    assert (together.grid, together.block) == ([5, 3, 2], [32, 2, 1])
    assert indirect.name == "indirect" and getattr(indirect, "grid", None) in (None, [5, 3, 2])


def test_local_memory_is_shared_and_private_memory_includes_spills(ze):
    kernel = ze.play("no_events").by("name", "kernels")["brief"]
    assert (kernel["static_shared_bytes"], kernel["local_bytes"]) == (256, 48 + 16)


def test_shape_from_the_arguments(new_ze):
    (work,) = events(new_ze.play("with_arguments"), "work")
    assert (work.grid, work.block) == ([5, 3, 2], [8, 4, 2])


@pytest.mark.parametrize(
    "settings",
    [
        # The events' 32 bits wrap 100 ms after the driver loads; then the global 36 bits as well.
        {"first_tick": 2**32 - 2_500_000},
        {"first_tick": 2**36 - 2_500_000},
        # A wrap every 2.7 s.
        {"first_tick": 2**26 - 2_500_000, "kernel_bits": 26},
        {"first_tick": 2**64 - 2_500_000, "kernel_bits": 64, "global_bits": 64},
    ],
    ids=["32", "36", "26", "64"],
)
def test_timestamps_wrap_at_the_valid_bits(ze, settings):
    ze.set(**settings)
    ze.assert_true(ze.play("back_to_back", 40))


def test_a_tick_need_not_be_whole_nanoseconds(ze):
    ze.set(ticks_per_s=19_200_000)
    ze.assert_true(ze.play("back_to_back", 10), tick_ns=54)


def copies(trace):
    return {r["direction"]: (r["count"], r["bytes"], r["total_ns"]) for r in trace.rows("copies")}


@pytest.mark.parametrize("kind", [IMMEDIATE, REGULAR])
def test_copies_have_directions(ze, kind):
    sizes = {"h2d": 16, "d2d": 8, "d2h": 4, "h2h": 2, "set": 1}
    assert copies(ze.play("copies", kind)) == {d: (1, n * KIB, n * US) for d, n in sizes.items()}


def test_peer_and_region_copies(ze):
    ze.set(devices=2)
    trace = ze.play("peer_and_region")
    assert copies(trace) == {"h2d": (1, 3 * KIB, 3 * US), "p2p": (1, 8 * KIB, 8 * US)}


def test_allocations(ze):
    trace = ze.play("allocations")
    addresses = [int(line, 16) for line in trace.stdout.split()[:-1]]
    *made, failed = events(trace, "allocation")
    assert [(e.call.name, e.memory, e.bytes, e.address) for e in made] == [
        ("zeMemAllocDevice", "device", 1000, addresses[0]),
        ("zeMemAllocHost", "pinned", 2000, addresses[1]),
        ("zeMemAllocShared", "managed", 3000, addresses[2]),
        ("zeMemAllocDevice", "device", 4000, addresses[3]),
    ]
    assert (failed.bytes, failed.call.result) == (2**40, "ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY")
    assert [event.address for event in events(trace, "free")] == addresses[::-1]


def test_the_agents_own_memory_is_not_recorded(ze):
    assert events(ze.play("replays"), "allocation", "free") == []


def test_the_source_can_be_left_out(ze):
    trace = ze.play("no_events", flags=["--sources=opencl"])
    assert trace.rows("kernels") == [] and not ze.calls_by("agent")


@pytest.mark.parametrize(
    "scene, launches",
    [("long_immediate", 1_000_000), ("long_regular", 200_000), ("long_synchronous", 50_000)],
)
def test_memory_stays_flat(ze, scene, launches):
    del ze.kp.env["ZE_DOUBLE_LOG"]
    trace = ze.play(scene, launches)
    heap = [int(line) for line in trace.stdout.split()[:-1]]
    # An event that is made and never reused takes over 100 bytes in the double alone.
    assert max(heap[5:]) - max(heap[:5]) < 256 * KIB
    row = summary(trace)
    # On a loaded machine the collector may fall behind, which is counted.
    assert row["dropped"] or (row["complete"] and counts(trace) == {"step": launches})
