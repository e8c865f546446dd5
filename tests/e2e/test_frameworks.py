"""The examples on a real GPU, with torch.profiler as the reference. `-rP` shows the figures.

Kernel times hold only while one process has the GPU. So the GPT-2 runs are made once for all tests
and all pytest-xdist workers: they start and compile side by side, then take turns.
"""

import contextlib
import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections import Counter
from itertools import dropwhile, takewhile

import pytest

from harness import ROOT, TIMEOUT_S, functions, line_of, require_modules

pytestmark = pytest.mark.gpu

EXAMPLES = ROOT / "examples"
GPT2 = EXAMPLES / "python" / "gpt2.py"
GPT2_STEPS = ROOT / "tests" / "programs" / "frameworks" / "gpt2_steps.py"
STEPS = 10
MEASURED = ("--region", "measured")
MODES = {
    "eager": [],
    "eager-124m": ["--size", "124m", "--layers", "2"],
    "compiled": ["--compile", "--layers", "2"],
}
each_mode = pytest.mark.parametrize("mode", MODES)


@contextlib.contextmanager
def locked(path, kind):
    with open(path, "a") as file:
        fcntl.flock(file, kind)
        yield


class Training:
    """A process of gpt2_steps.py. Its files in `folder` are NAME.json, .log and .kpath."""

    def __init__(self, kp, folder, name, flags, recorded):
        self.log = folder / f"{name}.log"
        command = [sys.executable, GPT2_STEPS, f"{name}.json", f"--steps={STEPS}", *flags]
        if recorded:
            command = [kp.executable, "record", "-o", f"{name}.kpath", "--", *command]
        with open(self.log, "w") as log:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=kp.env | {"TORCHINDUCTOR_CACHE_DIR": str(folder / f"{name}.cache")},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                start_new_session=True,
            )

    def wait_for(self, line, deadline):
        output = self.process.stdout
        while select.select([output], [], [], max(0, deadline - time.monotonic()))[0]:
            if output.readline() in (line, b""):
                return
        self.kill()

    def take_turn(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(b"\n")
            self.wait_for(b"finished\n", time.monotonic() + 20)

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def finish(self, deadline):
        try:
            self.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self.kill()
        with open(self.log, "a") as log:
            log.write(f"\nexit status {self.process.wait()}")


def train_all(kp, folder, gpu_lock):
    trainings = [Training(kp, folder, "both", ["--profile"], recorded=True)]
    for mode, flags in MODES.items():
        trainings += [
            Training(kp, folder, mode, flags, recorded=True),
            Training(kp, folder, f"{mode}-reference", [*flags, "--profile"], recorded=False),
        ]
    deadline = time.monotonic() + TIMEOUT_S
    for training in trainings:
        training.wait_for(b"ready\n", deadline)
    with locked(gpu_lock, fcntl.LOCK_EX):
        for training in trainings:
            training.take_turn()
    deadline = time.monotonic() + 30
    for training in trainings:
        training.finish(deadline)


@pytest.fixture
def session_folder(tmp_path_factory):
    """A folder that all workers of this test run share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture
def untimed(session_folder):
    """Keeps a test off the GPU while kernels are being timed."""
    with locked(session_folder / "gpu.lock", fcntl.LOCK_SH):
        yield


@pytest.fixture
def trained(kp, session_folder):
    """A function from a run's name to its trace and what the program said of itself."""
    require_modules("torch")
    folder = session_folder / "gpt2"
    with locked(session_folder / "gpt2.lock", fcntl.LOCK_EX):
        if not folder.exists():
            folder.mkdir()
            train_all(kp, folder, session_folder / "gpu.lock")

    def load(name):
        log = (folder / f"{name}.log").read_text(errors="replace")
        assert log.endswith("exit status 0"), log[-3000:]
        return kp.open(folder / f"{name}.kpath"), json.loads((folder / f"{name}.json").read_text())

    return load


def total_ns(rows):
    return sum(row["total_ns"] for row in rows)


def counts(rows):
    """Executions by name. Demanglers differ in their spaces."""
    result = Counter()
    for row in rows:
        result[row["name"].replace(" ", "")] += row["count"]
    return result


def frames_in(row, source, line=None):
    """The frames of `source` on the path that issued the work, without a graph's capture."""
    issuing = takewhile(lambda frame: frame["kind"] != "graph", row["stack"])
    return [
        frame
        for frame in issuing
        if (frame["file"] or "").endswith(f"/{source.name}") and line in (None, frame["line"])
    ]


def under(rows, source, text):
    """The rows that the one line of `source` with `text` issued."""
    line = line_of(source, text)
    return [row for row in rows if frames_in(row, source, line)]


def describe(rows):
    """The costliest rows in short, for a failure's message."""
    rows = sorted(rows, key=lambda row: -row["total_ns"])[:3]
    return "\n".join(
        f"{row['count']} x {row['name'][:60]}: " + " > ".join(str(f)[:30] for f in functions(row))
        for row in rows
    )


@each_mode
def test_gpt2_trace_is_complete(trained, mode):
    trace, _ = trained(mode)
    trace.assert_complete()


@each_mode
def test_gpt2_kernel_counts_equal_torch_profilers(trained, mode):
    trace, _ = trained(mode)
    ours = counts(trace.rows("kernels", *MEASURED))
    theirs = counts(trained(f"{mode}-reference")[1]["kernels"])
    print(f"{mode}: {sum(ours.values())} kernels of {len(ours)} names in {STEPS} steps;", end=" ")
    print(f"torch.profiler {sum(theirs.values())} of {len(theirs)}")
    assert theirs
    assert {n: (ours[n], theirs[n]) for n in ours | theirs if ours[n] != theirs[n]} == {}


@each_mode
def test_gpt2_kernel_time_is_within_3_percent_of_torch_profilers(trained, mode):
    trace, _ = trained(mode)
    ours = total_ns(trace.rows("kernels", *MEASURED))
    theirs = total_ns(trained(f"{mode}-reference")[1]["kernels"])
    print(f"{mode}: kernels take {ours / 1e6:.3f} ms; torch.profiler {theirs / 1e6:.3f} ms")
    assert theirs > 0
    assert ours == pytest.approx(theirs, rel=0.03)


@each_mode
def test_gpt2_time_lies_under_lines_of_the_script(trained, mode):
    trace, _ = trained(mode)
    # The whole run: work that lost its caller has lost the caller's regions too.
    rows = trace.rows("tree")
    loop = trace.rows("tree", *MEASURED)
    for name, chosen in (("loop", loop), ("run", rows)):
        strays = [row for row in chosen if not any(f["line"] for f in frames_in(row, GPT2))]
        share = 1 - total_ns(strays) / total_ns(chosen)
        print(f"{mode}: {share:.2%} of the {name}'s GPU time is under a line of gpt2.py")
        assert share >= 0.99, describe(strays)


@each_mode
def test_gpt2_backward_pass_lies_under_its_call_and_is_marked_as_inferred(trained, mode):
    trace, _ = trained(mode)
    rows = trace.rows("tree", *MEASURED)
    backward = under(rows, GPT2, "loss.backward()")
    inferred = [row for row in rows if any(f["inferred"] for f in frames_in(row, GPT2))]
    forward = under(rows, GPT2, "loss = self.model(")
    print(f"{mode}: backward is {total_ns(backward) / total_ns(rows):.1%} of the GPU time")
    assert total_ns(backward) > total_ns(forward) > 0
    assert total_ns(under(inferred, GPT2, "loss.backward()")) == total_ns(inferred)
    # The calling thread itself only fills in the first gradient.
    assert total_ns(inferred) > 0.98 * total_ns(backward)
    regions = {tuple(row["path"]): row for row in trace.rows("regions")}
    assert regions["measured", "step", "backward"]["count"] == STEPS
    assert regions["measured", "step", "backward"]["gpu_ns"] > total_ns(forward)


def test_gpt2_backward_kernels_keep_their_autograd_nodes(trained):
    trace, _ = trained("eager")
    backward = under(trace.rows("tree", *MEASURED), GPT2, "loss.backward()")
    nodes = Counter()
    for row in backward:
        for name in {f["function"] for f in row["stack"] if f["kind"] == "operator"}:
            nodes[name] += row["count"]
    print("nodes:", {name: count for name, count in nodes.items() if "Backward" in name})
    assert nodes["GeluBackward0"] == 12 * STEPS, describe(backward)
    assert nodes["AddmmBackward0"] >= 2 * 4 * 12 * STEPS


def test_compiled_gpt2_replays_graphs(trained):
    trace, _ = trained("compiled")
    rows = trace.rows("tree", *MEASURED)
    for call in ("loss = self.model(", "loss.backward()"):
        issued = under(rows, GPT2, call)
        nodes = [row for row in issued if any(f["kind"] == "graph" for f in row["stack"])]
        assert total_ns(nodes) > total_ns(issued) / 2, describe(issued)
        triton = [row for row in nodes if row["name"].startswith("triton_")]
        assert triton and all(row["count"] % STEPS == 0 for row in triton)
        for row in triton:
            capture = dropwhile(lambda frame: frame["kind"] != "graph", row["stack"])
            generated = [f for f in capture if "/compiled.cache/" in (f["file"] or "")]
            assert generated, describe([row])


@each_mode
def test_gpt2_learns_the_same_when_recorded(trained, mode):
    ours, theirs = trained(mode)[1], trained(f"{mode}-reference")[1]
    print(f"{mode}: loss {ours['loss']:.6f}; without kernpath {theirs['loss']:.6f}")
    assert ours["loss"] < 0.99 * ours["first_loss"]
    # Kernels that add atomically round differently from run to run.
    assert ours["loss"] == pytest.approx(theirs["loss"], rel=1e-3)


def test_torch_profiler_inside_a_recorded_program_leaves_it_running(trained):
    trace, result = trained("both")
    reference = trained("eager-reference")[1]
    assert result["loss"] == pytest.approx(reference["loss"], rel=1e-3)
    complete = trace.report("summary")["complete"]
    print(f"complete: {complete}; warnings: {trace.warnings()}")
    if complete:
        assert counts(trace.rows("kernels", *MEASURED)) == counts(reference["kernels"])
    else:
        assert any("profiler" in message for message in trace.warnings().values())


def test_triton_kernel_lies_under_its_line(kp, untimed):
    require_modules("triton")
    script = EXAMPLES / "python" / "triton_softmax.py"
    trace = kp.record(sys.executable, script)
    assert trace.stdout == "25 rounds of softmax: correct\n"
    rows = trace.rows("tree")
    assert counts(under(rows, script, "softmax_rows[")) == {"softmax_rows": 25}, describe(rows)
    assert sum(counts(under(rows, script, "torch.softmax(")).values()) == 25
    trace.assert_complete()


def test_jax_kernels_lie_under_their_lines(kp, untimed):
    require_modules("jax")
    script = EXAMPLES / "python" / "jax_attention.py"
    trace = kp.record(sys.executable, script, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert trace.stdout == "25 rounds of attention on gpu: correct\n"
    rows = trace.rows("tree")
    attend = counts(under(rows, script, "mixed = attend("))
    activate = counts(under(rows, script, "result = activate("))
    print(f"attend: {dict(attend)}; activate: {dict(activate)}")
    assert list(activate.values()) == [25], describe(rows)
    assert len(attend) >= 2 and all(count % 25 == 0 for count in attend.values())
    trace.assert_complete()


def test_cuda_example(kp, untimed):
    program, source = kp.build / "examples" / "heat-cuda", EXAMPLES / "cuda" / "heat.cu"
    if not program.exists():
        pytest.skip("heat-cuda was not built: nvcc is missing")
    trace = kp.record(program)
    assert trace.stdout.endswith("after 1000 steps: correct\n")

    def kernels(rows):
        return {name.split("(")[0]: count for name, count in counts(rows).items()}

    assert kernels(trace.rows("kernels")) == {"diffuse": 1000, "cool_edges": 1000, "sum_squares": 2}
    rows = trace.rows("tree")
    assert kernels(under(rows, source, "diffuse<<<")) == {"diffuse": 200}, describe(rows)
    replayed = under(rows, source, "cudaGraphLaunch(")
    assert kernels(replayed) == {"diffuse": 800, "cool_edges": 800}
    assert all(any("capture_steps" in str(f) for f in functions(row)) for row in replayed)
    assert [(row["nodes"], row["count"]) for row in trace.rows("graphs")] == [(40, 40)]
    copies = {row["direction"]: (row["count"], row["bytes"]) for row in trace.rows("copies")}
    assert copies == {"h2d": (1, 4 * 2048 * 2048), "d2h": (2, 8), "set": (2, 8)}
    regions = {tuple(row["path"]): row["kernels"] for row in trace.rows("regions")}
    assert regions == {("set up",): 0, ("measure",): 2, ("direct",): 400, ("graph",): 1600}
    trace.assert_complete()
