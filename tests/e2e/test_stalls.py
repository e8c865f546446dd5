"""Planted bottlenecks and JIT-compiled kernels, on a GPU and in traces recorded on one."""

import csv
import fcntl
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from cubins import NO_TOOLKIT, SOURCES, nvdisasm
from harness import FIXTURES, ROOT, line_of, require_modules

EXAMPLES = ROOT / "examples"
PLANTED = {
    "chase_pointers": "long_scoreboard",
    "conflict_in_banks": "short_scoreboard",
    "wait_at_barrier": "barrier",
    "chain_math": "wait",
}
RECORDED = ["stalls", "stalls-region", "stalls-serial", "stalls-light"]


@pytest.fixture
def sampler(kp):
    """A GPU serves one sampler at a time, so tests that run in parallel take turns."""
    with open(Path(tempfile.gettempdir()) / "kernpath-sampler.lock", "a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield kp


def fixture(kp, name):
    return kp.open(FIXTURES / f"{name}.kpath")


def assert_planted_lines_lead(trace):
    for kernel, reason in PLANTED.items():
        top = trace.rows("lines", "--kernel", kernel)[0]
        assert top["file"].endswith("/stalls.cu")
        assert top["line"] == line_of(EXAMPLES / "cuda" / "stalls.cu", f"// slow: {reason}")
        assert next(iter(top["stalls"])) == reason
        assert top["share"] > 0.6


def assert_triton_shows_python(trace):
    rows = trace.rows("lines", "--kernel", "softmax_rows")
    own = [row for row in rows if row["file"].endswith("/triton_softmax.py")]
    assert sum(row["share"] for row in own) > 0.99
    # It is the first to need the row that was loaded.
    assert "tl.max(row" in rows[0]["source"] and next(iter(rows[0]["stalls"])) == "long_scoreboard"


def read_ncu(text):
    """{kernel: {offset: {reason: samples}}} from the source page."""
    kernels = defaultdict(dict)
    for fields in csv.reader(text.splitlines()):
        if fields[:1] == ["Kernel Name"]:
            kernel, start = fields[1].split("(")[0], None
        elif fields[:1] == ["Address"]:
            titles = fields
        elif fields and fields[0].startswith("0x"):
            address = int(fields[0], 16)
            start = start or address
            kernels[kernel][address - start] = {
                title.removeprefix("stall_"): int(value)
                for title, value in zip(titles, fields)
                if title.startswith("stall_") and "Not Issued" not in title
            }
    return kernels


@pytest.mark.gpu
def test_planted_bottlenecks_lead_as_they_do_in_ncu(sampler):
    program = sampler.built("../examples/stalls-cuda")
    trace = sampler.record(program, flags=["--pc-sampling"])
    trace.assert_complete()
    assert_planted_lines_lead(trace)

    if not shutil.which("ncu"):
        pytest.skip("ncu is not installed")
    flags = "--clock-control none --cache-control none --launch-count 4 --section SourceCounters"
    page = "--page source --print-source sass --csv"
    theirs = read_ncu(sampler.execute("ncu", *flags.split(), *page.split(), program).stdout)
    names = {"long_scoreboard": "long_sb", "short_scoreboard": "short_sb"}
    for kernel, reason in PLANTED.items():
        ours = trace.rows("lines", "--kernel", kernel)[0]
        instructions = trace.rows("instructions", "--kernel", kernel)
        on_line = Counter()
        for offset in (row["offset"] for row in instructions if row["line"] == ours["line"]):
            on_line.update(theirs[kernel][offset])
        total = sum(sum(stalls.values()) for stalls in theirs[kernel].values())
        ((their_reason, samples),) = on_line.most_common(1)
        share = ours["share"] * ours["stalls"][reason] / ours["samples"]
        print(f"{kernel}: {reason} has {share:.1%}, and {samples / total:.1%} in ncu")
        assert their_reason == names.get(reason, reason)
        assert share == pytest.approx(samples / total, abs=0.1)


@pytest.mark.gpu
def test_a_triton_kernel_under_pytorch_shows_its_python_lines(sampler):
    require_modules("torch", "triton")
    script = EXAMPLES / "python" / "triton_softmax.py"
    sampler.env["TRITON_CACHE_DIR"] = str(sampler.folder / "cache")
    assert_triton_shows_python(sampler.record(sys.executable, script, flags=["--pc-sampling=12"]))


@pytest.mark.gpu
def test_kernels_of_nvrtc_and_inductor_show_their_lines(sampler):
    require_modules("torch", "cupy")
    cache = {"TORCHINDUCTOR_CACHE_DIR": sampler.folder, "TORCHINDUCTOR_COMPILE_THREADS": 1}
    script = SOURCES / "jit_kernels.py"
    trace = sampler.record(sys.executable, script, flags=["--pc-sampling"], env=cache)
    top = trace.rows("lines", "--kernel", "^spin")[0]
    assert top["line"] == line_of(SOURCES / "spin.cu", "// slow")
    top = trace.rows("lines", "--kernel", "^triton_")[0]
    assert top["file"].endswith(".py") and "tmp" in top["source"]


@pytest.mark.parametrize("name", RECORDED)
def test_recorded_bottlenecks_lead_in_every_mode(kp, name):
    assert_planted_lines_lead(fixture(kp, name))


def test_the_recorded_triton_kernel_shows_its_python_lines(kp):
    assert_triton_shows_python(fixture(kp, "triton-sampled"))


@pytest.mark.parametrize("name", [*RECORDED, "triton-sampled"])
def test_the_report_is_as_it_was_beside_the_gpu(kp, name):
    kp.env |= NO_TOOLKIT | {"LC_ALL": "C", "COLUMNS": "100"}
    assert fixture(kp, name).text("lines") == (FIXTURES / f"{name}.lines.txt").read_text()


@pytest.mark.parametrize("name", [*RECORDED, "triton-sampled"])
def test_the_views_have_the_same_samples(kp, name):
    kp.env |= NO_TOOLKIT
    trace = fixture(kp, name)
    views = ("lines", "instructions", "kernels")
    (total,) = {sum(row["samples"] or 0 for row in trace.rows(view)) for view in views}
    assert total > 1000
    for row in trace.rows("lines"):
        assert row["not_issued"] <= row["samples"] == sum(row["stalls"].values())


def test_stalls_are_at_the_instructions_that_wait(kp):
    kp.env["PATH"] = str(nvdisasm().parent)
    trace = fixture(kp, "stalls")
    assert trace.rows("instructions", "--kernel", "chain_math")[0]["sass"].startswith("FFMA")
    assert trace.rows("instructions", "--kernel", "chase")[0]["sass"].startswith("IMAD.WIDE")


@pytest.mark.parametrize("name", RECORDED)
def test_a_region_keeps_its_own_kernels(kp, name):
    rows = fixture(kp, name).rows("lines", "--region", "compute")
    assert {row["kernel"].split("(")[0] for row in rows} == {"wait_at_barrier", "chain_math"}
    assert not any(row["estimated"] for row in rows)


def test_a_window_gives_an_estimate(kp):
    trace = fixture(kp, "stalls")
    whole = trace.rows("lines", "--kernel", "chain_math")[0]
    (process,) = trace.rows("summary")
    window = ("--kernel", "chain_math", "--to", f"{process['wall_ns'] * 9 // 10}ns")
    part = trace.rows("lines", *window)[0]
    (kernel,) = trace.rows("kernels", *window)
    assert part["estimated"] and "~" in trace.text("lines", *window)
    assert part["samples"] == pytest.approx(whole["samples"] * kernel["count"] / 4, rel=0.02)
