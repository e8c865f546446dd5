"""--paused, --delay, --duration and `kernpath ctl`."""

import importlib.util
import os
import signal
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuda_harness import counts, summary
from events import events
from harness import ROOT, functions, line_of
from region_scripts import by_region, is_at
from steered import wait_until

GRAPH_SERVER = ROOT / "tests/programs/frameworks/graph_server.py"
COUNTED = ("-e", "sm__ctas_launched.sum")


def end_recording(job):
    job.ctl("stop", "--final")
    wait_until(lambda: job.states() == ["ended"])


def samples_by_kernel(trace):
    return {row["name"]: row["samples"] for row in trace.rows("kernels") if row["samples"]}


def test_a_paused_job_records_only_its_windows(any_player, job):
    job.record(any_player, "--paused").do("push=epoch other=3 wait")
    for count in (1, 2):
        assert "started 1 process" in job.ctl("start").stderr
        job.do(f"launch={count * 10} wait")
        job.ctl("stop")
        assert counts(job.trace) == {"increment": 10 + 20 * (count - 1)}
        job.do("other=3 wait")
    job.do("pop")
    trace = job.finish()
    assert by_region(trace)["epoch"]["kernels"] == 30
    assert (summary(trace)["windows"], summary(trace)["launches"]) == (2, 30)
    assert "in all (--paused)" in trace.text("kernels")


def test_a_server_of_graphs_is_recorded_in_three_windows(cuda_player, job):
    for _ in range(3):
        job.record(cuda_player, "--paused").do("capture replay=5 wait flood=1")
    for _ in range(3):
        assert "started 3 processes" in job.ctl("start").stderr
        job.do("replay=7")
        job.ctl("stop")
        job.do("replay=100 wait")
    job.do("flood=0")
    trace = job.finish()
    (row,) = (row for row in trace.rows("tree") if row["name"] == "increment")
    assert row["count"] == 3 * 3 * 7 and is_at(row, "captured") and is_at(row, "replay")
    for process in trace.rows("summary"):
        assert (process["windows"], process["kernels"]) == (3, process["launches"])


@pytest.mark.gpu
def test_a_pytorch_server_is_recorded_in_three_windows(job, kp):
    if not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    wrapper = [kp.executable, "record", "--paused", "-o", job.trace.path]
    server = job.start([*wrapper, sys.executable, GRAPH_SERVER])
    for last in ([], [], ["--final"]):
        assert "started 3 processes" in job.ctl("start").stderr
        time.sleep(0.5)
        job.ctl("stop", *last)
        time.sleep(0.5)
    assert server.do("") == 3
    trace = job.finish()
    print(trace.text("summary"), trace.text("tree"))

    assert [row["windows"] for row in trace.rows("summary")] == [3] * 3
    replays = trace.by("name", "api")["cuGraphLaunch"]["count"]

    def count_at(*markers):
        lines = {(str(GRAPH_SERVER), line_of(GRAPH_SERVER, f"line: {m}")) for m in markers}
        return sum(
            row["count"]
            for row in trace.rows("tree", "--full")
            if lines <= {(frame["file"], frame["line"]) for frame in row["stack"]}
        )

    assert count_at("replay", "product") >= count_at("replay", "activation") == replays > 0


def test_memory_from_before_a_window_resolves(double_player, job):
    job.record(double_player, "--paused")
    job.ctl("start")
    job.do("launch=1")
    (row,) = job.finish().rows("memory")
    assert row["live_bytes"] == 8 and "device_open" in functions(row)


def test_processes_that_start_later_follow_the_last_order(double_player, job, kp):
    lines = kp.run("env", "--paused", "-o", job.trace.path, "--format=dotenv").stdout.splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    command = [double_player.program, "open", "serve"]
    first = job.start(command, variables)
    job.ctl("start")
    second = job.start(command, variables)
    job.do("launch=1")
    job.ctl("stop")
    third = job.start(command, variables)
    job.do("other=1")
    kernels = {row["pid"]: row["kernels"] for row in job.finish().rows("summary")}
    assert kernels == {first.pid: 1, second.pid: 1, third.pid: 0}


def test_an_ordinary_recording_can_be_stopped_and_started(double_player, job):
    job.record(double_player).do("launch=1")
    for word, script in [("stop", "other=1"), ("stop", ""), ("start", ""), ("start", "launch=2")]:
        job.ctl(word)
        job.do(script)
    trace = job.finish()
    assert (counts(trace), summary(trace)["windows"]) == ({"increment": 3}, 2)
    assert "(kernpath ctl)" in trace.text("kernels")


def test_capture_applies_inside_the_windows(double_player, job):
    job.record(double_player, "--paused", "--capture=region:step").do("push=step other=1")
    job.ctl("start")
    job.do("launch=1 pop other=1 push=step launch=2")
    job.ctl("stop")
    job.do("other=1 pop push=step other=1 pop")
    trace = job.finish()
    assert (counts(trace), summary(trace)["windows"]) == ({"increment": 3}, 2)


@pytest.mark.parametrize(
    "flags",
    ["--pc-mode=continuous", "--pc-mode=region", "--pc-mode=serial", "--light"],
)
def test_only_windows_are_sampled(cuda_player, job, flags):
    job.record(cuda_player, "--paused", "--pc-sampling=12", flags).do("other=50 wait")
    seen = 0
    for last in ([], ["--final"]):
        job.ctl("start")
        job.do("spin-wide=5")
        job.ctl("stop", *last)
        (found,) = samples_by_kernel(job.trace).items()
        assert found[0] == "spin" and found[1] > seen
        seen = found[1]
        job.do("spin-wide=20 other=50 wait")
    trace = job.finish()
    assert (counts(trace), samples_by_kernel(trace)) == ({"spin": 2}, {"spin": seen})


def test_a_final_stop_ends_the_recording_and_not_the_program(any_player, job):
    job.record(any_player).do("launch=5")
    end_recording(job)
    assert "--final" in job.ctl("start", status=2).stderr
    job.record(any_player)
    job.do("other=5 wait push=late other=5 pop")
    assert counts(job.finish()) == {"increment": 5}


def test_a_final_stop_keeps_the_warnings_of_an_exit(double_player, job):
    job.record(double_player, "--pc-sampling", "--pc-mode=serial").do("capture replay=2")
    end_recording(job)
    assert "graph replays (2)" in job.finish().warnings()["serial-skipped"]


def test_counters_and_gpu_metrics_follow_the_windows(double_player, job):
    counting = job.record(double_player, "--paused", *COUNTED)
    job.record(double_player, "--paused", "--gpu-metrics=1000")
    for last in ([], ["--final"]):
        job.do("other=2 wait")
        job.ctl("start")
        job.do("spin=20 wait")
        job.ctl("stop", *last)
    counting.do("other=2")
    for server in job.servers:
        server.finish()
    assert counts(job.trace) == {"spin": 4}
    assert len(events(job.trace, "counter")) >= 2
    (*_, last_kernel) = (e for e in events(job.trace, "work") if e.end)
    assert max(sample.end for sample in events(job.trace, "gpu metric")) >= last_kernel.start


def test_a_final_stop_keeps_the_last_gpu_metrics(double_player, job):
    job.record(double_player, "--gpu-metrics=10").do("spin=510")
    end_recording(job)
    (kernel,) = (event for event in events(job.finish(), "work") if event.end)
    assert max(sample.end for sample in events(job.trace, "gpu metric")) >= kernel.end


def test_a_final_stop_waits_for_the_windows_work_and_lets_go(cuda_player, job):
    job.record(cuda_player).do("sleeper vendor-thread capture spin=600 replay=3")
    end_recording(job)
    job.do("replay=50 await-parting replay=50 wait capture replay=50 launch=50")
    wait_until(lambda: summary(job.trace)["unknown_ns"] is None)
    kernels = job.finish().by("name", "kernels")
    assert kernels["increment"]["count"] == 3 and kernels["spin"]["max_ns"] >= 590_000_000


@pytest.mark.parametrize("bystander", ["timed-sleeper", "reader"])
def test_nothing_is_taken_from_cupti_while_a_thread_can_wake(double_player, job, bystander):
    job.record(double_player).do(f"{bystander} launch=1")
    end_recording(job)
    job.do("expect-no-parting sleep=150 expect-no-parting expect-no-rest")
    assert counts(job.finish()) == {"increment": 1}


def test_a_final_stop_gives_the_counters_back(cuda_player, job, kp):
    job.record(cuda_player, *COUNTED).do("launch=2")
    end_recording(job)
    job.do("await-free-counters launch=3 wait")
    assert counts(cuda_player.play("open launch=4", *COUNTED)) == {"increment": 4}
    assert counts(job.finish()) == {"increment": 2}


def test_a_final_stop_does_not_wait_for_a_kernel_that_hangs(double_player, job):
    server = job.record(double_player)
    server.do("launch=2 wait spin-aside=600000 other=1")
    assert "stopped 1 process" in job.ctl("stop", "--final").stderr
    assert job.states() == ["ended"]
    states = {row["name"]: row["state"] for row in job.trace.rows("inflight")}
    assert states == {"spin": "unfinished", "other": "unknown"}
    assert set(job.trace.warnings()) == {"launch-without-work", "completions-unknown"}
    server.do("launch=1")
    server.finish()


def test_a_final_stop_waits_as_long_as_work_keeps_ending(double_player, job):
    job.record(double_player).do("spin=300 " * 10)
    job.ctl("stop", "--final")
    assert job.states() == ["ended"]
    assert counts(job.finish()) == {"spin": 10}


def test_a_final_stop_is_answered_by_a_process_that_stays_for_subscribers(double_player, job, kp):
    subscriber = kp.build / "examples" / "libcount_calls.so"
    job.record(double_player, f"--subscriber={subscriber}").do("launch=1")
    job.ctl("stop", "--final")
    assert (job.states(), counts(job.trace)) == (["running"], {"increment": 1})


def test_a_duration_that_ran_out_in_a_hang_opens_no_other_window(double_player, job):
    job.record(double_player, "--delay=1h", "--duration=1500ms")
    job.ctl("start")
    job.do("spin-aside=600000")
    wait_until(lambda: events(job.trace, "window"))
    assert "--duration has run out" in job.ctl("start", status=2).stderr
    assert job.states() == ["running"]
    job.ctl("stop", "--final")
    assert (job.states(), summary(job.trace)["windows"]) == (["ended"], 1)


@pytest.mark.parametrize("final", [[], ["--final"]])
def test_a_window_that_ends_in_a_hung_measurement_names_it(double_player, job, final):
    server = job.record(double_player, *COUNTED)
    server.begin("spin=600000")
    try:
        wait_until(lambda: summary(job.trace)["launches"])
        job.ctl("stop", *final)
        wait_until(lambda: "counters-stalled" in job.trace.warnings())
    finally:
        os.kill(server.pid, signal.SIGKILL)
    assert "the measurement of spin" in job.trace.warnings()["counters-stalled"]


@pytest.mark.parametrize("before", ["flood=1 flood=0", "spin-aside=600000"])
def test_cupti_stays_beside_other_threads_and_running_kernels(double_player, job, before):
    job.record(double_player, "--paused").do(before)
    job.ctl("start")
    job.do("launch=1")
    end_recording(job)
    job.do("expect-no-parting sleep=150 expect-no-parting")
    assert counts(job.finish()) == {"increment": 1}


def test_work_that_cupti_hides_after_a_window_leaves_nothing_unknown(double_player, job):
    # With several threads the hooks stay on, and so the double's records keep their ids.
    job.record(double_player, "--paused").do("flood=1 flood=0")
    job.ctl("start")
    job.do("launch=1 wait")
    job.ctl("stop")
    job.do("spin-aside=600000 other=1")
    issued = summary(job.snapshot("copy.kpath"))["wall_ns"]
    wait_until(lambda: (row := summary(job.trace))["wall_ns"] - row["unknown_ns"] > issued)


def test_inflight_says_that_it_sees_only_windows(double_player, job):
    job.record(double_player, "--paused").do("spin-aside=600000")
    job.record(double_player).do("launch=1 wait")
    report = job.snapshot("copy.kpath").report("inflight")
    assert "window-inflight" in {warning["id"] for warning in report["warnings"]}
    idle = {group["name"] for group in report["groups"] if group["kind"] == "device"}
    assert idle == {"nothing in flight", "nothing in flight from a window"}


def test_delay_and_duration_make_one_window(double_player, job):
    server = job.record(double_player, "--delay=1h", "--duration=300ms")
    server.do("other=1")
    job.ctl("start")
    wait_until(lambda: job.states() == ["ended"])
    server.do("other=1")
    trace = job.finish()
    assert (counts(trace), summary(trace)["windows"]) == ({}, 1)
    assert "--delay=3600s --duration=0.3s" in trace.warnings()["empty"]


def test_the_delay_counts_from_the_programs_start(double_player, kp):
    late = f"sleep 0.6; exec {double_player.program} open launch=1"
    assert counts(kp.record("sh", "-c", late, flags=["--delay=500ms"])) == {"increment": 1}
    missed = kp.record("sh", "-c", late, flags=["--duration=500ms"])
    assert "no window was ever opened" in missed.warnings()["empty"]


def test_without_a_wrapper_the_delay_counts_from_the_processs_start(double_player, kp):
    lines = kp.run("env", "--delay=500ms", "-o", "job.kpath", "--format=dotenv").stdout.splitlines()
    variables = dict(line.split("=", 1) for line in lines)
    late = f"sleep 0.6; exec {double_player.program} open launch=1"
    kp.execute("sh", "-c", late, env=variables)
    assert counts(kp.open("job.kpath")) == {"increment": 1}


def test_a_delay_runs_out_by_itself(double_player, job):
    server = job.record(double_player, "--delay=1s")
    wait_until(lambda: server.do("launch=1") and counts(job.trace))
    assert summary(job.finish())["windows"] in (1, None)


def test_with_paused_the_duration_ends_each_window(double_player, job):
    job.record(double_player, "--paused", "--duration=100ms")

    def closed_windows():
        return events(job.trace, "window")

    for count in (1, 2):
        job.ctl("start")
        wait_until(lambda: len(closed_windows()) == count)
    job.do("other=1")
    assert counts(job.finish()) == {}


def test_a_snapshot_is_whole_and_stays_as_it_is(double_player, job, kp):
    for _ in range(2):
        job.record(double_player, "--paused", "--pc-sampling")
    job.ctl("start")
    job.do("push=open launch=4 spin-wide=5 wait sample")
    copy = job.snapshot("copy.kpath")
    job.do("launch=1 pop")
    assert counts(job.finish()) == {"increment": 10, "spin": 2}

    copy.assert_complete()
    assert counts(copy) == {"increment": 8, "spin": 2}
    assert samples_by_kernel(copy)["spin"] == samples_by_kernel(job.trace)["spin"]
    assert {(row["state"], row["windows"]) for row in copy.rows("summary")} == {("snapshot", 1)}
    assert [path.stat().st_nlink for path in copy.path.glob("*/*.cubin.zst")] == [2, 2]
    assert "is not the trace that a job" in kp.run("ctl", "stop", copy.path, status=2).stderr
    assert "no process is recording to job.kpath" in kp.run("ctl", "stop").stderr


def record_without_room(job, player, *flags, **options):
    """A process that its limits keep from being recorded."""
    return job.record(player, *flags, "prlimit", f"--fsize={4 << 20}", **options)


def test_a_snapshot_misses_the_processes_that_its_trace_does(double_player, job):
    job.record(double_player)
    record_without_room(job, double_player)
    copy = job.snapshot("copy.kpath")
    assert not copy.report("summary")["complete"]
    assert copy.warnings()["unrecorded"] == job.trace.warnings()["unrecorded"]


def test_a_process_that_does_not_act_is_named_and_the_request_stands(double_player, job, kp):
    server = job.record(double_player, "--paused")
    os.kill(server.pid, signal.SIGSTOP)
    try:
        wait_until(lambda: "T (stopped)" in open(f"/proc/{server.pid}/status").read())
        result = kp.run("ctl", "start", job.trace.path, "--timeout=300ms", status=3)
    finally:
        os.kill(server.pid, signal.SIGCONT)
    assert f"-{server.pid}-" in result.stderr
    job.snapshot("copy.kpath")
    job.do("launch=1")
    assert counts(job.finish()) == {"increment": 1}


def test_a_process_that_dies_before_it_acts_is_not_called_started(double_player, job, kp):
    server = job.record(double_player, "--paused")
    os.kill(server.pid, signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        try:
            wait_until(lambda: "T (stopped)" in open(f"/proc/{server.pid}/status").read())
            start = pool.submit(job.ctl, "start")
            wait_until((job.trace.path / "kernpath-control").exists)
        finally:
            os.kill(server.pid, signal.SIGKILL)
    assert "no process is recording" in start.result().stderr


def test_another_run_ignores_the_orders_of_the_one_it_replaces(double_player, job, kp):
    job.record(double_player)
    job.ctl("stop", "--final")
    job.finish()
    kp.run("record", "--force", "-o", job.trace.path, double_player.program, "open", "launch=2")
    assert counts(job.trace) == {"increment": 2}


@pytest.mark.parametrize("umask", [0o000, 0o077])
@pytest.mark.parametrize("flags, group", [([], 0), (["--share"], 0o050)])
def test_traces_are_private_unless_shared(double_player, job, kp, umask, flags, group):
    job.record(double_player, "--pc-sampling", *flags, umask=umask).do("spin-wide=5 sample")
    record_without_room(job, double_player, *flags, umask=umask)
    job.ctl("snapshot", "-o", "copy.kpath", *flags, umask=umask)
    for server in job.servers:
        server.finish()
    for trace in (job.trace.path, kp.folder / "copy.kpath"):
        assert list(trace.glob("*/*.cubin.zst")) and list(trace.glob("*/stopped-*"))
        for path in {trace, *trace.rglob("*")} - {trace / "kernpath-control"}:
            mode = 0o700 | group if path.is_dir() else 0o600 | group & 0o040
            assert stat.S_IMODE(path.stat().st_mode) == mode, path


@pytest.mark.parametrize(
    "line, status, says",
    [
        ("ctl", 2, "start, stop or snapshot"),
        ("ctl strat", 2, "did you mean start?"),
        ("ctl start", 2, "no trace in this directory"),
        ("ctl start .", 2, "is not a trace"),
        ("ctl start --final", 2, "--final goes with stop"),
        ("ctl stop -o job.kpath", 2, "go with snapshot"),
        ("record --paused --delay=1s true", 125, "takes no --delay"),
        ("record --duration=0 true", 125, "above 0"),
        ("record --delay=soon true", 125, "--delay"),
        ("record --ring-size=1K true", 125, "at least 64K"),
        ("env --ring-time=0", 2, "at least 1s"),
    ],
)
def test_bad_usage_changes_nothing(kp, line, status, says):
    assert says in kp.run(*line.split(), status=status).stderr
    assert list(kp.folder.iterdir()) == []


def test_a_snapshot_overwrites_nothing(kp):
    trace = kp.record("true").path
    assert "-o NEW" in kp.run("ctl", "snapshot", trace, status=2).stderr
    assert "exists" in kp.run("ctl", "snapshot", trace, "-o", trace, status=2).stderr
    assert "nothing to copy" in kp.run("ctl", "snapshot", trace, "-o", "new", status=2).stderr
    assert list(kp.folder.iterdir()) == [trace]
