"""Which directory a run writes to, and what it refuses to touch."""

import os
import shutil
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def launch(kp):
    return kp.built("bin/opencl_launch")


def launches(trace):
    return sorted(row["launches"] for row in trace.rows("summary"))


def names(folder):
    return sorted(os.listdir(folder))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def assert_refused(kp, output, cause, *flags):
    before = contents(kp.folder)
    for command, status in ((("record", "touch", "ran"), 125), (("env",), 2)):
        result = kp.run(command[0], "-o", output, *flags, *command[1:], status=status)
        (line,) = result.stderr.splitlines()
        assert cause in line
        assert contents(kp.folder) == before


def test_default_names_count_up_and_report_takes_the_newest(kp, launch):
    for count in (1, 2):
        kp.run("record", launch, count)
    assert names(kp.folder) == ["opencl_launch-1.kpath", "opencl_launch-2.kpath"]
    shutil.rmtree(kp.folder / "opencl_launch-1.kpath")
    kp.run("record", launch, 3)
    assert launches(kp.open("opencl_launch-3.kpath")) == [3]
    (kp.folder / "not-a-trace.kpath").mkdir()
    assert f"{launch} 3" in kp.run("report", "summary", "--format=json").stdout


def test_default_name_passes_over_what_is_no_trace(kp):
    (kp.folder / "true-1.kpath").write_text("mine")
    kp.run("record", "--force", "true")
    assert names(kp.folder) == ["true-1.kpath", "true-2.kpath"]


def test_patterns(kp):
    result = kp.run("record", "-o", "%h.%q{JOB}.%p.%%", "sh", "-c", "echo $PPID", env={"JOB": "%h"})
    assert names(kp.folder) == [f"{socket.gethostname()}.%h.{result.stdout.strip()}.%"]


def test_a_pattern_needs_its_variable(kp):
    assert "NOT_SET" in kp.run("record", "-o", "%q{NOT_SET}", "true", status=125).stderr


@pytest.mark.parametrize("pattern", ["a%x", "a%", "%q", "%q{", "%q{}", "a%d"])
def test_bad_patterns(kp, pattern):
    assert_refused(kp, pattern, "unknown pattern")


def test_another_run_is_refused(kp, launch):
    assert_refused(kp, kp.record(launch).path, "--force")


@pytest.mark.parametrize("flags", [(), ("--force",)])
def test_what_is_no_trace_is_refused(kp, flags):
    (kp.folder / "thesis/chapters").mkdir(parents=True)
    (kp.folder / "thesis/chapters/one.tex").write_text("precious")
    for output in ("thesis", "thesis/chapters/one.tex", "."):
        assert_refused(kp, output, "is not a trace", *flags)


@pytest.mark.parametrize("output", ["missing/t.kpath", "/dev/null/t.kpath"])
def test_an_unwritable_output_is_refused(kp, output):
    assert_refused(kp, output, f"cannot write the trace {output}")


def test_force_removes_only_other_runs(kp, launch):
    trace = kp.record(launch, 1)
    earlier_part = kp.record(launch, 2, flags=["--run-id=new"])
    for folder in earlier_part.path.glob("*/"):
        if folder.is_dir():
            shutil.copytree(folder, trace.path / folder.name)
    (trace.path / "notes").mkdir()
    (trace.path / "notes/todo").write_text("mine")

    kp.run("record", "-o", trace.path, "--force", "--run-id=new", launch, 3)
    assert launches(trace) == [2, 3]
    assert (trace.path / "notes/todo").read_text() == "mine"


def test_force_with_a_mistyped_command_removes_nothing(kp, launch):
    trace = kp.record(launch, 1)
    kp.run("record", "-o", trace.path, "--force", "no-such-command", status=127)
    assert launches(trace) == [1]


def test_folders_copied_together_are_a_trace(kp, launch):
    merged = kp.open(kp.folder / "merged.kpath")
    for count in (1, 2):
        part = kp.record(launch, count, flags=["--run-id=job"]).path
        (folder,) = (path for path in part.iterdir() if path.is_dir())
        shutil.copytree(folder, merged.path / f"node{count}")
    assert launches(merged) == [1, 2]
    assert_refused(kp, merged.path, "holds another run (job)")
    kp.run("record", "-o", merged.path, "--run-id=job", launch, 3)
    assert launches(merged) == [1, 2, 3]
    kp.run("record", "-o", merged.path, "--force", launch, 4)
    assert launches(merged) == [4]


@pytest.mark.parametrize("flags, umask, modes", [((), 0, 0o700), (("--share",), 0o077, 0o750)])
def test_permissions(kp, launch, flags, umask, modes):
    trace = kp.record(launch, flags=flags, umask=umask)
    for path in [trace.path, *trace.path.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == modes & (0o777 if path.is_dir() else 0o666)


def test_ranks_replace_an_old_run_and_not_each_other(kp, launch):
    trace = kp.record(launch, 99)

    def rank(number):
        env = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_PROCID": number}
        kp.run("record", "-o", trace.path, "--force", "--strict", launch, number + 1, env=env)

    at_once(8, rank)
    trace.assert_complete()
    assert {r["rank"]: r["launches"] for r in trace.rows("summary")} == {n: n + 1 for n in range(8)}


def test_runs_that_start_at_once_each_get_one_default_name(kp):
    def start(number):
        program = ("printenv",) if number % 2 else ("env", "printenv")
        result = kp.run("record", f"--run-id={number % 3}", *program, "KERNPATH_OUTPUT")
        return number % 3, result.stdout

    assert len(set(at_once(24, start))) == len(names(kp.folder)) == 3


def test_one_of_the_runs_that_want_one_output_gets_it(kp):
    statuses = at_once(12, lambda _: kp.run("record", "-o", "t", "true", status=None).returncode)
    assert sorted(statuses) == [0] + [125] * 11


SLURM = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}
TORCHRUN_LOG = "/tmp/torchelastic_x/none_{}/attempt_0/{}/error.json"


@pytest.mark.parametrize(
    "first, second, is_one_run",
    [
        ({}, {}, False),
        (SLURM, SLURM, True),
        (SLURM, SLURM | {"SLURM_STEP_ID": 1}, False),
        (SLURM, SLURM | {"SLURM_RESTART_COUNT": 1}, False),
        ({"SLURM_JOB_ID": 7},) * 2 + (False,),
        (SLURM | {"SLURM_PTY_PORT": 4000},) * 2 + (False,),
        (SLURM | {"SLURM_STEP_ID": 4294967290},) * 2 + (False,),
        ({"PMIX_NAMESPACE": "a"}, SLURM | {"PMIX_NAMESPACE": "a"}, True),
        ({"PMIX_NAMESPACE": "a"}, {"PMIX_NAMESPACE": "b"}, False),
        ({"TORCHELASTIC_RUN_ID": "a"},) * 2 + (True,),
        ({"TORCHELASTIC_RUN_ID": "none"},) * 2 + (False,),
        (
            {"TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_ERROR_FILE": TORCHRUN_LOG.format("a", 0)},
            {"TORCHELASTIC_RUN_ID": "none", "TORCHELASTIC_ERROR_FILE": TORCHRUN_LOG.format("a", 1)},
            True,
        ),
    ],
)
def test_launchers_say_what_is_one_run(kp, first, second, is_one_run):
    for env in (first, second):
        kp.run("record", "true", env=env)
    assert len(names(kp.folder)) == (1 if is_one_run else 2)
