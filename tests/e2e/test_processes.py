"""Programs that fork, daemonize, unload the GPU's library or are PID 1, on each kind of device."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from behaviours import SCRIPTS, timed_kernels, unshare
from harness import TIMEOUT_S, functions, line_of, sanitizer_libraries


def test_a_child_that_is_forked_before_any_gpu_use_is_recorded(device):
    assert timed_kernels(device.record("fork-first")) == [1, 2]


def test_programs_that_are_started_in_any_way_are_recorded(device):
    assert timed_kernels(device.record("start-programs")) == [2, 3, 4, 11]


def test_a_fork_with_no_handlers_does_not_end_the_parents_recording(device):
    assert timed_kernels(device.record("fork-bare")) == [2]


def test_exec_loses_no_launch_silently(device):
    trace = device.record("exec")
    old, new = trace.rows("summary")
    assert (old["state"], old["launches"], new["kernels"]) == ("replaced", 10, 1)
    assert old["complete"] == (old["kernels"] == 10)


def test_a_forked_worker_ends_in_good_order_by_exit_without_handlers(device):
    assert timed_kernels(device.record("fork-worker")) == [10]


def test_the_same_call_cuts_a_program(device):
    trace = device.kp.record(*device.command("_exit"))
    assert "cut" in trace.warnings()
    assert not trace.report("summary")["complete"]


def test_a_child_that_borrows_a_workers_memory_does_not_end_its_recording(device):
    assert timed_kernels(device.record("vfork-in-worker")) == [20]


@pytest.mark.parametrize("device", ["pocl", "double"], indirect=True)
def test_a_worker_may_leave_from_a_signal_handler(device):
    (worker,) = device.record("interrupt-worker").rows("summary")
    assert worker["kernels"] >= 10


def record_workers(device, method, way):
    python = ["env", f"LD_PRELOAD={sanitizer_libraries(device.kp)}", sys.executable]
    trace = device.kp.record(*python, SCRIPTS / "workers.py", device.plug_in, method, way)
    assert trace.stdout == "done\n"
    return trace


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing(device, method):
    trace = record_workers(device, method, "processes")
    assert timed_kernels(trace) == [1, 10, 20, 30]
    line = line_of(SCRIPTS / "workers.py", "line: launch")
    for row in trace.rows("tree", "--full"):
        assert ("run", line) in [(frame["function"], frame["line"]) for frame in row["stack"]]


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_pool_that_terminates_its_workers_loses_nothing(device, method):
    summary = record_workers(device, method, "pool").report("summary")
    assert summary["complete"], summary["warnings"]
    assert sorted(row["kernels"] for row in summary["rows"]) == [1, 10, 20, 30]
    # The signal races with the workers' own exits.
    is_cut = any(row["state"] == "cut" for row in summary["rows"])
    assert [warning["id"] for warning in summary["warnings"]] == ["worker-cut"] * is_cut


@pytest.mark.parametrize("way, warning", [("idle", "worker-cut"), ("busy", "cut")])
def test_a_killed_worker_is_incomplete_only_with_work_outstanding(double, way, warning):
    plug_in = double.kp.built("lib/libwork_cuda.so")
    trace = double.kp.record(double.kp.built("bin/behave"), plug_in, f"kill-{way}-worker")
    (worker,) = trace.rows("summary")
    assert (worker["state"], worker["complete"]) == ("cut", way == "idle")
    assert trace.warnings().keys() & {"cut", "worker-cut"} == {warning}


def test_regions_of_children_forked_after_gpu_use_leave_the_trace_complete(device):
    trace = device.record("fork-regions")
    trace.assert_complete()
    assert list(trace.warnings()) == ["forked-regions"]
    assert "was used: 10." in trace.warnings()["forked-regions"]


@pytest.mark.gpu
def test_a_data_loader_leaves_the_trace_complete(kp):
    pytest.importorskip("torch")
    trace = kp.record(sys.executable, SCRIPTS / "data_loader.py")
    trace.assert_complete()
    assert "was used: 64." in trace.warnings()["forked-regions"]
    assert [(row["path"], row["count"]) for row in trace.rows("regions")] == [(["step"], 8)]


def test_a_daemon_is_recorded_after_the_wrapper_has_gone(device):
    kp = device.kp
    trace = kp.open(kp.folder / "daemon.kpath")
    command = [kp.executable, "record", "-o", trace.path, *device.command("daemonize-first")]
    pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
    with subprocess.Popen(command, env=kp.env, text=True, **pipes) as wrapper:
        assert wrapper.wait(TIMEOUT_S) == 0
        stdout, stderr = wrapper.communicate(timeout=TIMEOUT_S)
    assert stdout == "done\n" and "left a daemon" in stderr
    # Its standard error closes only when it has ended, and so after its collector.
    assert timed_kernels(trace) == [10]


def test_a_program_that_daemonizes_after_its_work_keeps_its_launches(device):
    (process,) = device.record("daemonize-later").rows("summary")
    assert (process["state"], process["launches"]) == ("cut", 10)


# Never on a GPU: without its descriptors the driver fails the next launch, traced or not.
@pytest.mark.parametrize("device", ["pocl", "double"], indirect=True)
def test_a_program_may_close_all_descriptors(device):
    assert timed_kernels(device.record("close-descriptors")) == [20]


def test_a_program_may_start_with_no_descriptors(device):
    assert timed_kernels(device.kp.record(*device.command("close-standard-streams"))) == [10]


def test_thousands_of_short_threads(device):
    assert timed_kernels(device.record("short-threads", 3000)) == [3000]


def test_eight_threads_at_once(device):
    assert timed_kernels(device.record("flat-out", 2000)) == [16000]


@pytest.mark.parametrize("way, kernels", [("leave-main", 20), ("leave-main-first", 10)])
def test_the_process_ends_with_its_last_thread(pocl, way, kernels):
    # PoCL's other device has threads, which keep such a process alive also when it is not traced.
    # ASan would try to unmap the signal stack that PoCL's compiler sets up.
    options = pocl.kp.env["ASAN_OPTIONS"] + ":use_sigaltstack=0"
    trace = pocl.record(way, env={"POCL_DEVICES": "basic", "ASAN_OPTIONS": options})
    assert timed_kernels(trace) == [kernels]
    assert trace.rows("summary")[0]["command"].endswith(f"{way} 10")
    assert any("outlive_main" in functions(row) for row in trace.rows("tree", "--full"))


def test_cuda_work_after_main_has_left_is_recorded(cuda):
    """The driver's threads keep the process alive, traced or not, so a signal has to end it."""
    kp = cuda.kp
    trace = kp.open(kp.folder / "t")
    program = [kp.built("bin/behave"), kp.built("lib/libwork_cuda.so"), "leave-main"]
    command = [kp.executable, "record", "-o", trace.path, *program]
    with subprocess.Popen(command, env=kp.env, stdout=subprocess.PIPE) as wrapper:
        try:
            assert wrapper.stdout.readline() == b"done\n"
            deadline = time.monotonic() + TIMEOUT_S
            while sum(row["count"] for row in trace.rows("kernels")) < 20:
                assert time.monotonic() < deadline
                time.sleep(0.1)
        finally:
            wrapper.terminate()
    assert wrapper.returncode == 128 + signal.SIGTERM
    assert [row["kernels"] for row in trace.rows("summary")] == [20]


def test_the_gpus_library_may_be_closed_and_opened_again(device):
    trace = device.record("unload")
    assert timed_kernels(trace) == [30]
    assert all("work_launch" in functions(row) for row in trace.rows("tree", "--full"))


@pytest.mark.parametrize("proc", [["--mount-proc"], []], ids=["own-proc", "outer-proc"])
def test_the_program_as_pid_1_does_not_wait_for_the_collector(device, proc):
    if device.name == "gpu" and not proc:
        pytest.skip("cuInit fails when /proc is another namespace's")
    if not proc:
        # The leak checker finds the collector's threads through /proc.
        device.kp.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    trace = device.record("reap-all", under=unshare("--pid", *proc))
    assert trace.stdout == "reaped 1\ndone\n"
    assert timed_kernels(trace, "pid") == {1: 10}
    assert trace.rows("summary")[0]["command"].endswith("reap-all 10")


def test_the_program_as_pid_1_may_call_exec(pocl):
    trace = pocl.record("exec", under=unshare("--pid", "--mount-proc"))
    assert timed_kernels(trace) == [1, 10]


def test_the_wrapper_as_pid_1_reaps_the_collectors(device):
    kp = device.kp
    # The wrapper, its witness and the shell remain.
    script = '"$@"; "$@"; while set -- /proc/[0-9]*; [ $# != 3 ]; do sleep 0.02; done'
    wrapper = [*unshare("--pid", "--mount-proc"), kp.executable, "record", "-o", "t"]
    kp.execute(*wrapper, "sh", "-c", script, "sh", *device.command("launch"))
    assert timed_kernels(kp.open("t")) == [10, 10]


def test_the_wrapper_as_pid_1_passes_on_the_signal_that_stops_a_container(pocl):
    kp = pocl.kp
    command = [*unshare("--pid", "--mount-proc"), kp.executable, "record", "-o", "t"]
    command += pocl.command("stay")
    with subprocess.Popen(command, cwd=kp.folder, env=kp.env, stdout=subprocess.PIPE) as outer:
        assert outer.stdout.readline() == b"ready\n"
        wrapper = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text()
        os.kill(int(wrapper), signal.SIGTERM)
        assert outer.wait(TIMEOUT_S) == 128 + signal.SIGTERM
    (process,) = kp.open("t").rows("summary")
    assert (process["state"], process["kernels"]) == ("cut", 10)
