"""Every view on traces from a real GPU, in format version 1. tools/record-fixtures made them.

The counts and lines follow from the examples as they were then; keep these traces when adding more.
"""

import csv
import io
from collections import Counter

import pytest

from harness import FIXTURES, functions

NAMES = ["heat-cuda", "heat-cuda-whole", "gpt2-eager", "gpt2-compiled", "triton", "jax"]
VIEWS = ["summary", "kernels", "api", "copies", "graphs", "tree", "regions"]
PLATE_BYTES = 2048 * 2048 * 4


@pytest.fixture
def fixture(kp):
    return lambda name: kp.open(FIXTURES / f"{name}.kpath")


def total(rows, key):
    return sum(row[key] for row in rows)


def lines_in(row, file):
    return [frame["line"] for frame in row["stack"] if (frame["file"] or "").endswith(file)]


@pytest.mark.parametrize("name", NAMES)
def test_every_view_reads_in_every_format(fixture, name):
    trace = fixture(name)
    for view in VIEWS:
        text = trace.text(view, "--strict")
        assert text.startswith("complete: ")
        assert max(len(line) for line in text.splitlines()) <= 100
        table = list(csv.DictReader(io.StringIO(trace.text(view, "--format", "csv"))))
        assert len(table) == len(trace.rows(view))


@pytest.mark.parametrize("name", [name for name in NAMES if "whole" not in name])
def test_the_views_agree(fixture, name):
    trace = fixture(name)
    kernels, copies, tree = (trace.rows(view) for view in ("kernels", "copies", "tree"))
    summary = trace.rows("summary")
    assert total(kernels, "count") == total(summary, "kernels")
    assert total(tree, "count") == total(kernels + copies, "count")
    assert total(tree, "total_ns") == total(kernels + copies, "total_ns")
    assert 0 < total(summary, "gpu_busy_ns") <= total(tree, "total_ns")
    # A time filter reads the events, where the others read the stored totals.
    assert trace.rows("kernels", "--from", "1ns") == kernels


@pytest.mark.parametrize("name", NAMES)
def test_no_frame_of_the_tracer_shows(fixture, name):
    rows = fixture(name).rows("tree")
    modules = {frame["module"] or "" for row in rows for frame in row["stack"]}
    assert modules - {""}
    assert not [module for module in modules if "libkernpath" in module or "libcupti" in module]


def test_heat_has_its_known_work(fixture):
    trace = fixture("heat-cuda")
    counts = {row["name"].split("(")[0]: row["count"] for row in trace.rows("kernels")}
    assert counts == {"diffuse": 1000, "cool_edges": 1000, "sum_squares": 2}
    copies = {row["direction"]: (row["count"], row["bytes"]) for row in trace.rows("copies")}
    assert copies == {"h2d": (1, PLATE_BYTES), "d2h": (2, 8), "set": (2, 8)}
    regions = {"/".join(row["path"]): row["kernels"] for row in trace.rows("regions")}
    assert regions == {"set up": 0, "measure": 2, "direct": 400, "graph": 1600}


def test_a_region_with_whole_graphs_has_no_kernel_count(fixture):
    rows = fixture("heat-cuda-whole").rows("regions")
    kernels = {"/".join(row["path"]): row["kernels"] for row in rows}
    assert (kernels["direct"], kernels["graph"]) == (400, None)


def test_heats_nodes_lie_under_their_capture_and_their_replay(fixture):
    rows = fixture("heat-cuda").rows("tree", "--kernel", "diffuse")
    paths = {tuple(lines_in(row, "heat.cu")[:5]): row["count"] for row in rows}
    assert paths[164, 154, 164, 152, 140] == 800
    assert sorted(paths.values()) == [200, 800]


@pytest.mark.parametrize("name, nodes", [("heat-cuda", 40), ("heat-cuda-whole", None)])
def test_heats_graph(fixture, name, nodes):
    (graph,) = fixture(name).rows("graphs")
    assert (graph["count"], graph["nodes"]) == (40, nodes)


@pytest.mark.parametrize("name", ["gpt2-eager", "gpt2-compiled"])
def test_all_of_gpt2_lies_under_its_script(fixture, name):
    trace = fixture(name)
    assert all(lines_in(row, "gpt2.py") for row in trace.rows("tree"))
    backward = trace.rows("tree", "--region", "backward")
    assert all(109 in lines_in(row, "gpt2.py") for row in backward)
    inferred = [row for row in backward if any(frame["inferred"] for frame in row["stack"])]
    assert total(inferred, "total_ns") > 0.99 * total(backward, "total_ns")


def test_the_folded_tree_shows_the_script_and_the_operators_alone(fixture):
    eager = fixture("gpt2-eager").text("tree", "--top", "0")
    assert "AddmmBackward0" in eager and "aten::linear" in eager and "module.py" not in eager
    compiled = fixture("gpt2-compiled").text("tree", "--top", "0")
    assert "[graph 1]" in compiled and "Runner.call" not in compiled
    assert "<string>" not in compiled


def test_triton_and_jax_kernels_lie_under_their_lines(fixture):
    (row,) = fixture("triton").rows("tree", "--kernel", "softmax_rows")
    assert (row["count"], lines_in(row, "triton_softmax.py")) == (25, [42, 35, 28])

    kernels = Counter()
    for row in fixture("jax").rows("tree", "--kernel", "fusion|softmax"):
        if "main" in functions(row):
            kernels[lines_in(row, "jax_attention.py")[-1]] += row["count"]
    assert (kernels[32], kernels[33]) == (100, 25)


def test_a_killed_script_shows_the_line_that_it_was_stuck_behind(fixture):
    report = fixture("stuck").report("inflight")
    first, *queued = report["rows"]
    assert "spin_kernel" in first["name"] and lines_in(first, "stuck_training.py")[-1] == 12
    assert [lines_in(row, "stuck_training.py")[-1] for row in queued] == [13] * 9 + [14]
    assert {row["state"] for row in report["rows"]} == {"unfinished"}
    (waiting,) = (thread for thread in report["threads"] if thread["call"])
    assert lines_in(waiting, "stuck_training.py")[-1] == 14
