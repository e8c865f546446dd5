"""The views `calls` and `errors`."""

import csv
import io
import json
import subprocess
import sys

import pytest

import scripted as s
from harness import TIMEOUT_S
from scripted import Process, native, write
from tracing import COUNTED, call_line, counted

PEAK_MEMORY = """
import resource, subprocess, sys
with subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE) as report:
    lines = sum(1 for _ in report.stdout)
print(report.returncode, lines, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def record(kp, *scene, api="args"):
    return kp.record(kp.built("bin/opencl_calls"), *scene, flags=[f"--api={api}"])


def warning_ids(trace, view):
    return [warning["id"] for warning in trace.report(view)["warnings"]]


def names(trace, *flags):
    return [row["name"] for row in trace.rows("calls", *flags)]


@pytest.fixture
def ranks(kp):
    first, second = Process(pid=1, rank=0), Process(pid=2, rank=1)
    first.call("slow", 100, 900)
    first.kernel("gemm", 2000, 50, [native("main", "/work/main.c", 7)], ["step"])
    first.call("stuck", 3000, None, state=s.UNFINISHED)
    second.call("quick", 50, 10)
    return write(kp, first, second)


def test_calls_are_listed_with_their_arguments(kp):
    trace = record(kp, "many", 500)
    assert counted(trace.rows("calls")) == list(range(500))
    assert warning_ids(trace, "calls") == []

    rows = list(csv.DictReader(io.StringIO(trace.text("calls", "--format=csv"))))
    assert counted(row | {"args": json.loads(row["args"])} for row in rows) == list(range(500))

    text = trace.text("calls")
    assert "num_entries=1, *platforms=" in text
    assert "453 more calls" in text


def test_a_row_says_when_and_where(ranks):
    keys = "pid", "start_ns", "end_ns", "duration_ns", "state", "location", "args"
    assert [tuple(row[key] for key in keys) for row in ranks.rows("calls")] == [
        (1, 100, 1000, 900, "returned", None, None),
        (1, 2000, 2100, 100, "returned", "/work/main.c:7", None),
        (1, 3000, None, None, "unfinished", None, None),
        (2, 50, 60, 10, "returned", None, None),
    ]


@pytest.mark.parametrize(
    "flags, expected",
    [
        (["--from=101ns", "--to=3us"], ["cuLaunchKernel"]),
        (["--region=step"], ["cuLaunchKernel"]),
        (["--kernel=gem"], ["cuLaunchKernel"]),
        (["--kernel=other"], []),
        (["--rank=1"], ["quick"]),
        (["--top=2"], ["slow", "cuLaunchKernel"]),
        (["--sort=start"], ["quick", "slow", "cuLaunchKernel", "stuck"]),
        (["--sort=duration"], ["slow", "cuLaunchKernel", "quick", "stuck"]),
        (["--sort=start", "--top=1"], ["quick"]),
    ],
)
def test_filters_and_orders(ranks, flags, expected):
    assert names(ranks, *flags) == expected


def test_the_top_of_a_sorted_list_is_that_of_the_whole(kp):
    p = Process()
    for n in range(300):
        p.call(f"f{n}", 1000 * n, n * 7919 % 101)
    trace = write(kp, p)
    assert names(trace, "--sort=duration", "--top=7") == names(trace, "--sort=duration")[:7]


def test_memory_does_not_grow_with_the_calls(kp):
    def lines_and_kib(count):
        p = Process()
        p.call("poll", 0)
        p.repeat(count, 1000)
        trace = write(kp, p, name=f"{count}.kpath")
        report = kp.executable, "report", "calls", trace.path, "--format=csv"
        # ASan holds freed memory back.
        env = {"ASAN_OPTIONS": kp.env["ASAN_OPTIONS"] + ":quarantine_size_mb=1"}
        result = kp.execute(sys.executable, "-c", PEAK_MEMORY, *report, env=env)
        status, *rest = result.stdout.split()
        assert status == "0"
        return map(int, rest)

    (few, small), (many, large) = lines_and_kib(20_000), lines_and_kib(420_000)
    assert many - few == 400_000
    assert large - small < 16 * 1024


def test_a_reader_that_leaves_ends_the_list(kp):
    trace = record(kp, "many", 5000)
    command = [kp.executable, "report", "calls", trace.path, "--format=json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=kp.env) as report:
        report.stdout.readline()
        report.stdout.close()
        assert report.wait(TIMEOUT_S) == 0


def test_failures_are_grouped_by_call_path(kp):
    trace = record(kp, "failures", api="all")
    rows = trace.rows("errors")
    assert [(row["source"], row["name"], row["result"], row["count"]) for row in rows] == [
        ("opencl", "clCreateBuffer", "CL_INVALID_BUFFER_SIZE", 3),
        ("opencl", "clCreateBuffer", "CL_INVALID_BUFFER_SIZE", 1),
        ("opencl", COUNTED, "CL_INVALID_VALUE", 1),
    ]
    scene_lines = [f["line"] for row in rows for f in row["stack"] if f["function"] == "failures"]
    assert scene_lines == [call_line(marker) for marker in ("thrice", "once", "query")]
    assert warning_ids(trace, "errors") == []
    assert f"CL_INVALID_BUFFER_SIZE  calls.c:{call_line('create')} allocate" in trace.text("errors")


def test_a_poll_that_is_not_ready_is_no_error(kp):
    p = Process()
    p.call("cuStreamQuery", 0, outcome=s.NOT_READY)
    p.call("cuMemAlloc", 200, outcome=s.FAILED)
    assert [row["name"] for row in write(kp, p).rows("errors")] == ["cuMemAlloc"]


def test_text_sums_the_errors_of_one_line_and_json_keeps_their_paths(kp):
    p = Process()
    for attempt in range(3):
        path = [s.python("main", "a.py", 3), s.native(f"try{attempt}", module="/lib/pool.so")]
        p.call("cuMemAlloc", 200 * attempt, outcome=s.FAILED, path=path)
    trace = write(kp, p)
    assert [row["count"] for row in trace.rows("errors")] == [1, 1, 1]
    (line,) = (line for line in trace.text("errors").splitlines() if "a.py:3" in line)
    assert line.split()[:2] == ["3", "cuMemAlloc"]


def test_a_view_that_lacks_its_data_names_the_option(kp):
    trace = record(kp, "failures", api="work")
    assert "--api=args" in kp.run("report", "calls", trace.path).stderr
    warning = kp.run("report", "errors", trace.path).stderr
    assert "--api=all" in warning and "launch that the CUDA runtime refused" in warning
    assert {row["args"] for row in trace.rows("calls")} == {None}
