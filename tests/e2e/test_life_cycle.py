"""The agent and its collector, while the program starts, forks, dies or loses them."""

import os
import resource
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import TIMEOUT_S
from running import collector_of


@pytest.fixture
def program(kp):
    return kp.built("bin/life_cycle")


def only_process(trace):
    (row,) = trace.rows("summary")
    return row


@contextmanager
def waiting_program(kp, *program):
    trace = kp.folder / "waiting.kpath"
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    command = [kp.executable, "record", "-o", trace, "--", *program]
    with subprocess.Popen(command, env=kp.env, text=True, **pipes) as wrapper:
        assert wrapper.stdout.readline().strip().isdigit()
        yield wrapper, kp.open(trace)


@pytest.mark.parametrize("way", ["children", "subreaper"])
def test_the_program_does_not_notice_the_collector(kp, program, way):
    kp.execute(program)  # PoCL runs a linker until its cache is warm.
    trace = kp.record(program, way)
    assert trace.stdout == "children=0 signals=0\n"
    assert only_process(trace)["kernels"] == 10


@pytest.mark.parametrize("way, status", [("kill", 128 + signal.SIGKILL), ("_exit", 3)])
def test_a_sudden_end_keeps_every_call(kp, program, way, status):
    process = only_process(kp.record(program, way, status=status))
    assert process["launches"] == 10
    assert not process["complete"]


def test_exec_gives_the_new_program_its_own_folder(kp, program):
    first, second = kp.record(program, "exec").rows("summary")
    assert first["pid"] == second["pid"]
    assert first["process"] != second["process"]
    assert first["launches"] == second["launches"] == 10


def test_forked_children_do_not_repeat_or_end_the_recording(kp, program):
    trace = kp.record(program, "fork")
    trace.assert_complete()
    assert only_process(trace)["kernels"] == 30


def test_more_threads_than_rings_can_come_and_go(kp, program):
    trace = kp.record(program, "threads")
    trace.assert_complete()
    assert only_process(trace)["kernels"] == 2510


def test_the_program_outlives_a_killed_collector(kp, program):
    with waiting_program(kp, program, "input") as (wrapper, trace):
        os.kill(collector_of(trace.path), signal.SIGKILL)
        stdout, stderr = wrapper.communicate("50000\n", timeout=TIMEOUT_S)
    assert (wrapper.returncode, stdout) == (0, "50010\n")
    assert stderr.count("the collector was killed") == 1
    assert not trace.report("summary")["complete"]


def test_a_stopped_collector_costs_records_and_says_so(kp, program):
    with waiting_program(kp, program, "input") as (wrapper, trace):
        collector = collector_of(trace.path)
        os.kill(collector, signal.SIGSTOP)
        try:
            wrapper.stdin.write("50000\n")
            wrapper.stdin.close()
            assert wrapper.stdout.readline() == "50010\n"
        finally:
            os.kill(collector, signal.SIGCONT)
        assert wrapper.wait(TIMEOUT_S) == 0
    process = only_process(trace)
    assert process["launches"] < 50010 <= process["launches"] + process["dropped"]
    assert not process["complete"]


def test_a_collector_that_is_behind_still_ends_its_segments(kp):
    program = kp.built("bin/nvtx_ranges", "the NVTX headers are missing")
    with waiting_program(kp, "env", "KERNPATH_RING_SIZE=16K", program, "bursts") as running:
        wrapper, trace = running
        collector = collector_of(trace.path)
        os.kill(collector, signal.SIGSTOP)
        try:
            wrapper.stdin.close()
            assert wrapper.stdout.readline() == "0\n"
        finally:
            os.kill(collector, signal.SIGCONT)
        assert wrapper.wait(TIMEOUT_S) == 0
    assert max(int(segment.stem) for segment in trace.path.glob("*/*.segment")) >= 5


def test_a_file_size_limit_stops_the_recording_and_not_the_program(kp, program):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    trace = kp.record(program, "input", input="5\n", preexec_fn=limit)
    assert trace.stdout.endswith("\n15\n")
    assert trace.stderr.count("not recording: cannot make") == 1


def test_an_agent_without_its_program_says_so_once(kp, program):
    agent = shutil.copy(kp.agent, kp.folder)
    env = {"OPENCL_LAYERS": agent, "KERNPATH_OUTPUT": kp.folder / "lost.kpath"}
    result = kp.execute(program, "input", input="5\n", env=env)
    assert result.stdout.endswith("\n15\n")
    assert result.stderr.count("not recording: cannot start") == 1


def test_an_agent_with_no_output_does_nothing(kp, program):
    result = kp.execute(program, env={"OPENCL_LAYERS": kp.agent})
    assert (result.stderr, list(kp.folder.iterdir())) == ("", [])
