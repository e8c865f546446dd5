"""<kernpath/kernpath.h>, and recording in windows with --capture."""

import shutil

import pytest

from cuda_harness import counts, summary
from harness import ROOT
from region_scripts import Player, by_region, is_at

USES_ALL = """
#include <kernpath/kernpath.h>
#include <kernpath/kernpath.h>
int main(void)
{
    kernpath_start();
    kernpath_region_push("outer");
    kernpath_region_push("inner");
    kernpath_sample();
    kernpath_region_pop();
    kernpath_region_pop();
    kernpath_region_pop();
    kernpath_stop();
    return 0;
}
"""


def kernels_by_region(trace):
    return {path: row["kernels"] for path, row in by_region(trace).items()}


def compile_program(kp, compiler, *flags):
    if not shutil.which(compiler):
        pytest.skip(f"no {compiler}")
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", "-O2"]
    include = f"-I{ROOT / 'include'}"
    kp.execute(compiler, *strict, include, *flags, "-", "-o", "program", input=USES_ALL)
    return kp.folder / "program"


@pytest.mark.parametrize(
    "compiler, flags",
    [
        ("gcc", "-xc -std=c89"),
        ("gcc", "-xc -std=c17"),
        ("g++", "-xc++ -std=c++11 -Wold-style-cast -Wzero-as-null-pointer-constant"),
        ("clang", "-xc -std=c99"),
    ],
)
def test_header_needs_no_library(kp, compiler, flags):
    program = compile_program(kp, compiler, *flags.split())
    assert kp.execute(program).stderr == ""
    assert list(kp.folder.iterdir()) == [program]
    trace = kp.record(program, flags=["--capture=api", "--sources=opencl"])
    trace.assert_complete()
    assert {path: row["count"] for path, row in by_region(trace).items()} == {
        "outer": 1,
        "outer/inner": 1,
    }


def test_a_program_without_dlopen_runs_and_says_so(kp):
    program = compile_program(kp, "gcc", "-xc", "-Wl,--wrap=dlopen", "-no-pie")
    assert kp.execute(program).stderr == ""
    assert kp.record(program).stderr.count("-ldl") == 1


def test_an_agent_that_is_gone_is_named_once(kp):
    program = compile_program(kp, "gcc", "-xc")
    result = kp.execute(program, env={"KERNPATH_AGENT": kp.folder / "gone.so"})
    assert result.stderr.count("gone.so") == 1


def test_regions_nest_beside_nvtx_and_per_thread(player):
    trace = player.play(
        "open push=a launch=1 nvtx-push=n push=b launch=2 thread push=t launch=4 pop pop join "
        "nvtx-pop launch=8 pop pop pop launch=16"
    )
    assert kernels_by_region(trace) == {"a": 11, "a/n": 2, "a/n/b": 2, "a/b": 8, "t": 4}
    assert "capture" not in trace.report("regions")
    assert summary(trace)["windows"] is None


def test_start_and_stop_mean_nothing_by_default(player):
    trace = player.play("open launch=1 start launch=2 stop launch=4")
    assert counts(trace) == {"increment": 7}


def test_each_round_has_its_own_kernels(player):
    rounds = "".join(f"other=7 start push={i} launch=50 pop stop " for i in range(40))
    trace = player.play(f"open {rounds} other=7", "--capture=api")
    assert kernels_by_region(trace) == {str(i): 50 for i in range(40)}
    assert counts(trace) == {"increment": 2000}
    row = summary(trace)
    assert (row["launches"], row["windows"], row["capture"]) == (2000, 40, "api")
    assert 0 < row["recorded_ns"] < row["wall_ns"]
    assert trace.report("tree")["capture"] == {
        "when": "api",
        "windows": 40,
        "recorded_ns": row["recorded_ns"],
    }
    assert "recorded only in 40 windows" in trace.text("kernels")


def test_the_launch_decides_and_not_the_execution(player):
    script = "open start stop hold other=3 start launch=5 stop other=3 start wait stop"
    trace = player.play(script, "--capture=api")
    (row,) = trace.rows("kernels")
    assert (row["name"], row["count"], row["untimed"]) == ("increment", 5, 0)


def test_starts_do_not_nest_and_may_come_first(player):
    script = "stop start start open launch=2 stop other=1 stop start launch=1"
    trace = player.play(script, "--capture=api")
    assert counts(trace) == {"increment": 3}
    assert summary(trace)["windows"] == 2


@pytest.mark.parametrize("api", ["work", "args"])
def test_regions_from_before_a_window_resolve(player, api):
    script = (
        "open push=gone other=1 pop nvtx-mark=early push=epoch start launch=3 nvtx-mark=seen stop "
        "pop push=late other=1"
    )
    trace = player.play(script, "--capture=api", f"--api={api}")
    assert kernels_by_region(trace) == {"epoch": 3}
    assert [mark["path"] for mark in trace.report("regions")["marks"]] == [["epoch", "seen"]]
    assert sum(row["count"] for row in trace.rows("api")) <= 3 + 4


def test_any_region_is_a_window(player):
    trace = player.play(
        "open other=1 push=a launch=1 push=b pop launch=2 pop other=1 nvtx-push=n launch=4 nvtx-pop"
        " other=1 nvtx-start=s thread launch=8 nvtx-end join other=1 thread push=left join other=1",
        "--capture=regions",
    )
    assert counts(trace) == {"increment": 15}
    assert summary(trace)["windows"] == 4
    assert kernels_by_region(trace) == {"a": 3, "a/b": 0, "n": 4, "s": 0, "left": 0}


def test_a_named_region_is_a_window(player):
    trace = player.play(
        "open push=epoch other=1 push=step push=step launch=1 pop launch=2 pop other=1 "
        "push=steps other=1 pop nvtx-push=step launch=4 nvtx-pop other=1 pop",
        "--capture=region:step",
    )
    assert counts(trace) == {"increment": 7}
    assert kernels_by_region(trace) == {"epoch": 7, "epoch/step": 7, "epoch/step/step": 1}


def test_a_window_that_never_opens_is_explained(player):
    trace = player.play("open push=stpe launch=3 pop", "--capture=region:step")
    assert "--capture=region:step" in trace.warnings()["empty"]
    assert (summary(trace)["windows"], summary(trace)["gpu_busy_ns"]) == (0, None)


def test_the_profiler_calls_of_cuda(cuda_player):
    rounds = "other=2 profiler-start launch=50 profiler-stop " * 10
    trace = cuda_player.play(f"open {rounds} other=2", "--capture=api")
    assert counts(trace) == {"increment": 500}
    assert summary(trace)["windows"] == 10


def test_a_graph_from_before_a_window_resolves(cuda_player):
    script = "open push=setup push=layer capture pop pop replay=2 start replay=3 stop replay=4"
    trace = cuda_player.play(f"{script} start replay=1 stop", "--capture=api")
    (row,) = trace.rows("tree")
    assert row["count"] == 4
    assert is_at(row, "captured") and is_at(row, "replay")


@pytest.mark.parametrize("api", ["work", "all"])
def test_hooks_rest_between_windows_and_captures_need_none(cuda_player, api):
    pause = "await-rest other=3 replay=2"
    script = f"open await-rest capture {pause} start launch=5 replay=1 stop {pause} start stop"
    trace = cuda_player.play(script, "--capture=api", f"--api={api}")
    assert counts(trace) == {"increment": 6}
    assert [row["count"] for row in trace.rows("tree") if is_at(row, "captured")] == [1]


def test_an_unmap_is_a_copy_though_its_map_came_before_the_window(kp):
    trace = Player(kp, "opencl").play("open map=100 start unmap stop", "--capture=api")
    assert [(row["direction"], row["bytes"]) for row in trace.rows("copies")] == [("h2d", 100)]


def test_nothing_asks_about_a_hook_while_hooks_are_switched(kp):
    kp.env["CUDA_DOUBLE_UNHOOK_NS"] = "3000000"
    trace = Player(kp, "double").play("open start launch=5 stop await-rest", "--capture=api")
    assert counts(trace) == {"increment": 5}


@pytest.mark.parametrize("flags", ["--api=work", "--api=args", "--pc-sampling --pc-mode=serial"])
def test_windows_switch_in_the_middle_of_other_threads_calls(cuda_player, flags):
    rounds = "start launch=5 sleep=25 stop sleep=15 other=1 " * 8
    trace = cuda_player.play(f"open flood=1 {rounds} flood=0", "--capture=api", *flags.split())
    found, row = counts(trace), summary(trace)
    assert found["increment"] == 40 and "other" not in found
    assert row["launches"] == row["kernels"]


@pytest.mark.parametrize("value", ["region:", "region", "API", "nvtx"])
def test_an_unknown_capture_is_refused(kp, value):
    result = kp.run("record", f"--capture={value}", "true", status=125)
    assert "all, api, regions or region:NAME" in result.stderr


def test_env_carries_the_capture(kp):
    variables = kp.run("env", "--format=dotenv", "--capture=region:step").stdout
    assert "KERNPATH_CAPTURE=region:step\n" in variables
    assert f"KERNPATH_AGENT={kp.agent}\n" in variables
