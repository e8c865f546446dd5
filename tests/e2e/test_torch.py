"""record --torch, on the real PyTorch: with work on PoCL, and on a GPU."""

import json
import pickle
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from traceback import FrameSummary, format_list

import pytest

from harness import ROOT, functions, line_of, require_modules
from test_call_paths import PROGRAMS, python_with_torch_device, record, record_code
from test_frameworks import GPT2, total_ns

SCENES = ROOT / "tests/programs/torch/scenes.py"
ON_GPU = ROOT / "tests/programs/torch/on_gpu.py"
# In the form of Inductor's output.
GENERATED = """from witness import issue_work

get_raw_stream = int

def call():
    # Topologically Sorted Source Nodes: [hidden, x_1], Original ATen: [aten.gelu, aten.add]
    stream0 = get_raw_stream(0)
    issue_work(stream0)
    issue_work(stream0)
"""
recordings = {}


def record_scenes(kp):
    python = python_with_torch_device(kp)
    (kp.folder / f"{'c' * 52}.py").write_text(GENERATED)
    shutil.copy(SCENES, kp.folder)
    command = [python.executable, SCENES.name, "./device.so"]
    env = {"WORK_LIBRARY": kp.built("lib/libstacks_work.so"), "PYTHONPATH": PROGRAMS}
    untraced = kp.execute(*command, env=env | {"PYTHONDONTWRITEBYTECODE": 1})
    trace = record(kp, *command, flags=["--torch"])
    return trace, trace.rows("tree", "--full"), untraced.stdout


@pytest.fixture
def scenes(kp):
    """The trace, its tree, and what the program prints when it is not traced."""
    if not recordings:
        recordings["scenes"] = record_scenes(kp)
    return recordings["scenes"]


def outline(row, source=SCENES):
    """Lines of the script, operators and notes."""
    return [
        frame["line"] if frame["kind"] == "python" else frame["function"]
        for frame in row["stack"]
        if (frame["file"] or "").endswith(f"/{source.name}")
        or frame["kind"] == "operator"
        or (frame["function"] or "").startswith("[")
    ]


def outlines(scenes, function):
    return [outline(row) for row in scenes[1] if function in functions(row)]


def holds(paths, *run):
    return any(path[i:][: len(run)] == list(run) for path in paths for i in range(len(path)))


def line(marker, source=SCENES):
    return line_of(source, f"# {marker}")


ADDMM = "aten::addmm([5], [2, 3], [3, 5])"


def test_results_are_unchanged_and_nothing_is_lost(scenes):
    trace, _, untraced = scenes
    assert "AddmmBackward0" in untraced
    assert trace.stdout == untraced
    assert trace.warnings() == {}
    trace.assert_complete()


@pytest.mark.parametrize(
    "scene", ["plain", "on_the_calling_thread", "with_its_own_profiler", "spawned"]
)
def test_backward_work_is_under_its_forward_line(scenes, scene):
    paths = outlines(scenes, scene)
    node = [line("addmm"), ADDMM, "[backward]", "AddmmBackward0"]
    assert holds(paths, *node, "aten::mm([3, 2], [2, 5])")
    # The engine sums the bias's gradient after the node has returned.
    assert holds(paths, *node, "aten::sum([2, 5])")
    assert holds(paths, line("tanh"), "aten::tanh([2, 5])", "[backward]", "TanhBackward0")
    custom = [line_of(SCENES, "Double.apply"), "Double([2, 5])", "[backward]", "DoubleBackward"]
    assert holds(paths, *custom, line("custom backward"), "aten::mul([2, 5], [])")


def test_forward_and_backward_share_their_frames(scenes):
    stacks = [row["stack"] for row in scenes[1] if {"plain", ADDMM} <= set(functions(row))]
    heads = [stack[: [f["function"] for f in stack].index(ADDMM)] for stack in stacks]
    assert len(heads) > 2
    assert all(head == heads[0] for head in heads)


def test_every_node_but_accumulation_has_a_forward_line(scenes):
    for path in map(outline, scenes[1]):
        nodes = [i for i, name in enumerate(path) if "Backward" in str(name)]
        assert all(path[i - 1] == "[backward]" for i in nodes), path


def test_threads_have_their_own_numbers(scenes):
    assert holds(outlines(scenes, "from_two_threads.<locals>.sine"), "[backward]", "SinBackward0")
    assert holds(outlines(scenes, "from_two_threads.<locals>.cosine"), "[backward]", "CosBackward0")


def test_a_checkpoint_s_nodes_are_under_its_recomputation(scenes):
    inner = [line("exp"), "aten::exp([2])", "[backward]", "ExpBackward0"]
    assert holds(outlines(scenes, "checkpointed"), "CheckpointFunctionBackward", *inner)


def test_shapes(scenes):
    assert {path[2] for path in outlines(scenes, "shapes")} == {
        *(f"aten::neg([{length}])" for length in range(1, 17)),
        "aten::neg(other shapes)",
        "aten::abs([1, 2, 1, 2, 1, 3])",
        "aten::sign([])",
        "aten::clamp([2], [1])",
    }


def test_an_operator_that_throws_is_closed(scenes):
    assert [line("after the failure")] in [path[1:] for path in outlines(scenes, "failing")]


def test_a_range_is_a_region_that_holds_its_backward_work(scenes):
    rows = scenes[0].rows("tree", "--region", "learn")
    assert holds(map(outline, rows), "[backward]", "AddmmBackward0")
    assert not [row for row in rows if "on_the_calling_thread" in functions(row)]


def test_generated_code_names_its_sources(scenes):
    notes = sorted(path[2:] for path in outlines(scenes, "compiled"))
    assert notes == [[], ["[compiled from hidden, x_1]"]]


MODEL = "def forward(x):\n    return block(x)\n\ndef block(x):\n    x = norm(x)\n    return up(x)\n"
WITH_HANDLES = """from witness import issue_work

def call():
    # Topologically Sorted Source Nodes: [linear], Original ATen: [aten.mm]
    # [Provenance debug handles] extern_kernels.mm:1
    issue_work(0)
    # Topologically Sorted Source Nodes: [x, linear], Original ATen: [aten.add]
    # [Provenance debug handles] triton_poi_fused_0:2
    issue_work(0)
"""


def write_cache(folder, model):
    def traceback(*places):
        frames = [FrameSummary(str(model), line, function) for line, function in places]
        return "".join(format_list(frames))

    norm, up = (traceback((2, "forward"), (line, "block")) for line in (5, 6))
    tracebacks = {"extern_kernels.mm:1": [up], "triton_poi_fused_0:2": [norm, up, norm]}
    for name, members in (("b" * 52, {}), ("c" * 52, tracebacks)):
        entry = folder / "fxgraph" / name[:2] / name / "entry"
        entry.parent.mkdir(parents=True)
        graph = {"cache_key": name, "inductor_provenance_stack_traces_str": json.dumps(members)}
        entry.write_bytes(pickle.dumps(graph | {"more": 1}))
    (folder / "cc").mkdir()
    (folder / "cc" / f"{'c' * 52}.py").write_text(WITH_HANDLES)


@pytest.mark.parametrize(
    "edit, expected",
    [
        ("", [[2, 6], [2, "[fused from model.py:5, model.py:6]"]]),
        ("# moved\n", [["[compiled from linear]"], ["[compiled from x, linear]"]]),
    ],
    ids=["current", "stale"],
)
def test_provenance_gives_the_models_lines(kp, edit, expected):
    model, cache = kp.folder / "model.py", kp.folder / "cache [1]"
    model.write_text(MODEL)
    write_cache(cache, model)
    model.write_text(edit + MODEL)
    code = f"import sys\nsys.path.append({str(cache / 'cc')!r})\n__import__('c' * 52).call()"
    found = [outline(row, model) for row in record_code(kp, code, flags=["--torch"]).rows("tree")]
    assert sorted(found, key=str) == sorted(expected, key=str)


def test_a_process_without_pytorch_gets_one_warning(kp):
    trace = record_code(kp, "issue_work(0)", flags=["--torch"])
    assert list(trace.warnings()) == ["torch-missing"]
    trace.assert_complete()


def test_an_unknown_pytorch_that_is_loaded_late_gets_one_warning(kp):
    code = "issue_work(0)\nimport torch.autograd.graph\nissue_work(0)\nissue_work(0)"
    trace = record_code(kp, code, flags=["--torch"], torch_double=True)
    assert list(trace.warnings()) == ["torch-version"]
    assert len(trace.rows("tree")) == 3


def test_it_takes_merged_frames(kp):
    trace = record_code(kp, "issue_work(0)", flags=["--torch", "--stacks=merged"])
    assert list(trace.warnings()) == ["torch-missing"]


@pytest.mark.parametrize("flag", ["--stacks=python", "--stacks=none", "--stacks-of=failures"])
def test_it_needs_native_frames(kp, flag):
    assert "--torch needs" in kp.run("record", "--torch", flag, "true", status=125).stderr


def train(kp, mode):
    """Checks that the losses are those of an untraced run, and returns the outlines."""
    require_modules("torch")
    env = {"TORCHINDUCTOR_CACHE_DIR": kp.folder / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 1}
    with ThreadPoolExecutor() as pool:
        untraced = pool.submit(kp.execute, sys.executable, ON_GPU, mode, env=env)
        trace = kp.record(sys.executable, ON_GPU, mode, flags=["--torch"], env=env)
    assert trace.stdout == untraced.result().stdout
    trace.assert_complete()
    return trace.rows("tree", "--full")


@pytest.mark.gpu
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_backward_kernels_on_a_gpu(kp, mode):
    rows = train(kp, mode)
    if mode == "graph":
        rows = [row for row in rows if any(frame["kind"] == "graph" for frame in row["stack"])]
    gelu = [line("gelu", ON_GPU), "aten::gelu([16, 64])", "[backward]", "GeluBackward0"]
    assert sum(row["count"] for row in rows if holds([outline(row, ON_GPU)], *gelu)) == 5


@pytest.mark.gpu
def test_compiled_kernels_name_their_sources(kp):
    rows = [row for row in train(kp, "compiled") if row["name"].startswith("triton_")]
    replayed = [row for row in rows if any(frame["kind"] == "graph" for frame in row["stack"])]
    assert {"[backward]" in functions(row) for row in replayed} == {False, True}
    for row in replayed:
        assert any("activation" in str(name) for name in outline(row, ON_GPU)), row["name"]


@pytest.mark.gpu
def test_compiled_kernels_lie_under_the_models_lines(kp):
    require_modules("torch")
    env = {"TORCHINDUCTOR_CACHE_DIR": kp.folder / "cache", "TORCHINDUCTOR_COMPILE_THREADS": 1}
    env["INDUCTOR_PROVENANCE"] = 1
    rows = kp.record(sys.executable, ON_GPU, "compiled", flags=["--torch"], env=env).rows("tree")
    ends = {outline(row, ON_GPU)[-1] for row in rows if row["name"].startswith("triton_")}
    gelu = line("gelu", ON_GPU)
    assert ends and all(end == gelu or f"on_gpu.py:{gelu}" in str(end) for end in ends), ends
    products = [outline(row, ON_GPU) for row in rows if "aten::mm" in str(functions(row))]
    linear = [path for path in products if line("linear", ON_GPU) in path[2:]]
    assert {"[backward]" in path for path in linear} == {False, True}, products


@pytest.mark.gpu
@pytest.mark.parametrize("size", ["tiny", "124m"])
def test_nine_tenths_of_gpt2_s_backward_time_has_a_forward_line(kp, size):
    require_modules("torch")
    flags = ["--size", size, "--layers=2", "--steps=3"]
    trace = kp.record(sys.executable, GPT2, *flags, flags=["--torch"])
    trace.assert_complete()
    rows = trace.rows("tree", "--region", "backward")
    placed = [row for row in rows if {"GPT2.forward", "[backward]"} <= set(functions(row))]
    print(f"{size}: {total_ns(placed) / total_ns(rows):.2%} of backward has a forward line")
    assert total_ns(placed) >= 0.9 * total_ns(rows)
