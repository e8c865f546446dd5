"""CUDA graphs, on the double and on a GPU."""

import pytest

from cuda_harness import MS, counts, passes, row_at, summary


def halves(row):
    """The frames of the replay, and those of the capture."""
    (joint,) = (i for i, frame in enumerate(row["stack"]) if frame["kind"] == "graph")
    return row["stack"][:joint], row["stack"][joint:]


@pytest.mark.parametrize("scene", ["graph", "cloned-graph", "nested-graph"])
def test_each_node_is_charged_to_its_capture_under_its_replay(cuda, scene):
    trace = cuda.play_whole(scene, 4)
    assert trace.stdout == "result 2\ndone\n"
    nodes = {
        "fill": "fill",
        "first increment": "increment",
        "second increment": "increment",
        "spin": "spin",
        "copy": "copy d2d",
    }
    for marker, name in nodes.items():
        row = row_at(trace, "graphs.c", marker)
        assert (row["name"], row["count"]) == (name, 4)
        replay, capture = halves(row)
        assert passes(replay, "graphs.c", "replay") and passes(capture, "graphs.c", marker)
    cuda.assert_lasted(row_at(trace, "graphs.c", "spin")["total_ns"], 4 * MS)


def test_a_node_added_by_hand_is_charged_to_that_call(cuda):
    row = row_at(cuda.play_whole("nested-graph", 2), "graphs.c", "by hand")
    assert (row["name"], row["count"]) == ("other", 2)


def test_captured_launches_do_not_count_as_run(cuda):
    trace = cuda.play_whole("graph", 0)
    assert counts(trace) == {}
    assert summary(trace)["kernels"] == 0
    assert counts(trace, "api")["cuLaunchKernel"] == 3


def test_the_graphs_view_counts_replays_and_nodes(cuda):
    (graph,) = cuda.play_whole("graph", 7).rows("graphs")
    assert (graph["count"], graph["nodes"]) == (7, 5)
    assert passes(graph["stack"], "graphs.c", "replay")


def test_an_update_moves_the_charge_to_the_new_capture(cuda):
    trace = cuda.play_whole("updated-graph")
    before = row_at(trace, "graphs.c", "before the update")
    after = row_at(trace, "graphs.c", "after the update")
    assert (before["name"], before["count"]) == ("empty", 2)
    assert (after["name"], after["count"]) == ("other", 3)


def test_replaying_an_empty_graph_is_no_loss(cuda):
    assert counts(cuda.play_whole("empty-graph", 3), "api")["cuGraphLaunch"] == 3


def test_whole_graphs_give_one_span_a_replay(cuda):
    trace = cuda.play_whole("graph", 4, flags=["--graphs=whole"])
    assert trace.stdout == "result 2\ndone\n"
    assert counts(trace) == {}
    (graph,) = trace.rows("graphs")
    assert graph["count"] == 4 and graph["total_ns"] >= 4 * MS
    assert row_at(trace, "graphs.c", "replay")["count"] == 4


def test_a_whole_graph_that_starts_on_the_host_stays_on_its_device(cuda):
    trace = cuda.play_whole("host-first-graph", 3, flags=["--graphs=whole"])
    (device,) = trace.report("summary")["devices"]
    assert [row["count"] for row in trace.rows("graphs", "--device", device["device"])] == [3]


@pytest.mark.parametrize(
    "mode, replayed",
    [
        ("--graphs=nodes", {"empty": 6}),
        ("--graphs=whole", {}),
        ("--api=all", {"empty": 6}),
        ("--api=args", {"empty": 6}),
        ("--light", {}),
    ],
)
def test_a_capture_survives_flushes_and_another_thread(cuda, mode, replayed):
    trace = cuda.play_whole("capture-beside-thread", 3, flags=[mode])
    assert counts(trace) == {"other": 30} | replayed


def test_replays_that_span_many_buffers_are_whole(cuda):
    (row,) = cuda.play_whole("wide-graph", 100).rows("tree")
    assert row["count"] == 100 * 100
