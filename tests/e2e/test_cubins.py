"""Every instruction's lines and SASS, against nvdisasm and CUPTI."""

from pathlib import Path

import pytest

import cubins
from cubins import SOURCES, chain
from harness import line_of


def make(kp, name):
    if name == "nvrtc":
        return cubins.compile_with_nvrtc(SOURCES / "kernels.cu", kp.folder / "nvrtc.cubin")
    return cubins.compile_with_triton(kp) if name == "triton" else cubins.built(kp, name)


@pytest.mark.parametrize("name", ["sm_80", "sm_90", "sm_100", "debug", "nvrtc", "triton"])
def test_every_instruction_is_as_nvidias_tools_say(kp, name):
    cubin = make(kp, name)
    expected = cubins.disassemble(cubin)
    rows = cubins.sample_each(kp, cubin, expected)
    for place, (sass, lines) in expected.items():
        found = chain(rows[place])
        assert (rows[place]["sass"], [..., found[-1]] if ... in lines else found) == (sass, lines)

    innermost = {place: chain(row)[-1] for place, row in rows.items() if row["stack"]}
    assert len(set(innermost.values())) >= 4
    names = {place: (Path(file).name, line) for place, (file, line) in innermost.items()}
    assert cubins.cupti_lines(cubin, names) == names


def test_inlined_frames_have_their_functions(kp):
    cubin = cubins.built(kp, "sm_90")
    rows = cubins.sample_each(kp, cubin, cubins.disassemble(cubin))
    stacks = {tuple((f["function"], f["inlined"]) for f in row["stack"]) for row in rows.values()}
    for kernel in ("first", "second", "third<3>"):
        assert ((kernel, False), ("norm", True), ("square", True)) in stacks


def test_device_functions_have_their_own_names_and_lines(kp):
    """nvdisasm is no judge here: it takes ptxas's miscounted rows at their word."""
    cubin = cubins.built(kp, "callees")
    rows = cubins.sample_each(kp, cubin, cubins.disassemble(cubin)).values()
    source = (SOURCES / "callees.cu").read_text().splitlines()
    squares = [line_of(SOURCES / "helpers.cuh", f"square(values[i{end}])") for end in ("", " + 1")]
    callers = set()
    for outer, *inlined in (row["stack"] for row in rows if len(row["stack"]) > 1):
        assert "calls norm" in source[outer["line"] - 1]
        assert [frame["function"] for frame in inlined] in (["norm"], ["norm", "square"])
        assert inlined[0]["line"] in squares
        callers.add(outer["function"])
    assert callers == {"at_once", "later", "in_loop", "caller"}
    # The slow path of the division is the compiler's own code.
    assert not max(rows, key=lambda row: row["offset"])["stack"]


def test_a_triton_kernel_has_its_python_lines(kp):
    cubin = cubins.compile_with_triton(kp)
    loads = [place for place, (sass, _) in cubins.disassemble(cubin).items() if "LDG" in sass]
    (row,) = cubins.sample(kp, cubin, [(*place, "wait", 1, 0) for place in loads]).rows("lines")
    assert row["line"] == line_of(SOURCES / "compile_triton.py", "# loads")
    assert "tl.load(places)" in row["source"]


def test_tritons_library_is_charged_to_its_callers(kp):
    """The cubin has no callers: they come from the cache that compiled it."""
    cubin = cubins.compile_with_triton(kp)
    kp.env["TRITON_CACHE_DIR"] = str(kp.folder / "cache")
    rows = cubins.sample_each(kp, cubin, cubins.disassemble(cubin)).values()
    script = SOURCES / "compile_triton.py"
    assert {row["file"] for row in rows} == {str(script)}
    shuffles = [row for row in rows if "SHFL" in row["sass"]]
    assert all(row["stack"][-1]["file"].endswith("/standard.py") for row in shuffles)
    first, second = (line_of(script, f"# {which} sum") for which in ("first", "second"))
    assert sorted(row["line"] for row in shuffles) == [first] * 7 + [second] * 7
