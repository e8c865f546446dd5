"""Incomplete and damaged traces, hostile text, bad usage, and output that cannot be written."""

import csv
import io
import json
import os
import subprocess

import pytest

import scripted as s
from scripted import MS, Process, native, write

VIEWS = "summary", "kernels", "api", "calls", "errors", "copies", "graphs", "tree", "regions"
VIEWS += ("layers",)


def one_kernel(**identity):
    p = Process(**identity)
    p.kernel("k", 0, 1000, [native("main", "/work/main.c", 1)], ["step"])
    return p


def assert_incomplete(kp, trace, warning):
    for view in VIEWS:
        report = trace.report(view)
        assert not report["complete"] and warning in [w["id"] for w in report["warnings"]]
    result = kp.run("report", trace.path)
    headline = result.stdout.splitlines()[0]
    assert headline.startswith("incomplete: ") and warning in headline
    assert f"[{warning}]" in result.stderr
    assert kp.run("report", trace.path, "--strict", status=2).stdout == result.stdout


@pytest.mark.parametrize(
    "cause, warning, dropped",
    [(0, "ring-full", 5), (3, "vendor-dropped", 5), (6, "impossible-time", 0)],
)
def test_losses(kp, cause, warning, dropped):
    p = one_kernel()
    p.say("loss", time=s.BASE, count=5, cause=cause)
    trace = write(kp, p, one_kernel(pid=101))
    assert_incomplete(kp, trace, warning)
    assert [(r["complete"], r["dropped"]) for r in trace.rows("summary")] == [
        (False, dropped),
        (True, 0),
    ]


@pytest.mark.parametrize("state, warning", [(s.CUT, "cut"), (s.RUNNING, "abandoned")])
def test_a_process_that_did_not_end(kp, state, warning):
    trace = write(kp, one_kernel(rank=0), one_kernel(pid=9, rank=1).end(MS, state))
    assert_incomplete(kp, trace, warning)
    assert "rank 1 (pid 9)" in trace.warnings()[warning]
    assert trace.rows("kernels")[0]["count"] == 2
    assert trace.report("kernels", "--rank", 0)["complete"]


def test_a_process_that_is_running(kp):
    folder = kp.folder / "live.kpath" / "one"
    folder.mkdir(parents=True)
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with subprocess.Popen([kp.built("bin/write_trace"), folder], **pipes) as writer:
        writer.stdin.write(one_kernel().end(MS, s.RUNNING).script())
        writer.stdin.flush()
        assert writer.stdout.readline() == "flushed\n"
        assert_incomplete(kp, kp.open(folder.parent), "running")


def test_exec_and_a_mere_warning_leave_the_trace_complete(kp):
    p = one_kernel()
    p.say("notice", id="old-python", message="no Python frames", severity=0)
    trace = write(kp, p.end(MS, s.REPLACED))
    assert trace.warnings() == {"old-python": "no Python frames"}
    assert kp.run("report", trace.path, "--strict").stdout.startswith("complete: 1 launch, ")


def test_time_that_could_not_be_measured_is_not_zero(kp):
    processes = [Process(pid=pid) for pid in (1, 2)]
    for p in processes:
        p.region(["step"], 0, MS)
        p.say("notice", id="no-cupti", message="install CUPTI", severity=1)
    trace = write(kp, *processes)
    assert_incomplete(kp, trace, "no-cupti")
    assert len(trace.report("summary")["warnings"]) == 1
    assert trace.rows("summary")[0]["gpu_busy_ns"] is None
    assert trace.rows("regions")[0]["gpu_ns"] is None
    assert "not measured" in trace.text("regions")


def test_a_trace_with_no_process_says_why(kp):
    trace = kp.record("true")
    assert "kernpath doctor" in trace.stderr
    for view in VIEWS:
        report = trace.report(view)
        assert (report["rows"], report["base_time"]) == ([], None)
        assert trace.text(view).startswith("empty: ")
    assert "no GPU API" in trace.warnings()["empty"]


def test_damage_anywhere_is_reported_and_never_crashes(kp):
    p = one_kernel()
    p.copy(s.H2D, 8, 2000, 100)
    trace = write(kp, p)
    (segment,) = (f for f in (trace.path / p.folder).iterdir() if f.stat().st_size)
    whole = segment.read_bytes()
    for n, at in enumerate(range(len(whole) // 10, len(whole), len(whole) // 21)):
        flipped = whole[:at] + bytes(b ^ 0x55 for b in whole[at:][:16]) + whole[at:][16:]
        for damaged in (whole[:at], flipped):
            segment.write_bytes(damaged)
            view = VIEWS[n % len(VIEWS)]
            assert not trace.report(view)["complete"], (at, len(damaged))
            assert trace.text(view).startswith("incomplete")


def test_values_from_a_later_version_and_missing_ids(kp):
    p = Process()
    odd = [dict(kind=77, flags=2**31), native(None, module=None)]
    p.call(None, 0, kind=99, source=99, outcome=99, path=odd)
    for kind in (s.KERNEL, s.COPY, s.WHOLE_GRAPH, 99):
        p.work(None, 10, 2**62, kind=kind, direction=99, queue=0, path=odd, bytes=2**63)
    p.event("region", 0, 10)
    trace = write(kp, p)
    for view in VIEWS:
        for flags in ((), ("--full",), ("--format", "csv"), ("--from", "1ns")):
            trace.text(view, *flags)
    assert {row["name"] for row in trace.rows("tree")} == {
        "[unnamed kernel]",
        "copy unknown",
        "graph",
        "unknown",
    }
    assert trace.rows("copies")[0]["direction"] == "unknown"


def test_a_very_deep_path_is_cut(kp):
    p = Process()
    p.kernel("k", 0, 10, [native("recurse", "/work/a.c", 1)] * 3000)
    trace = write(kp, p)
    stack = trace.rows("tree")[0]["stack"]
    assert (len(stack), stack[-1]["function"]) == (2048, "[truncated]")
    assert len(trace.text("tree").splitlines()) < 50


HOSTILE = '=1+1,"q";\\ \n\x1b[31m\x07\u202e\x9b\udcff界'


@pytest.fixture
def hostile(kp):
    p = Process(host="node", command=HOSTILE)
    path = [native(HOSTILE, HOSTILE, 1, HOSTILE)]
    where = dict(queue=p.queue(name=HOSTILE), graph=p.graph(1, path))
    p.kernel(HOSTILE, 0, 1000, path, [HOSTILE], **where)
    p.call(HOSTILE, 10)
    p.say("notice", id=HOSTILE, message=HOSTILE, severity=1)
    return write(kp, p)


@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_hostile_text_stays_text(kp, hostile, format):
    for view in VIEWS:
        result = kp.run("report", view, hostile.path, "--format", format, env={"LC_ALL": "C.UTF-8"})
        assert (result.stdout + result.stderr).replace("\n", "").isprintable()
        assert result.stderr.count("\n") == 1 + (view in ("calls", "errors"))
        if format == "json":
            assert json.loads(result.stdout)["view"] == view
        elif format == "csv":
            rows = list(csv.reader(io.StringIO(result.stdout), strict=True))
            assert len({len(row) for row in rows}) == 1
            assert not any(field.startswith("=") for row in rows for field in row)


def test_hostile_names_are_whole(hostile):
    assert hostile.rows("kernels")[0]["name"] == HOSTILE.replace("\udcff", "\ufffd")
    (row,) = csv.DictReader(io.StringIO(hostile.text("kernels", "--format=csv")))
    assert row["name"] == "'=1+1,\"q\";\\ \\n\\x1b[31m\\x07\\u202e\\u009b\\xff界"
    assert (row["total_ns"], row["registers"]) == ("1000", "")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["kernel"], "did you mean kernels"),
        (["nonsense"], "the views are summary, "),
        (["tree", "missing.kpath"], "missing.kpath"),
        (["tree", "."], "not a trace"),
        (["--format", "xml"], "xml"),
        (["--top", "-1"], "--top"),
        (["kernels", "--sort", "speed"], "total_ns"),
        (["--kernel", "("], "regular expression"),
        (["--from", "2s", "--to", "1s"], "later"),
        (["--rank", "4"], "no rank 4"),
        (["--rank", str(2**32)], "--rank"),
        (["--device", "1"], "no device 1"),
        (["kernels", "--bottom-up"], "tree"),
    ],
)
def test_bad_input_gets_one_line(kp, arguments, words):
    write(kp, one_kernel(rank=0))
    result = kp.run("report", *arguments, status=2)
    assert result.stdout == ""
    assert words in result.stderr and result.stderr.count("\n") == 1


def report_to(kp, descriptor):
    write(kp, one_kernel())
    options = dict(cwd=kp.folder, stdout=descriptor, stderr=subprocess.PIPE, text=True)
    result = subprocess.run([kp.executable, "report", "tree"], **options)
    os.close(descriptor)
    return result.returncode, result.stderr


def test_a_closed_pipe_is_no_failure(kp):
    reader, writer = os.pipe()
    os.close(reader)
    assert report_to(kp, writer) == (0, "")


def test_a_full_disk_is_one(kp):
    status, errors = report_to(kp, os.open("/dev/full", os.O_WRONLY))
    assert (status, errors) == (2, "kernpath: cannot write the report: No space left on device\n")
