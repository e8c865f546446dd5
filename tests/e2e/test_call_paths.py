"""Call paths of Python programs, against what sys._getframe() saw at the same calls."""

import json
import sys
from collections import Counter
from pathlib import Path

import pytest

import pythons
from harness import ROOT, functions, line_of, sanitizer_libraries

PROGRAMS = ROOT / "tests/programs/stacks"
BACKWARD_CASES = [
    "plain",
    "nested",
    "on_the_calling_thread",
    "while_the_caller_runs_a_hook",
    "two_callers",
    "beside_busy_threads",
]


def record(kp, *command, flags=(), torch_double=False, **env):
    env["WORK_LIBRARY"] = kp.built("lib/libstacks_work.so")
    env["PYTHONPATH"] = str(PROGRAMS)
    env["PYTHONDONTWRITEBYTECODE"] = 1
    if torch_double:
        env["TORCH_DOUBLE"] = kp.built("lib/torch-double/libtorch_cpu.so")
        env["PYTHONPATH"] += f":{ROOT / 'tests/doubles/torch'}"
    preload = f"LD_PRELOAD={sanitizer_libraries(kp)}"
    return kp.record("env", preload, *command, flags=flags, env=env)


def record_code(kp, code, python=sys.executable, **options):
    return record(kp, python, "-c", f"from witness import *\n{code}", **options)


def rows(trace):
    return trace.rows("tree", "--full")


def names(row):
    """The functions that tests can know: Python's, ours and placeholders, but not ctypes'."""
    return [
        frame["function"]
        for frame in row["stack"]
        if not frame["module"] or frame["module"].endswith(("libstacks_work.so", "stacks_embed"))
    ]


def assert_python_frames_are_right(trace):
    expected = Counter(tuple(map(tuple, stack)) for stack in json.loads(trace.stdout))
    found = Counter()
    for row in rows(trace):
        frames = (f for f in row["stack"] if not f["module"])
        found[tuple((f["function"], f["file"], f["line"]) for f in frames)] += row["count"]
    assert expected
    assert (found - expected, expected - found) == ({}, {})


@pytest.mark.parametrize("version", pythons.SUPPORTED)
def test_every_kind_of_frame(kp, version):
    trace = record(kp, pythons.of_version(version).executable, PROGRAMS / "frames.py")
    assert_python_frames_are_right(trace)
    trace.assert_complete()

    for row in rows(trace):
        assert row["stack"][0]["kind"] == "python"
        assert functions(row)[-2:] == ["issue_work", "fill"]
        modules = [Path(frame["module"]).name for frame in row["stack"] if frame["module"]]
        assert not [m for m in modules if m.startswith(("python", "libpython", "libkernpath"))]
    through_c = ["call_back", "call_back", "<lambda>", "call_back", "call_back", "plain"]
    assert ["<module>", *through_c, "issue_work", "fill"] in map(names, rows(trace))


def test_native_frames_have_lines(kp):
    (row,) = rows(record_code(kp, "issue_work(0)"))
    source = PROGRAMS / "work.c"
    assert [(Path(frame["file"]).name, frame["line"]) for frame in row["stack"][-2:]] == [
        ("work.c", line_of(source, "check(fill(")),
        ("work.c", line_of(source, "clEnqueueFillBuffer")),
    ]


@pytest.mark.parametrize(
    "flags, kinds",
    [
        ("--stacks=python", {"python"}),
        ("--stacks=native", {"native"}),
        ("--stacks=none", set()),
        ("--stacks=auto", {"python", "native"}),
        ("--light", {"python"}),
        ("--light --stacks=merged", {"python", "native"}),
    ],
)
def test_modes(kp, flags, kinds):
    (row,) = rows(record_code(kp, "issue_work(0)", flags=flags.split()))
    assert {frame["kind"] for frame in row["stack"] or []} == kinds


@pytest.mark.parametrize("version", ["3.10", "3.11"])
def test_a_stack_that_is_too_deep_says_so(kp, version):
    code = "def down(n): down(n - 1) if n else issue_work(0)\ndown(600)"
    (row,) = rows(record_code(kp, code, pythons.of_version(version).executable))
    assert names(row)[0] == "[truncated]"
    assert names(row).count("down") == 512
    assert names(row)[-3:] == ["down", "issue_work", "fill"]


def test_an_unknown_version_gets_native_frames_and_one_warning(kp):
    python = pythons.of_version("3.8").executable
    trace = record_code(kp, "issue_work(0); call_back(lambda: issue_work(0))", python)
    (warning,) = trace.report("summary")["warnings"]
    assert warning["id"] == "python-version" and "Python 3.8" in warning["message"]
    assert {frame["kind"] for row in rows(trace) for frame in row["stack"]} == {"native"}


def test_an_interpreter_that_is_loaded_late_and_ended_early(kp):
    def is_shared(python):
        return ".so" in python.library and Path(python.library).exists()

    python = pythons.find("libpython", lambda p: p.version in pythons.SUPPORTED and is_shared(p))
    code = "import witness; witness.issue_work(0)"
    trace = record(kp, kp.built("bin/stacks_embed"), python.library, code)
    assert sorted(map(names, rows(trace))) == [
        ["main", "<module>", "issue_work", "fill"],
        *[["main", "issue_work", "fill"]] * 3,
    ]


@pytest.mark.parametrize("version", pythons.SUPPORTED)
def test_work_while_the_interpreter_ends(kp, version):
    code = """
class Last:
    def __del__(self, issue_work=issue_work):
        issue_work(0)
issue_work(0)
last = Last()
"""
    trace = record_code(kp, code, pythons.of_version(version).executable)
    assert sum(row["count"] for row in rows(trace)) == 2


def record_backward(kp, case, python=sys.executable, **options):
    return record(kp, python, PROGRAMS / "backward.py", case, torch_double=True, **options)


@pytest.mark.parametrize("mode", ["auto", "python"])
@pytest.mark.parametrize("case", BACKWARD_CASES)
def test_backward_work_is_under_its_caller(kp, case, mode):
    assert_python_frames_are_right(record_backward(kp, case, flags=[f"--stacks={mode}"]))


@pytest.mark.parametrize("version", pythons.SUPPORTED)
def test_only_the_callers_frames_are_inferred(kp, version):
    trace = record_backward(kp, "nested", pythons.of_version(version).executable)
    assert_python_frames_are_right(trace)
    for row in rows(trace):
        inferred = [frame["function"] for frame in row["stack"] if frame["inferred"]]
        assert inferred == functions(row)[:3] == ["<module>", "nested", "_engine_run_backward"]


@pytest.mark.parametrize("version", ["3.9", "3.11"])
def test_backward_work_is_in_its_callers_regions(kp, version):
    library = kp.built("lib/libstacks_region.so", "the NVTX headers are missing")
    code = f"""
from torch.autograd.graph import _engine_run_backward as backward
ctypes.CDLL({str(library)!r}).in_region(Callback(lambda: backward(0, issue_work)))
backward(0, issue_work)
"""
    trace = record_code(kp, code, pythons.of_version(version).executable, torch_double=True)
    assert sum(row["count"] for row in rows(trace)) == 2
    (row,) = trace.rows("tree", "--full", "--region", "step")
    assert row["count"] == 1 and "<lambda>" in functions(row)


def python_with_torch_device(kp):
    """Builds device.so in the test's folder."""
    if kp.is_sanitized:
        pytest.skip("PyTorch may need a newer libstdc++ than the one that the sanitizer preloads")
    python = pythons.find("Python with PyTorch", lambda python: python.torch)
    # A wheel has its headers in the package, and conda in the environment.
    roots = [python.torch, Path(python.headers).parents[1]]
    options = [option for root in roots for option in (f"-I{root}/include", f"-L{root}/lib")]
    source = PROGRAMS / "torch_device.cpp"
    options += ["-std=c++17", "-shared", "-fPIC", "-lc10"]
    kp.execute("c++", "-o", "device.so", source, *options)
    return python


def test_real_pytorch(kp):
    python = python_with_torch_device(kp)
    script = PROGRAMS / "real_torch.py"
    found = set()
    for row in rows(record(kp, python.executable, script, "./device.so")):
        root = row["stack"][0]
        assert root["function"] == "<module>"
        operators = [frame["function"] for frame in row["stack"] if frame["kind"] == "operator"]
        found.add((root["line"], root["inferred"], *operators[:2]))
    for line in (line_of(script, "# plain"), line_of(script, "# nested")):
        assert (line, False, "aten::addmm") in {path[:3] for path in found}
        assert (line, True, "AddmmBackward0", "aten::mm") in found
