"""Reports on SYCL programs, with both real toolchains on Intel's CPU runtime."""

import re

import pytest

from dpcpp import ON_CPU, line, toolchain, work

WITH_SYCL = ["--sources=auto,sycl"]
LAMBDA = "kernels(sycl::queue&)::{{lambda({})#{}}}"
# The comment on the line that submits it, and how often.
WORK = {
    "copy h2d": ("upload", 1),
    "fill": ("clear", 1),
    "vadd": ("named", 3),
    "physics::step<float, 2>": ("group", 1),
    "negate": ("functor", 1),
    LAMBDA.format("sycl::id<1>", 2): ("first lambda", 1),
    LAMBDA.format("sycl::id<1>", 3): ("second lambda", 1),
    "rounded": ("exact range", 1),
    "rounded [rounded range]": ("odd range", 1),
    LAMBDA.format("auto:1", 1) + " [rounded range]": ("odd lambda", 1),
    "copy d2h": ("download", 1),
}


def record(kp, dpcpp, *arguments, flags=()):
    trace = kp.record(work(dpcpp), *arguments, flags=flags, env=ON_CPU)
    trace.assert_complete()
    return trace


def own_line(row):
    lines = [f["line"] for f in row["stack"] if (f["file"] or "").endswith("/work.cpp")]
    return lines[-1] if lines else None


@pytest.mark.parametrize("flags", [[], WITH_SYCL], ids=["default", "sycl"])
def test_work_shows_by_name_under_its_line_and_counts_once(kp, dpcpp, flags):
    trace = record(kp, dpcpp, "kernels", flags=flags)
    assert trace.stdout == "-23\n"
    rows = trace.rows("tree")
    assert {row["name"]: (own_line(row), row["count"]) for row in rows} == {
        name: (line(marker), count) for name, (marker, count) in WORK.items()
    }
    assert all(row["total_ns"] > 0 for row in rows)
    (process,) = trace.rows("summary")
    assert (process["launches"], process["kernels"]) == (10, 10)
    copies = {row["direction"]: row["bytes"] for row in trace.rows("copies")}
    assert copies == {"h2d": 4 * 10007, "set": 4 * 256, "d2h": 4}
    sources = {row["source"] for row in trace.rows("api")}
    assert sources == ({"opencl", "sycl", "sycl-adapter"} if flags else {"opencl"})

    tree = trace.text("tree")
    assert f"work.cpp:{line('named')} kernels" in tree
    assert "kernels::{lambda#2}" in tree
    assert not [noise for noise in ("sycl::", ".hpp", "Enqueue", "typeinfo") if noise in tree]
    assert list(trace.by("name", "kernels", "--kernel", "^vadd$")) == ["vadd"]


def test_headers_fold_without_debug_information(kp, dpcpp):
    # Nothing is inlined, so the headers' functions are the program's own frames.
    tree = kp.record(work(dpcpp, ["-O0"]), "ticks", env=ON_CPU).text("tree")
    assert re.search(r"  work main . work ticks . tick\n", tree), tree


def test_work_that_was_held_back_is_charged_to_no_line(kp, dpcpp):
    rows = record(kp, dpcpp, "deferred").by("name", "tree")
    for name in "after_host_task", "on_other_thread", "after_accessor":
        (frame,) = rows[name]["stack"]
        assert frame["function"] == "[submitted earlier: see --sources=auto,sycl]"


def test_sycl_source_finds_the_line_of_work_that_was_held_back(kp, dpcpp):
    rows = record(kp, dpcpp, "deferred", flags=WITH_SYCL).by("name", "tree")
    assert own_line(rows["after_host_task"]) == line("behind a host task")
    assert own_line(rows["on_other_thread"]) == line("never waited for")
    assert own_line(rows["after_accessor"]) == line("behind an accessor")


def test_submissions_split_into_runtime_adapter_and_driver(kp, dpcpp):
    trace = record(kp, dpcpp, "threads", 200, flags=WITH_SYCL)
    layers = [row for row in trace.rows("layers") if row["name"] == "submit"]
    assert [row["source"] for row in layers] == ["sycl", "sycl-adapter", "opencl"]
    assert [row["outer_count"] for row in layers] == [600] * 3
    assert (layers[0]["count"], layers[2]["count"]) == (600, 600)
    assert all(row["own_ns"] > 0 for row in layers)
    api = trace.by("name", "api")
    assert sum(row["own_ns"] for row in layers) == api["submit"]["total_ns"]
    assert layers[2]["own_ns"] == api["clEnqueueNDRangeKernel"]["total_ns"]
    assert {own_line(row) for row in trace.rows("tree")} == {line("tick")}


def test_refused_submission_fails_in_every_layer_and_ends(kp, dpcpp):
    trace = record(kp, dpcpp, "failure", flags=WITH_SYCL)
    assert trace.stdout == "1\n"
    api = trace.by("name", "api")
    launch = "urEnqueueKernelLaunch" if dpcpp.year >= 2025 else "piEnqueueKernelLaunch"
    for name in "submit", launch, "clEnqueueNDRangeKernel":
        assert (api[name]["count"], api[name]["errors"]) == (2, 1)
    assert [own_line(row) for row in trace.rows("tree")] == [line("tick")]


def test_other_ur_layers_stay_on(kp):
    env = ON_CPU | {"UR_ENABLE_LAYERS": "UR_LAYER_PARAMETER_VALIDATION"}
    command = "sh", "-c", 'echo "$UR_ENABLE_LAYERS"; "$0" ticks', work(toolchain(2025))
    trace = kp.record(*command, flags=WITH_SYCL, env=env)
    assert trace.stdout == "UR_LAYER_PARAMETER_VALIDATION;UR_LAYER_TRACING\n1\n"
    assert trace.by("name", "api")["urEnqueueKernelLaunch"]["count"] == 1


def test_streams_stay_off_by_default(kp):
    variables = kp.record("env").stdout
    assert "XPTI_SUBSCRIBERS" not in variables and "UR_ENABLE_LAYERS" not in variables


def test_calls_that_exceptions_cut_short_hold_nothing_later(kp):
    trace = kp.record(kp.built("bin/sycl_runtime_double"), "throw", flags=["--sources=sycl"])
    api = trace.by("name", "api")
    counts = {name: row["count"] for name, row in api.items()}
    assert counts == {"submit": 3, "event.wait": 1, "piEnqueueKernelLaunch": 2}
    assert api["event.wait"]["total_ns"] is None
    layers = [(row["name"], row["source"], row["count"]) for row in trace.rows("layers")]
    assert layers == [("submit", "sycl", 1), ("submit", "sycl-adapter", 1)]
