"""The views `lines` and `instructions` on chosen samples of real cubins, and `list stalls`."""

import csv
import io
import json
import os
import shutil

import pytest

import cubins
from cubins import NO_TOOLKIT, SOURCES
from harness import ROOT, line_of

SECOND = "_Z6secondPfPKfi"
FIRST_LINE = line_of(SOURCES / "kernels.cu", "// first")


def offsets(cubin, function, opcode):
    listing = cubins.disassemble(cubin).items()
    return [at for (name, at), (sass, _) in listing if name == function and opcode in sass]


def warnings(trace, view):
    return {w["id"]: w["message"] for w in trace.report(view)["warnings"]}


def compile_copy(kp, change=lambda text: text):
    """From sources that the test may change or remove."""
    shutil.copy(SOURCES / "helpers.cuh", kp.folder)
    source = kp.folder / "kernels.cu"
    source.write_text(change((SOURCES / "kernels.cu").read_text()))
    return source, cubins.compile_with_nvrtc(source, kp.folder / "copy.cubin")


def sample_first(kp, cubin, **options):
    """All of the kernel `first`, which is shorter than this."""
    return cubins.sample(kp, cubin, [("first", 16 * n, "wait", 1, 0) for n in range(12)], **options)


@pytest.fixture
def trace(kp):
    cubin = cubins.built(kp, "sm_90")
    one, other = offsets(cubin, "first", "LDG")
    (shuffle,) = offsets(cubin, SECOND, "SHFL")
    samples = [
        ("first", one, "long_scoreboard", 100, 90),
        ("first", other, "long_scoreboard", 100, 80),
        ("first", other, "selected", 400, 0),
        ("first", other, "-", 100, 10),
        (SECOND, shuffle, "short_scoreboard", 300, 20),
    ]
    return cubins.sample(kp, cubin, samples)


def test_lines_sum_their_instructions(trace):
    rows = trace.rows("lines")
    assert [row["share"] for row in rows] == [0.6, 0.3, 0.1]
    assert rows[0]["stalls"] == {"selected": 400, "long_scoreboard": 100, "other": 100}
    assert (rows[0]["samples"], rows[0]["not_issued"], rows[0]["instructions"]) == (600, 90, 1)
    assert rows[0]["file"].endswith("/helpers.cuh") and "square(values[" in rows[0]["source"]
    assert not any(row["estimated"] for row in rows)
    table = list(csv.DictReader(io.StringIO(trace.text("lines", "--format", "csv"))))
    assert [json.loads(row["stalls"]) for row in table] == [row["stalls"] for row in rows]


def test_cudas_headers_are_charged_to_their_caller(trace):
    (row,) = trace.rows("lines", "--kernel", "second")
    assert row["kernel"] == "second(float*, float const*, int)"
    assert row["line"] == line_of(SOURCES / "kernels.cu", "// second")
    assert row["stack"][-1]["file"].endswith("/sm_30_intrinsics.hpp")
    assert "sm_30_intrinsics.hpp" in trace.text("lines", "--full")


def test_the_text_shows_stalls_beside_the_source(trace):
    text = trace.text("lines")
    (hot,) = (line for line in text.splitlines() if "60.0%" in line)
    assert "long_scoreboard 17%" in hot and "square(values[" in hot
    assert "selected" not in text
    assert text.index("70.0%  first") < text.index("30.0%  second") < text.index("__shfl_xor_sync")
    assert "float value = in[count];" in text
    assert "instruction that waits" in text
    assert "1 more line " in trace.text("lines", "--top", "1")


@pytest.mark.parametrize("view", ["lines", "instructions"])
@pytest.mark.parametrize("columns", [70, 100])
def test_the_text_fits(trace, view, columns):
    trace.kp.env["COLUMNS"] = str(columns)
    assert max(map(len, trace.text(view).splitlines())) <= columns


def test_filters(trace):
    assert trace.rows("lines", "--device", "0") == trace.rows("lines")
    assert [row["share"] for row in trace.rows("instructions", "--kernel", "second")] == [1]
    assert trace.rows("lines", "--region", "step") == []


def test_sass_needs_nvdisasm_and_lines_do_not(trace):
    trace.kp.env["PATH"] = str(cubins.nvdisasm().parent)
    lines = trace.text("lines")
    assert "LDG.E" in trace.text("instructions")
    trace.kp.env |= NO_TOOLKIT
    assert trace.text("lines") == lines
    assert [row["sass"] for row in trace.rows("instructions")] == [None] * 3
    assert "nvdisasm" in warnings(trace, "instructions")["no-nvdisasm"]


def test_nvdisasm_runs_once_for_a_cubin_and_may_fail(trace):
    program = trace.kp.folder / "nvdisasm"
    program.write_text("#!/bin/sh\necho ran >>runs\nexit 1\n")
    program.chmod(0o755)
    trace.kp.env["PATH"] = str(trace.kp.folder)
    trace.rows("lines")
    assert "failed" in warnings(trace, "instructions")["no-sass"]
    assert (trace.kp.folder / "runs").read_text() == "ran\n"


@pytest.mark.parametrize("damage", ["cut", "gone"])
def test_a_stored_cubin_may_be_damaged(trace, damage):
    trace.kp.env["PATH"] = str(cubins.nvdisasm().parent)
    lines = trace.rows("lines")
    (stored,) = trace.path.glob("*/*.cubin.zst")
    if damage == "cut":
        os.truncate(stored, 100)
    else:
        stored.unlink()
    message = warnings(trace, "instructions")["no-sass"]
    assert ("damaged" if damage == "cut" else "does not hold") in message
    assert trace.rows("lines") == lines


def test_processes_share_a_cubin_and_their_samples_add_up(kp):
    for process in ("node-1", "node-2"):
        trace = sample_first(kp, cubins.built(kp, "sm_90"), process=process)
    one, other = trace.path.glob("*/*.cubin.zst")
    assert one.samefile(other)
    assert [row["samples"] for row in trace.rows("instructions")] == [2] * 12


def test_a_kernel_without_lines_shows_by_instruction(kp):
    trace = sample_first(kp, cubins.built(kp, "bare"))
    rows = trace.rows("lines")
    assert [row["offset"] for row in rows] == list(range(0, 12 * 16, 16))
    assert {(row["file"], row["line"]) for row in rows} == {(None, None)}
    assert "-lineinfo" in warnings(trace, "lines")["no-line-info"]
    assert "0x0010" in trace.text("lines")


def test_a_damaged_cubin_keeps_its_samples(kp):
    cubin = kp.folder / "cut.cubin"
    cubin.write_bytes(cubins.built(kp, "sm_90").read_bytes()[:2000])
    trace = sample_first(kp, cubin)
    assert len(trace.rows("lines")) == len(trace.rows("instructions")) == 12
    assert "cut or damaged" in warnings(trace, "lines")["cubin-unreadable"]


def test_the_trace_holds_the_source_near_its_samples_and_no_more(kp):
    source, cubin = compile_copy(kp, lambda text: text.replace("// first", "// \x1b[31m"))
    trace = sample_first(kp, cubin)
    source.unlink()
    text = trace.text("lines", "--full")
    assert "norm(in, threadIdx.x); // \\x1b[31m" in text and "\x1b" not in text
    assert "third" not in text


@pytest.mark.parametrize("fate", ["changed", "fifo", "gone"])
def test_source_that_is_not_what_was_compiled_is_left_out(kp, fate):
    source, cubin = compile_copy(kp)
    text = source.read_text()
    source.unlink()
    if fate == "changed":
        source.write_text("\n" + text)
    elif fate == "fifo":
        os.mkfifo(source)
    trace = sample_first(kp, cubin)
    (row,) = (r for r in trace.rows("lines") if (r["file"], r["line"]) == (str(source), FIRST_LINE))
    assert row["source"] is None
    assert ("source-changed" in warnings(trace, "lines")) == (fate == "changed")


@pytest.mark.parametrize("view", ["lines", "instructions"])
def test_a_trace_without_samples_names_the_option(kp, view):
    trace = kp.open(ROOT / "tests" / "fixtures" / "heat-cuda.kpath")
    assert trace.rows(view) == []
    assert "--pc-sampling" in warnings(trace, view)["no-samples"]


def test_list_stalls_explains_each_reason(kp):
    rows = json.loads(kp.run("list", "stalls", "--format", "json").stdout)["rows"]
    assert {"long_scoreboard", "barrier", "wait", "selected"} < {row["name"] for row in rows}
    text = " ".join(kp.run("list", "stalls").stdout.split())
    assert all(f"{row['name']} {row['meaning']} {row['cure']}" in text for row in rows)
