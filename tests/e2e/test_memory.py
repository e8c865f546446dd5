"""`report memory`: on the CUDA double and a GPU, and on scripted traces for the rest."""

import importlib.util
import sys

import pytest

import scripted as s
from harness import ROOT
from scripted import MS, Process, native, python, write

SOURCES = ROOT / "tests" / "programs" / "memory"
MIB = 1 << 20


@pytest.fixture
def play(cuda):
    def record(scene):
        trace = cuda.kp.record(cuda.kp.built("bin/memory_scenes"), scene)
        assert trace.stdout == "done\n"
        trace.assert_complete()
        return trace

    return record


def marker_of(row, source="scenes.c"):
    """The words after `line:` on the innermost line of the program that the row passes."""
    *_, frame = (f for f in row["stack"] if (f["file"] or "").endswith(f"/{source}"))
    line = (SOURCES / source).read_text().splitlines()[frame["line"] - 1]
    return line.partition("line: ")[2].removesuffix(" */")


def mib(trace, key, *flags):
    return {marker_of(row): row[key] / MIB for row in trace.rows("memory", *flags)}


def ids(report):
    return {warning["id"] for warning in report["warnings"]}


def test_each_kind_is_charged_to_its_line(play):
    trace = play("kinds")
    rows = {marker_of(row): row for row in trace.rows("memory")}
    assert {name: (row["kind"], row["device"], row["count"]) for name, row in rows.items()} == {
        "kept": ("device", 0, 1),
        "early": ("device", 0, 1),
        "passing": ("device", 0, 1),
        "pooled": ("pool", 0, 1),
        "pinned": ("pinned", None, 1),
    }
    sizes = dict(kept=2, early=8, passing=6, pooled=4, pinned=16)
    assert mib(trace, "bytes") == mib(trace, "peak_bytes") == sizes
    assert mib(trace, "live_bytes") == dict.fromkeys(sizes, 0) | dict(kept=2)
    assert mib(trace, "live_bytes", "--at", "peak") == sizes | dict(early=0)
    totals = trace.report("memory")["totals"]
    assert {row["device"]: row["peak_bytes"] / MIB for row in totals} == {0: 12, None: 16}
    assert all(row["growth_bytes"] is None for row in rows.values())
    assert trace.report("memory")["failures"] == []


def test_mapped_memory_lives_until_it_is_both_released_and_unmapped(play):
    trace = play("mapped")
    assert {row["kind"] for row in trace.rows("memory")} == {"mapped"}
    assert mib(trace, "live_bytes") == {"released first": 2, "unmapped only": 2, "never mapped": 0}
    assert mib(trace, "peak_bytes")["released first"] == 6


def test_a_failure_shows_who_held_what(play):
    trace = play("refused")
    report = trace.report("memory")
    (failure,) = report["failures"]
    assert (marker_of(failure), failure["bytes"]) == ("refused", 1 << 42)
    assert (failure["result"], failure["retried"]) == ("CUDA_ERROR_OUT_OF_MEMORY", False)
    assert "allocation-failed" in ids(report)
    assert "next: kernpath report memory --at failure " in trace.stderr
    assert mib(trace, "live_bytes") == dict(model=0, afterwards=2)
    assert mib(trace, "live_bytes", "--at", "failure") == dict(model=8, afterwards=0)


def test_asking_again_for_less_with_success_is_no_failure(play):
    trace = play("retried")
    report = trace.report("memory")
    assert [failure["retried"] for failure in report["failures"]] == [True]
    assert not ids(report) and "--at failure" not in trace.stderr
    at_failure = trace.report("memory", "--at", "failure")
    assert ids(at_failure) == {"no-failure"}
    assert [row["live_bytes"] for row in at_failure["rows"]] == [None]


def test_growth_through_all_steps_is_a_leak(play):
    trace = play("leak")
    assert mib(trace, "growth_bytes") == dict(history=2, scratch=0)
    (finding,) = (row for row in trace.rows("findings") if row["id"] == "leak")
    assert (marker_of(finding), finding["gain_ns"]) == ("history", None)
    assert "2.00 MiB a step" in finding["evidence"]


def test_a_cache_that_stops_growing_is_no_leak(play):
    trace = play("cache")
    assert [row["leaks"] for row in trace.report("memory")["totals"]] == [False]
    assert "leak" not in trace.by("id", "findings")


@pytest.mark.gpu
@pytest.mark.parametrize("segments, kind", [("False", "device"), ("True", "mapped")])
def test_pytorch_leaks_and_runs_out(kp, segments, kind):
    if not importlib.util.find_spec("torch"):
        pytest.skip("this Python has no PyTorch")
    # With these segments PyTorch would fill the device piece by piece.
    flags = ["--no-failure"] if kind == "mapped" else []
    env = {"PYTORCH_CUDA_ALLOC_CONF": f"expandable_segments:{segments}"}
    trace = kp.record(sys.executable, SOURCES / "tensors.py", *flags, env=env)
    report = trace.report("memory")
    top = report["rows"][0]
    assert marker_of(top, "tensors.py") == "kept"
    assert (top["kind"], top["allocator"]) == (kind, "PyTorch")
    assert top["growth_bytes"] == pytest.approx(16 * MIB, rel=0.1)
    assert "PyTorch's cache" in trace.by("id", "findings")["leak"]["advice"]
    failures = {(marker_of(row, "tensors.py"), row["retried"]) for row in report["failures"]}
    assert failures == (set() if flags else {("refused", False)})


def at(line):
    return [native("main", "/work/solver.c", line)]


def allocate(process, time, address, size, path, device=0, **more):
    """An address of 0 is a failure."""
    if "call" not in more:
        more["call"] = process.call("cuMemAlloc", time, 10, kind=s.ALLOCATE, path=path)
    more |= dict(device=process.device(device, device + 1), address=address, bytes=size)
    process.event("allocation", time, 0, path, kind=s.DEVICE, **more)


def free(process, time, address, size):
    process.event("free", time, 0, address=address, bytes=size)


def by_line(rows, key):
    return {row["stack"][-1]["line"]: row[key] for row in rows}


def test_each_device_has_its_own_peak(kp):
    p = Process()
    allocate(p, 100, 1, 70, at(1))
    free(p, 200, 1, 70)
    allocate(p, 300, 2, 50, at(2))
    allocate(p, 400, 3, 30, at(3), device=1)
    trace = write(kp, p)
    assert by_line(trace.rows("memory", "--at", "peak"), "live_bytes") == {1: 70, 2: 0, 3: 30}
    assert by_line(trace.rows("memory", "--device", "1"), "live_bytes") == {3: 30}
    assert by_line(trace.rows("memory", "--to", "150ns"), "live_bytes") == {1: 70}
    assert by_line(trace.rows("memory", "--from", "250ns"), "live_bytes") == {2: 50, 3: 30}


def test_a_failure_counts_the_processes_that_lived_then(kp):
    victim, hog, gone = Process(pid=1), Process(pid=2), Process(pid=3)
    allocate(victim, 5 * MS, 0, 99, at(1))
    allocate(hog, 1 * MS, 1, 70, at(2))
    free(hog, 6 * MS, 1, 70)
    allocate(gone, 1 * MS, 1, 20, at(3))
    trace = write(kp, victim, hog, gone.end(2 * MS))
    assert by_line(trace.rows("memory", "--at", "failure"), "live_bytes") == {2: 70, 3: 0}


@pytest.mark.parametrize(
    "size, line, thread, retried",
    [(64, 2, 1, True), (8, 1, 1, True), (8, 2, 1, False), (64, 2, 2, False)],
    ids=["as large", "same line", "smaller elsewhere", "other thread"],
)
def test_what_counts_as_a_retry(kp, size, line, thread, retried):
    p = Process()
    allocate(p, 100, 0, 64, at(1), thread=p.thread(1))
    allocate(p, 200, 0, 64, at(1), thread=p.thread(1))
    allocate(p, 300, 1, size, at(line), thread=p.thread(thread))
    (failure,) = write(kp, p).report("memory")["failures"]
    assert (failure["count"], failure["retried"]) == (2, retried)


def test_text_sums_the_failures_of_one_line_and_json_keeps_their_paths(kp):
    p = Process()
    for attempt in range(3):
        pool = [native(f"try{attempt}", module="/lib/pool.so")]
        allocate(p, (1 + attempt) * MS, 0, 64 - attempt, at(1) + pool)
    trace = write(kp, p)
    assert [row["count"] for row in trace.report("memory")["failures"]] == [1, 1, 1]
    (line,) = (line for line in trace.text("memory").splitlines() if "solver.c:1" in line)
    assert line.split()[:5] == ["62", "B", "0.003000", "3", "no"]


def test_a_try_inside_a_call_that_succeeds_is_no_failure(kp):
    p = Process()
    allocate(p, 100, 0, 64, at(1))
    allocate(p, 105, 1, 64, at(1), call=p.calls)
    assert write(kp, p).report("memory")["failures"] == []


def test_a_carried_allocation_counts_once_with_or_without_its_first_row(kp):
    p = Process()
    allocate(p, 100, 1, 64, at(1))
    allocate(p, 100, 1, 64, at(1), call=p.calls, state=s.CARRIED)
    allocate(p, 50, 2, 32, at(2), call=99, state=s.CARRIED)
    rows = write(kp, p).rows("memory")
    assert (by_line(rows, "count"), by_line(rows, "live_bytes")) == ({1: 1, 2: 1}, {1: 64, 2: 32})


def test_it_says_what_it_cannot_see(kp):
    p = Process()
    p.property("light", "1")
    free(p, 100, 1, None)
    assert ids(write(kp, p).report("memory")) >= {"no-allocations", "unmatched-frees"}


def test_only_a_frameworks_own_blocks_are_called_its_cache(kp):
    script = [python("train", "/work/train.py", 7)]
    module = [python("forward", "/venv/site-packages/torch/nn/linear.py", 1)]
    p = Process()
    allocate(p, 100, 1, 1, script + module + [native("malloc", module="/t/libc10_cuda.so")])
    allocate(p, 200, 2, 2, script + module + [native("create", module="/t/libcublas.so.13")])
    allocate(p, 300, 3, 3, script + module)
    report = write(kp, p).report("memory")
    assert {row["bytes"]: row["allocator"] for row in report["rows"]} == {
        1: "PyTorch",
        2: None,
        3: "PyTorch",
    }
    assert "caching-allocator" in ids(report)


def test_a_real_pytorch_trace_says_that_tensors_are_hidden(kp):
    trace = kp.open(ROOT / "tests" / "fixtures" / "gpt2-eager.kpath")
    report = trace.report("memory", "--at", "peak")
    assert "caching-allocator" in ids(report) and not report["failures"]
    peaks = sum(row["peak_bytes"] for row in report["totals"])
    assert sum(row["live_bytes"] for row in report["rows"]) == peaks > 0
    assert max(map(len, trace.text("memory").splitlines())) <= 100


def test_at_is_refused_elsewhere(kp):
    trace = write(kp, Process())
    result = kp.run("report", "kernels", trace.path, "--at", "peak", status=2)
    assert "--at is for 'kernpath report memory'" in result.stderr
