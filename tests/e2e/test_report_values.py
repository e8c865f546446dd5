"""The numbers of every view, on traces whose events are known exactly."""

import pytest

import scripted as s
from harness import functions
from sampled import pick
from scripted import MS, US, Process, native, write

MAIN = native("main", "/work/main.c", 10)
SOLVE = [MAIN, native("solve", "/work/solve.c", 20)]
SMOOTH = [MAIN, native("smooth", "/work/solve.c", 30)]


def counts(trace, view, *flags):
    return {row["name"]: row["count"] for row in trace.rows(view, *flags)}


def test_summary(kp):
    p = Process(pid=7, rank=3, host="node1", command="./solver -n 2")
    p.kernel("a", 1 * MS, 2 * MS)
    p.copy(s.H2D, 64, 5 * MS, 1 * MS)
    p.call("cuLaunchKernel", 6 * MS, outcome=s.FAILED)
    p.call("cuLaunchKernel", 7 * MS, outcome=s.CAPTURED)
    report = write(kp, p.end(10 * MS)).report("summary")

    assert pick(report, "view", "complete", "warnings") == ("summary", True, [])
    assert report["base_time"] == str(s.BASE)
    (row,) = report["rows"]
    assert pick(row, "host", "pid", "rank", "command") == ("node1", 7, 3, "./solver -n 2")
    assert pick(row, "process", "complete", "events", "dropped") == ("node1-7", True, 6, 0)
    assert pick(row, "launches", "kernels", "wall_ns", "gpu_busy_ns") == (1, 1, 10 * MS, 3 * MS)
    assert pick(row, "gpu_active_ns", "busy_share") == (5 * MS, 0.3)
    assert [pick(d, "device", "name") for d in report["devices"]] == [(0, "Scripted GPU")]


def test_busy_time_is_a_union_on_each_device(kp):
    p = Process()
    p.kernel("a", 0, 10 * MS, queue=p.queue(stream=1))
    p.kernel("b", 2 * MS, 1 * MS, queue=p.queue(stream=2))
    p.kernel("b", 6 * MS, 10 * MS, queue=p.queue(stream=2))
    p.kernel("c", 0, 4 * MS, queue=p.queue(ordinal=1, uuid=2))
    (row,) = write(kp, p).rows("summary")
    assert pick(row, "gpu_total_ns", "gpu_busy_ns") == (25 * MS, 20 * MS)


def test_kernel_statistics(kp):
    p = Process()
    for n in range(1, 201):
        p.kernel("_Z5scaleIfEvPT_", n * MS, n * US, [SOLVE, SMOOTH][n % 2], grid=n, block=64)
    p.kernel("_Z5scaleIdEvPT_", 300 * MS, 300)
    big, small = write(kp, p).rows("kernels")

    assert pick(big, "name", "count", "total_ns") == ("void scale<float>(float*)", 200, 20100 * US)
    assert pick(big, "min_ns", "max_ns", "grid", "block") == (US, 200 * US, [1, 1, 1], [64, 1, 1])
    assert big["median_ns"] == pytest.approx(100 * US, rel=0.01)
    assert big["p99_ns"] == pytest.approx(198 * US, rel=0.01)
    assert pick(small, "name", "median_ns", "p99_ns") == ("void scale<double>(double*)", 300, 300)
    assert pick(small, "grid", "registers", "device", "stream") == (None, None, 0, 7)


def test_untimed_work_counts_and_has_no_time(kp):
    p = Process()
    p.kernel("half", 1 * MS, 4 * US, regions=["some"])
    p.kernel("half", 2 * MS, None, regions=["some"])
    p.kernel("never", 3 * MS, None, regions=["none"])
    p.kernel("unfinished", 4 * MS, None, state=s.UNFINISHED)
    trace = write(kp, p)

    half, never = trace.rows("kernels")
    assert pick(half, "count", "untimed", "total_ns", "mean_ns") == (2, 1, 4 * US, 4 * US)
    assert pick(never, "count", "total_ns", "min_ns", "median_ns") == (1, None, None, None)
    (row,) = trace.rows("summary")
    assert pick(row, "launches", "kernels", "gpu_busy_ns", "gpu_active_ns") == (4, 3, 4000, 4000)
    assert {r["path"][0]: r["gpu_ns"] for r in trace.rows("regions")} == dict(some=4000, none=None)
    assert trace.rows("summary", "--kernel", "never")[0]["gpu_busy_ns"] is None


def test_layers(kp):
    def process(pid):
        p = Process(pid=pid)
        for start in 0, 1000:
            p.call("submit", start, 900, kind=s.OTHER, source=4)
            p.call("urEnqueue", start + 100, 500, kind=s.OTHER, source=5, depth=1)
            p.call("clEnqueue", start + 200, 300, source=1, depth=2)
            p.call("urRelease", start + 700, 50, kind=s.OTHER, source=5, depth=1)
        p.call("clFinish", 2000, 70, kind=s.WAIT, source=1)
        p.call("submit", 3000, None, kind=s.OTHER, source=4, state=s.UNFINISHED)
        p.call("urEnqueue", 3100, 500, kind=s.OTHER, source=5, depth=1)
        return p

    trace = write(kp, process(1), process(2))
    keys = "name", "source", "outer_count", "count", "own_ns", "mean_ns"
    assert [pick(row, *keys) for row in trace.rows("layers")] == [
        ("submit", "sycl", 4, 4, 1400, 350),
        ("submit", "sycl-adapter", 4, 8, 1000, 250),
        ("submit", "opencl", 4, 4, 1200, 300),
    ]
    # A call is in the window, with all that it holds, if it starts there.
    window = trace.rows("layers", "--from=50ns", "--to=1050ns")
    assert [row["own_ns"] for row in window] == [700, 500, 600]


def test_api(kp):
    p = Process()
    p.call("cuMemAlloc", 0, 300, kind=s.OTHER)
    p.call("cuMemAlloc", 1000, 500, kind=s.OTHER, outcome=s.FAILED, path=SOLVE)
    p.call("cuEventQuery", 2000, 50, kind=s.WAIT, outcome=s.NOT_READY)
    p.call("clFinish", 3000, None, kind=s.WAIT, source=1, state=s.UNFINISHED)
    keys = "source", "name", "count", "total_ns", "errors"
    assert [pick(row, *keys) for row in write(kp, p).rows("api")] == [
        ("cuda", "cuMemAlloc", 2, 800, 1),
        ("cuda", "cuEventQuery", 1, 50, 0),
        ("opencl", "clFinish", 1, None, 0),
    ]


def test_copies(kp):
    p = Process()
    p.copy(s.H2D, 3000, 0, 2000, from_memory=s.PAGEABLE, to_memory=s.DEVICE)
    p.copy(s.H2D, 5000, 5000, 2000, from_memory=s.PINNED, to_memory=s.DEVICE)
    p.copy(s.H2D, 7000, 8000, None)
    p.copy(s.SET, 16, 9000, 100)
    p.copy(s.D2H, None, 10000, 50)
    keys = "direction", "count", "bytes", "total_ns", "bytes_per_second", "pageable_bytes"
    assert [pick(row, *keys) for row in write(kp, p).rows("copies")] == [
        ("h2d", 3, 15000, 4000, 2 * 10**9, 3000),
        ("set", 1, 16, 100, 160 * 10**6, None),
        ("d2h", 1, None, 50, None, None),
    ]


def test_tree(kp):
    p = Process()
    p.kernel("k", 0, 500, SOLVE, ["one"])
    p.kernel("k", 1000, 400, SOLVE, ["two"])
    p.copy(s.D2H, 8, 2000, 300, s.inferred(SMOOTH))
    p.kernel("k", 3000, 200, regions=["one", "inner"])
    p.kernel("k", 4000, 100)
    trace = write(kp, p)

    rows = trace.rows("tree")
    assert [(functions(r), *pick(r, "name", "count", "total_ns")) for r in rows] == [
        (["main", "solve"], "k", 2, 900),
        (["main", "smooth"], "copy d2h", 1, 300),
        (["one", "inner"], "k", 1, 200),
        ([], "k", 1, 100),
    ]
    keys = "function", "file", "line", "module", "inferred", "kind"
    frame = ("smooth", "/work/solve.c", 30, "/work/solver", True, "native")
    assert pick(rows[1]["stack"][1], *keys) == frame
    assert pick(rows[2]["stack"][0], *keys) == ("one", None, None, None, False, "region")
    assert [functions(r) for r in trace.rows("tree", "--regions", "--top", 2)] == [
        ["one", "main", "solve"],
        ["two", "main", "solve"],
    ]


def test_work_counts_once_in_nested_regions(kp):
    p = Process()
    for depth in (1, 2, 3):
        p.region(["a", "b", "c"][:depth], depth * MS, (30 - 2 * depth) * MS)
    p.kernel("k", 5 * MS, 10 * MS, regions=["a", "b", "c"])
    p.copy(s.D2H, 8, 16 * MS, 1 * MS, regions=["a"])
    p.kernel("k", 20 * MS, 2 * MS, regions=["a", "captured"])
    p.region(["host only"], 40 * MS, 1 * MS)
    p.event("mark", 6 * MS, 0, regions=["a", "tick"])
    trace = write(kp, p)

    report = trace.report("regions")
    assert [pick(r, "path", "count", "host_ns", "gpu_ns", "kernels") for r in report["rows"]] == [
        (["a"], 1, 28 * MS, 13 * MS, 2),
        (["a", "b"], 1, 26 * MS, 10 * MS, 1),
        (["a", "b", "c"], 1, 24 * MS, 10 * MS, 1),
        (["a", "captured"], 0, None, 2 * MS, 1),
        (["host only"], 1, 1 * MS, 0, 0),
    ]
    assert [pick(mark, "path", "count") for mark in report["marks"]] == [(["a", "tick"], 1)]
    assert trace.rows("kernels")[0]["total_ns"] == 12 * MS


def replay(p, number, start, nodes):
    """Nodes are (name, offset, duration). The call is made long before the work runs."""
    call = p.call("cuGraphLaunch", p.calls)
    for name, offset, duration in nodes:
        at = start + offset if duration else call
        p.work(name, at, duration, call=call, graph=p.graph(number, SOLVE))


def test_graphs(kp):
    p = Process()
    for n in range(1, 101):
        replay(p, 1, n * MS, [("a", 0, 100), ("b", 50, 100), ("c", 200, 100)])
    replay(p, 1, 101 * MS, [("a", 0, 100), ("b", 50, None), ("c", 200, 100)])
    replay(p, 2, 0, [("slow", 1000, 1000), ("slow", 200 * MS, 1000)])
    trace = write(kp, p)

    keys = "graph", "nodes", "count", "untimed", "total_ns", "median_ns", "p99_ns", "gap_ns"
    slow, fast = trace.rows("graphs")
    assert pick(fast, *keys) == (1, 3, 101, 1, 30000, 300, 300, 5000)
    assert pick(slow, *keys) == (2, 2, 1, 0, 200 * MS, 200 * MS, 200 * MS, 200 * MS - 2000)
    assert functions(fast) == ["main", "solve"]
    assert pick(trace.rows("summary")[0], "launches", "kernels") == (102, 305)

    # A filter keeps or drops a replay whole.
    (row,) = trace.rows("graphs", "--kernel", "^c$", "--from", "1.0001ms", "--to", "3.0001ms")
    assert pick(row, "nodes", "count", "total_ns") == (3, 2, 600)


def test_whole_graphs_have_no_nodes(kp):
    p = Process()
    for n in range(3):
        where = dict(call=p.call("cuGraphLaunch", n * MS), graph=p.graph(1, SOLVE), path=SOLVE)
        p.work(None, n * MS, 5000, kind=s.WHOLE_GRAPH, **where)
    trace = write(kp, p)

    (row,) = trace.rows("graphs")
    assert pick(row, "nodes", "gap_ns", "count", "total_ns") == (None, None, 3, 15000)
    assert counts(trace, "tree") == {"graph 1": 3}
    assert trace.rows("kernels") == []
    assert "--graphs=nodes" in trace.warnings()["whole-graphs"]
    trace.assert_complete()


def test_processes_share_a_window(kp):
    processes = [Process(pid=1), Process(pid=2)]
    for p, length in zip(processes, (5 * MS, 8 * MS)):
        p.property("capture", "all")
        p.event("window", MS, length)
        p.kernel("k", 2 * MS, MS)
    capture = write(kp, *processes).report("summary")["capture"]
    assert pick(capture, "windows", "recorded_ns") == (1, 8 * MS)


def test_a_package_can_count_as_the_users_own(kp):
    def frame(package, line):
        return s.python("f", f"/venv/site-packages/{package}/inner.py", line)

    p = Process()
    path = [s.python("main", "serve.py", 6), frame("models", 7), frame("torch", 8)]
    p.kernel("k", MS, MS, path)
    trace = write(kp, p)

    def summary(packages):
        result = kp.run("report", "summary", trace.path, env={"KERNPATH_OWN_PACKAGES": packages})
        return result.stdout

    for others in ("", "model,models2"):
        assert "serve.py:6" in summary(others) and "PACKAGES=models." in summary(others)
    assert "inner.py:7" in summary("other,models") and "PACKAGES" not in summary("other,models")


def test_a_window_holds_what_starts_in_it(kp):
    p = Process()
    for n in range(10):
        p.kernel("k", n * 10 * MS, 8 * MS)
    trace = write(kp, p.end(100 * MS))

    window = "--from", "14ms", "--to", "41ms"
    assert pick(trace.rows("kernels", *window)[0], "count", "total_ns") == (3, 24 * MS)
    (row,) = trace.rows("summary", *window)
    assert pick(row, "launches", "wall_ns", "gpu_busy_ns") == (3, 27 * MS, 21 * MS)
    for edge in ("30ms", "30000001ns", "35ms"):
        before, after = (trace.rows("summary", flag, edge)[0] for flag in ("--to", "--from"))
        assert before["kernels"] + after["kernels"] == 10
        assert before["gpu_busy_ns"] + after["gpu_busy_ns"] == 80 * MS


def test_filters(kp):
    p = Process()
    p.kernel("_Z4gemmIfEvv", 0, 100, regions=["step", "forward"])
    p.kernel("_Z4gemmIdEvv", 1000, 100, regions=["step", "backward"])
    p.kernel("relu", 2000, 100, regions=["step", "forward"], queue=p.queue(ordinal=1, uuid=2))
    p.copy(s.H2D, 8, 3000, 100, regions=["forward pass"])
    trace = write(kp, p)

    assert set(counts(trace, "tree", "--region", "forward")) == {"void gemm<float>()", "relu"}
    assert counts(trace, "api", "--region", "step") == {"cuLaunchKernel": 3}
    assert set(counts(trace, "tree", "--kernel", "<double>|^r")) == {"void gemm<double>()", "relu"}
    assert counts(trace, "api", "--kernel", "gemm") == {"cuLaunchKernel": 2}
    assert counts(trace, "kernels", "--device", 1) == {"relu": 1}
    assert counts(trace, "api", "--device", 0) == {"cuLaunchKernel": 2, "cuMemcpyAsync": 1}
    assert trace.rows("copies", "--device", 1) == []
    for flags in (("--kernel", "conv"), ("--region", "forw"), ("--from", "1h")):
        report = trace.report("kernels", *flags)
        assert (report["rows"], [w["id"] for w in report["warnings"]]) == ([], ["no-match"])


def test_sort_and_top(kp):
    p = Process()
    for name, count, duration in (("b", 1, 900), ("c", 3, 100), ("a", 2, 200), ("d", 1, None)):
        for n in range(count):
            p.kernel(name, n * MS, duration)
    trace = write(kp, p)

    def order(*flags):
        return "".join(row["name"] for row in trace.rows("kernels", *flags))

    assert order() == order("--top", 0) == order("--sort", "max") == "bacd"
    assert order("--sort", "name") == "abcd"
    assert order("--sort", "count", "--top", 2) == "ca"


def rank(number, **identity):
    """Each rank defines things in its own order, so equal things have different ids."""
    p = Process(pid=100 + number, rank=number, start=number * US, **identity)
    work = [("a", SOLVE), ("b", SMOOTH)]
    for name, path in work[:: 1 if number % 2 else -1]:
        p.kernel(name, MS, 1000 * (number + 1), path, queue=p.queue(uuid=1 + number % 2))
    return p


def test_processes_merge_by_content(kp):
    trace = write(kp, *(rank(n) for n in range(11)))
    assert sorted((r["name"], functions(r), r["total_ns"]) for r in trace.rows("tree")) == [
        ("a", ["main", "solve"], 66000),
        ("b", ["main", "smooth"], 66000),
    ]
    report = trace.report("summary")
    assert [row["rank"] for row in report["rows"]] == list(range(11))
    assert len(report["devices"]) == 2
    assert counts(trace, "kernels", "--device", 1) == {"a": 5, "b": 5}
    assert counts(trace, "kernels", "--rank", 3, "--device", 1) == {"a": 1, "b": 1}
    assert trace.report("kernels", "--rank", 3)["base_time"] == str(s.BASE)


def test_devices_that_share_a_uuid_in_one_process_stay_apart(kp):
    p = Process()
    for ordinal in (0, 1):
        p.kernel("k", 0, 1000, queue=p.queue(ordinal=ordinal, uuid=5))
    assert write(kp, p).rows("summary")[0]["gpu_busy_ns"] == 2000


def test_several_traces(kp):
    first = write(kp, rank(0), name="first.kpath")
    second = write(kp, rank(1, host="other"), name="second.kpath")
    foreign = write(kp, rank(2, run="another"), name="foreign.kpath")

    assert counts(first, "kernels", second.path, first.path) == {"a": 2, "b": 2}
    report = first.report("kernels", foreign.path)
    assert [row["total_ns"] for row in report["rows"]] == [1000, 1000]
    assert [w["id"] for w in report["warnings"]] == ["other-run"]


def test_a_region_named_anew_in_each_step_does_not_multiply_the_call_paths(kp):
    steps, lines = 300, 150

    def training(name, name_of_step):
        process = Process()
        paths = [process.path([native("main", "/work/main.c", line + 1)]) for line in range(lines)]
        queue = process.queue()
        for step in range(steps):
            region = process.regions(["odd" if step % 2 else "even", name_of_step(step)])
            for line, path in enumerate(paths):
                start = s.BASE + (step * lines + line) * 100
                where = dict(path=path, region=region, queue=queue)
                process.say("work", start=start, end=start + 10, name="gemm", **where)
        return write(kp, process, name=name)

    plain = training("plain.kpath", lambda step: "step")
    numbered = training("numbered.kpath", lambda step: f"step {step}")
    for view in ("summary", "tree", "regions"):
        small, large = (kp.peak_kib("report", view, trace.path) for trace in (plain, numbered))
        assert large < small + 12_000, view
    assert [row["count"] for row in numbered.rows("tree")] == [steps] * lines
    assert numbered.rows("kernels", "--region", "odd")[0]["count"] == steps * lines // 2
    assert numbered.rows("kernels", "--region", "step 7")[0]["count"] == lines
    kernels = {tuple(row["path"]): row["kernels"] for row in numbered.rows("regions")}
    assert (kernels["odd",], kernels["odd", "step 7"]) == (steps * lines // 2, lines)
