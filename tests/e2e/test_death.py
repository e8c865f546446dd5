"""Programs that hang or die: what their traces keep, and what `report inflight` makes of them."""

import importlib.util
import json
import os
import signal
import sys
from dataclasses import dataclass

import pytest

from cuda_harness import MS, Cuda, counts, summary
from harness import ROOT, line_of
from level_zero import LevelZero
from running import eventually, running

PROGRAMS = ROOT / "tests" / "programs"
CUDA_HANGS = PROGRAMS / "cuda" / "hangs.c"
# A release of CUPTI whose held buffers no GPU test has read.
UNTRIED_CUPTI = {"CUDA_DOUBLE_CUPTI": "139900"}
ON_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def is_at(row, source, marker):
    line = line_of(source, f"line: {marker}")
    return any(f["line"] == line and f["file"].endswith(source.name) for f in row["stack"])


def long_ms(cuda):
    return 3_600_000 if cuda.is_double else 50_000


def blocked(report):
    return [thread for thread in report["threads"] if thread["call"]]


def settled(trace, row_count):
    """The live report, once it knows all that the program has done."""

    def is_settled(report):
        states = [row["state"] for row in report["rows"]]
        return blocked(report) and states == ["unfinished"] * row_count

    return eventually(lambda: trace.report("inflight"), is_settled)


def stopped_at(trace, name):
    return eventually(lambda: settled(trace, 1), lambda report: report["rows"][0]["name"] == name)


@dataclass
class Hang:
    """A program that has finished `kernels`, and waits for one with four operations behind it."""

    command: list
    source: os.PathLike
    names: list
    wait: str
    kernels: int = 150

    def assert_diagnosed(self, trace):
        report = trace.report("inflight")
        rows = report["rows"]
        assert [row["name"] for row in rows] == self.names
        assert [(row["position"], row["behind"]) for row in rows] == list(
            zip(range(1, 6), range(4, -1, -1))
        )
        assert sorted(rows, key=lambda row: row["issued_ns"]) == rows
        assert is_at(rows[0], self.source, "stuck") and is_at(rows[1], self.source, "queued")
        (thread,) = blocked(report)
        assert thread["call"] == self.wait and is_at(thread, self.source, "waits")
        process = summary(trace)
        assert (process["kernels"], process["untimed"]) == (self.kernels, 0)
        assert process["launches"] == self.kernels + 4


@pytest.fixture(params=["double", "opencl", "level-zero", ON_GPU])
def hang(request, kp):
    if request.param == "opencl":
        names = ["twice", *["increment"] * 3, "clEnqueueReadBuffer"]
        source = PROGRAMS / "opencl" / "hang.c"
        return Hang([kp.built("bin/opencl_hang")], source, names, "clFinish")
    if request.param == "level-zero":
        names = ["forever", *["queued"] * 3, "copy d2d"]
        source = PROGRAMS / "level_zero" / "hangs.c"
        return Hang([LevelZero(kp, False).scenes, "hang"], source, names, "zeEventHostSynchronize")
    cuda = Cuda(kp, request.param == "double")
    command = [cuda.scenes, "hang", long_ms(cuda)]
    names = ["spin", *["other"] * 3, "copy d2d"]
    return Hang(command, CUDA_HANGS, names, "cuStreamSynchronize", 153)


def test_a_hang_is_diagnosed_while_it_lasts_and_after_a_kill(kp, hang):
    with running(kp, *hang.command) as run:
        settled(run.trace, 5)
        hang.assert_diagnosed(run.trace)
        assert "report inflight" in run.trace.warnings()["running"]
        os.kill(run.pid, signal.SIGKILL)
        status, _, stderr = run.finish()
    assert status == 128 + signal.SIGKILL
    assert "next: kernpath report inflight" in stderr
    assert summary(run.trace)["state"] == "cut"
    hang.assert_diagnosed(run.trace)
    stuck = f"{hang.source.name}:{line_of(hang.source, 'line: stuck')}"
    assert stuck in run.trace.text("inflight")


def test_a_hang_is_diagnosed_after_its_collector_was_killed_too(kp, hang):
    with running(kp, *hang.command) as run:
        settled(run.trace, 5)
        os.kill(run.collector(), signal.SIGKILL)
        os.killpg(run.wrapper.pid, signal.SIGKILL)
        assert run.final_state() == "abandoned"
    hang.assert_diagnosed(run.trace)


@pytest.mark.parametrize("way", ["SIGSEGV", "SIGABRT", "SIGTERM", "group"])
def test_each_death_keeps_every_call(double, way):
    with running(double.kp, "prlimit", "--core=0", double.scenes, "hang", long_ms(double)) as run:
        if way == "group":
            os.killpg(run.wrapper.pid, signal.SIGKILL)
        else:
            os.kill(run.pid, signal.Signals[way])
        assert run.final_state() == "cut"
    assert summary(run.trace)["launches"] == 157
    assert any(is_at(row, CUDA_HANGS, "stuck") for row in run.trace.rows("inflight"))


def test_work_that_was_read_early_is_stored_once(cuda):
    with running(cuda.kp, cuda.scenes, "hang", 1500) as run:
        assert run.finish()[0] == 0
    run.trace.assert_complete()
    assert counts(run.trace) == {"empty": 151, "other": 4, "spin": 2}
    assert counts(run.trace, "tree")["copy d2d"] == 1
    report = run.trace.report("inflight")
    assert (report["rows"], report["threads"]) == ([], [])


def test_a_graph_that_stops_halfway_names_its_node(cuda):
    with running(cuda.kp, cuda.scenes, "hang-in-graph", long_ms(cuda)) as run:
        live = stopped_at(run.trace, "spin")
        os.kill(run.pid, signal.SIGKILL)
        run.finish()
    for (row,) in (live["rows"], run.trace.rows("inflight")):
        assert (row["name"], row["call"]) == ("spin", "cuGraphLaunch")
        assert is_at(row, CUDA_HANGS, "replayed") and is_at(row, CUDA_HANGS, "node")
    assert counts(run.trace)["empty"] == 6


def test_a_graph_that_was_slow_leaves_nothing_in_flight(cuda):
    with running(cuda.kp, cuda.scenes, "hang-in-graph", 1200) as run:
        assert run.finish()[0] == 0
    run.trace.assert_complete()
    assert counts(run.trace) == {"empty": 6, "other": 6, "spin": 2}


def test_a_command_list_that_stops_halfway_names_its_command(kp):
    with running(kp, LevelZero(kp, False).scenes, "hang_in_list") as run:
        live = stopped_at(run.trace, "forever")
    assert is_at(live["rows"][0], PROGRAMS / "level_zero" / "hangs.c", "appended")
    assert counts(run.trace) == {"step": 5}


def test_work_that_cupti_hides_behind_another_stream_is_unknown(cuda):
    with running(cuda.kp, cuda.scenes, "hang-beside-work", long_ms(cuda)) as run:
        eventually(run.trace.warnings, lambda warnings: "CUPTI holds" in str(warnings))
        live = eventually(lambda: run.trace.rows("inflight"), lambda rows: len(rows) == 4)
        process = summary(run.trace)
    first_hidden = min(row["issued_ns"] for row in live if row["name"] == "other")
    assert process["wall_ns"] - process["unknown_ns"] == first_hidden
    states = [(row["name"], row["state"]) for row in live]
    assert sorted(states) == [("other", "unknown")] * 3 + [("spin", "unfinished")]


def test_a_suspended_process_is_not_blamed_on_cupti(double):
    def warning():
        return run.trace.warnings().get("completions-unknown", "")

    with running(double.kp, double.scenes, "hang", long_ms(double)) as run:
        settled(run.trace, 5)
        os.kill(run.pid, signal.SIGSTOP)
        eventually(warning, lambda text: "suspended" in text)
        os.kill(run.pid, signal.SIGKILL)
        run.finish()
    assert "suspended" in warning() and "CUPTI" not in warning()


def test_an_untried_cupti_says_from_when_completions_are_unknown(double):
    with running(double.kp, double.scenes, "hang", long_ms(double), env=UNTRIED_CUPTI) as run:
        eventually(lambda: summary(run.trace)["unknown_ns"] or 0, lambda ns: ns > 600 * MS)
        os.kill(run.pid, signal.SIGKILL)
        run.finish()
    process, rows = summary(run.trace), run.trace.rows("inflight")
    since = (process["wall_ns"] - process["unknown_ns"]) / 1e9
    assert f"unknown from {max(since, 0):.3f} s on" in run.trace.warnings()["completions-unknown"]
    (stuck,) = (row for row in rows if is_at(row, CUDA_HANGS, "stuck"))
    assert stuck["state"] == "unknown"


def test_work_that_was_waited_for_is_not_in_flight(double):
    trace = double.kp.record(double.scenes, "die-after-wait", env=UNTRIED_CUPTI, status=137)
    assert [row["name"] for row in trace.rows("inflight")] == ["spin"]


def test_work_that_outlasts_an_exit_is_in_flight(cuda):
    trace = cuda.play("exit-while-running", 600_000 if cuda.is_double else 4_000)
    (row,) = trace.rows("inflight")
    assert (row["name"], row["state"]) == ("spin", "unfinished")
    assert list(trace.warnings()) == ["launch-without-work"]


@pytest.mark.parametrize("is_sudden, status", [(0, 0), (1, 137)])
def test_a_fault_lists_the_launches_that_can_have_caused_it(double, is_sudden, status):
    trace = double.kp.record(double.scenes, "fault", is_sudden, status=status)
    assert trace.stdout.startswith("700 700\n")
    assert "report inflight" in trace.warnings()["device-fault"]
    report = trace.report("inflight")
    suspects = {row["name"]: row for row in report["rows"] if row["suspect"]}
    assert (len(report["rows"]), set(suspects)) == (3, {"faulty", "other", "spin"})
    assert suspects["faulty"]["position"] == 1 and is_at(suspects["faulty"], CUDA_HANGS, "faults")
    (fault,) = report["faults"]
    assert (fault["call"], fault["result"]) == ("cuStreamSynchronize", "CUDA_ERROR_ILLEGAL_ADDRESS")
    assert is_at(fault, CUDA_HANGS, "learns")


def test_a_copy_that_moves_nothing_is_no_loss(cuda):
    assert cuda.play_whole("odd-copies", 0).rows("inflight") == []


def test_a_copy_with_no_record_is_a_loss(double):
    trace = double.play("odd-copies", 1)
    assert ": 1." in trace.warnings()["launch-without-work"]
    assert [row["name"] for row in trace.rows("inflight")] == ["cuMemcpyDtoDAsync"]


def test_kills_at_seeded_moments_lose_no_call(kp):
    if not (kp.build / "bench" / "launch-opencl").exists():
        pytest.skip("launch-opencl was not built: OpenCL's headers or loader are missing")
    flags = ["--tree", kp.build, "--no-gpu", "--kills=6", "--json=out.json"]
    kp.execute(sys.executable, ROOT / "bench" / "run.py", "kills", *flags)
    kills = json.loads((kp.folder / "out.json").read_text())["kills"]
    assert [kill["problem"] for kill in kills] == [""] * 6
    spared = [kill for kill in kills if "collector" not in kill["victim"]]
    assert [kill["lost_calls"] for kill in spared] == [0] * 4


@pytest.mark.gpu
def test_pytorch_behind_a_long_kernel_is_diagnosed_by_line(kp):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    script = PROGRAMS / "frameworks" / "stuck_training.py"

    def is_diagnosed(report):
        rows, threads = report["rows"], blocked(report)
        return rows and threads and rows[0]["state"] == "unfinished" and len(rows) > 2

    with running(kp, sys.executable, script) as run:
        live = eventually(lambda: run.trace.report("inflight"), is_diagnosed)
        print(run.trace.text("inflight"))
        os.kill(run.pid, signal.SIGKILL)
        print(run.finish()[2])
    print(run.trace.text("inflight"))
    for report in (live, run.trace.report("inflight")):
        first, second, *_ = report["rows"]
        assert "spin_kernel" in first["name"] and is_at(first, script, "stuck")
        assert is_at(second, script, "queued")
        assert any(is_at(thread, script, "waits") for thread in blocked(report))
    assert summary(run.trace)["state"] == "cut"
