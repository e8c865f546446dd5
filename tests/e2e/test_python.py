"""The Python package: regions in a recorded program, and reports as rows."""

import importlib
import inspect
import json
import os
import shutil
import sys
import warnings

import pytest

import pythons
from harness import FIXTURES, ROOT, line_of, sanitizer_libraries

PROGRAMS = ROOT / "tests/programs/python"
GPT2 = FIXTURES / "gpt2-eager.kpath"


@pytest.fixture
def kernpath(kp, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setenv("PATH", str(kp.executable.parent), prepend=os.pathsep)
    return importlib.import_module("kernpath")


def play(kp, scene, flags=(), python=sys.executable):
    """Records a scene, which must print what it prints unrecorded."""
    env = {"PYTHONPATH": ROOT / "python", "WORK_LIBRARY": kp.built("lib/libstacks_work.so")}
    command = [python, "-B", "-W", "error", PROGRAMS / "regions.py", scene]
    preload = ["env", f"LD_PRELOAD={sanitizer_libraries(kp)}"]
    plain = kp.execute(*preload, *command, env=env)
    assert plain.stderr == "" and list(kp.folder.iterdir()) == []
    trace = kp.record(*preload, *command, flags=["-q", *flags], env=env)
    trace.assert_complete()
    assert trace.stdout == plain.stdout
    return trace


def fills_by_region(trace):
    found = {}
    for row in trace.rows("tree", "--regions"):
        path = "/".join(frame["function"] for frame in row["stack"] if frame["kind"] == "region")
        found[path] = found.get(path, 0) + row["count"]
    return found


def test_regions_nest_as_blocks_and_as_decorators(kp):
    trace = play(kp, "nesting")
    assert trace.stdout == "1 Its own text. (depth)\n'passes through'\n"
    assert fills_by_region(trace) == {
        "outer/descend": 1,
        "outer/descend/descend": 1,
        "outer/failing": 1,
        "descend": 1,
        "": 1,
    }
    assert trace.stderr == ""


def test_any_text_is_a_name(kp):
    assert set(fills_by_region(play(kp, "names"))) == {"größe", "a\\x00b", "\\udcff", '"<b>\n'}


def test_start_and_stop_make_windows(kp):
    assert fills_by_region(play(kp, "windows", ["--capture=api"])) == {"inside": 2}


def test_a_generator_gets_only_its_own_work(kp):
    trace = play(kp, "generators")
    assert trace.stdout == "True 1 1\ncaught\nsent\nended\n"
    assert fills_by_region(trace) == {"produce": 4, "": 1}


@pytest.mark.parametrize("version", ["3.9", "3.11", "3.14"])
def test_coroutines_that_take_turns_get_only_their_own_work(kp, version):
    trace = play(kp, "coroutines", python=pythons.of_version(version).executable)
    assert trace.stdout == "True True\nNone\nsent\n[3, 5, [2, 'more', 2, 'more']]\nTrue\n"
    assert fills_by_region(trace) == {"a": 3, "b": 5, "stream": 6, "": 1}
    assert trace.stderr == ""


def test_blocks_that_take_turns_are_told_of_once_and_leave_nothing_open(kp):
    trace = play(kp, "interleaved")
    assert trace.stderr.count("decorate the function") == 1
    assert fills_by_region(trace)["later"] == 1


def test_a_decorator_without_a_name_is_refused(kernpath):
    with pytest.raises(TypeError, match="takes a name"):
        kernpath.region(print)


def test_an_agent_that_is_gone_is_named_once(kp):
    code = "import kernpath\nkernpath.start()\nwith kernpath.region('a'): print('ran')"
    env = {"PYTHONPATH": ROOT / "python", "KERNPATH_AGENT": kp.folder / "gone.so"}
    result = kp.execute(sys.executable, "-Bc", code, env=env)
    assert (result.stdout, result.stderr.count("gone.so")) == ("ran\n", 1)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_regions_in_pytorch_split_no_compiled_graph(kp, device):
    if kp.is_sanitized:
        pytest.skip("PyTorch may need a newer libstdc++ than the one that the sanitizer preloads")
    python = pythons.find("Python with PyTorch", lambda python: python.torch).executable
    command, env = [python, "-B", PROGRAMS / "in_torch.py", device], {"PYTHONPATH": ROOT / "python"}
    trace = kp.record(*command, flags=["--capture=api"], env=env)
    trace.assert_complete()
    assert trace.stdout == "646\n"
    rows = {"/".join(row["path"]): row for row in trace.rows("regions")}
    paths = ["step", "step/forward", "step/forward/activation", "step/backward", "step/compiled"]
    assert {path: row["count"] for path, row in rows.items()} == dict.fromkeys(paths, 2)
    if device == "cuda":
        assert rows["step/forward/activation"]["kernels"] == rows["step/compiled"]["kernels"] == 4
        assert rows["step/backward"]["kernels"] >= 4
        line = line_of(PROGRAMS / "in_torch.py", "x.sin()")
        for row in trace.rows("tree", "--region=activation"):
            assert [f["line"] for f in row["stack"] if f["kind"] == "python"][-1] == line


def test_the_version_is_the_programs(kp, kernpath):
    assert kp.run("--version").stdout.split() == ["kernpath", kernpath.__version__]


def test_rows_go_straight_into_pandas(kp, kernpath):
    pandas = pytest.importorskip("pandas")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        report = kernpath.open(GPT2).report("kernels")
    expected = kp.open(GPT2).report("kernels")
    assert report == expected["rows"] and report.json == expected
    assert (report.view, report.complete, report.warnings) == ("kernels", True, [])
    assert report.base_time == int(expected["base_time"])

    frame = pandas.DataFrame(report)
    assert list(frame.columns) == list(expected["rows"][0]) and frame["total_ns"].dtype == "int64"
    (process,) = kernpath.open(GPT2).report()
    assert frame["count"].sum() == process["kernels"] > 0

    with pytest.warns(kernpath.TraceWarning, match="no-arguments"):
        calls = kernpath.open(GPT2).report("calls", top=5)
        fourth_start = pandas.DataFrame(calls)["start_ns"][3]
        assert kernpath.open(GPT2).report("calls", to=fourth_start) == calls[:3]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "view, keywords, flags",
    [
        ("kernels", {"kernel": "gemm|-x", "sort": "count"}, "--kernel=gemm|-x --sort=count"),
        ("kernels", {"region": "step", "top": 3}, "--region=step --top=3"),
        ("kernels", {"to": 1}, "--to=1ns"),
        ("kernels", {"from_": "1000s"}, "--from=1000s"),
        ("tree", {"regions": True}, "--regions"),
        ("memory", {"at": "peak"}, "--at=peak"),
    ],
)
def test_keywords_are_the_options_of_report(kp, kernpath, view, keywords, flags):
    trace = kernpath.open(GPT2)
    expected = kp.open(GPT2).report(view, *flags.split())
    assert trace.report(view, **keywords).json == expected != trace.report(view).json


def test_every_option_of_report_has_a_keyword(kp, kernpath):
    options = {o["name"] for o in json.loads(kp.run("report", "--help=json").stdout)["options"]}
    keywords = {name.rstrip("_") for name in inspect.signature(kernpath.Trace.report).parameters}
    assert options - keywords == {"format", "full", "bottom-up", "help"}


def test_a_warning_is_issued_at_the_callers_line(kernpath):
    with pytest.warns(kernpath.TraceWarning, match="gpt2-eager.*no-match") as issued:
        report = kernpath.open(GPT2).report("kernels", kernel="nothing like it")
    assert (report, report.complete, report.warnings[0]["id"]) == ([], True, "no-match")
    assert [(w.category, w.filename) for w in issued] == [(kernpath.TraceWarning, __file__)]


def test_an_incomplete_trace_says_so_and_strict_refuses_it(kp, kernpath, monkeypatch):
    monkeypatch.chdir(kp.folder)
    shutil.copytree(FIXTURES / "stuck.kpath", "-odd name")
    trace = kernpath.open("-odd name")
    monkeypatch.chdir("/")
    with pytest.warns(kernpath.IncompleteTraceWarning, match=r"(?s)name is incomplete:.*\(cut\)"):
        report = trace.report()
    assert len(report) == 1 and not report.complete
    with pytest.raises(kernpath.Error, match="the trace is incomplete"):
        trace.report(strict=True)


def test_several_traces_are_joined(kp, kernpath):
    paths = FIXTURES / "roofline-timed.kpath", FIXTURES / "roofline.kpath"
    expected = kp.open(paths[0]).rows("tree", paths[1])
    assert kernpath.open(*paths).report("tree") == expected != kp.open(paths[0]).rows("tree")


def test_bad_requests_name_their_cause(kp, kernpath, monkeypatch):
    with pytest.raises(FileNotFoundError, match="missing.kpath"):
        kernpath.open(kp.folder / "missing.kpath")
    with pytest.raises(kernpath.Error, match=kp.folder.name):
        kernpath.open(kp.folder).report()
    trace = kernpath.open(GPT2)
    with pytest.raises(kernpath.Error, match="did you mean kernels"):
        trace.report("kernls")
    with pytest.raises(kernpath.Error, match="is no view"):
        trace.report(str(FIXTURES / "jax.kpath"))
    with pytest.raises(kernpath.Error, match="--step is for"):
        trace.report("api", step="step")
    with pytest.raises(kernpath.Error, match="--rank takes a whole number"):
        trace.report(rank=-1)
    with pytest.raises(kernpath.Error, match="device 1"):
        trace.report(device=1)
    with pytest.raises(TypeError, match="nanoseconds"):
        trace.report(to=1.5)
    monkeypatch.setenv("PATH", str(kp.folder))
    with pytest.raises(kernpath.Error, match="put it on the PATH"):
        trace.report()
