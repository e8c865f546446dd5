"""`record` and `env`: how the program runs, and which variables it gets."""

import os
import shlex
import signal
import subprocess
import sys

import pytest

HOOKS = ("CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "OPENCL_LAYERS", "OCL_ICD_FILENAMES")


@pytest.fixture
def launch(kp):
    return kp.built("bin/opencl_launch")


def variables_in(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def launches(trace):
    return sorted(row["launches"] for row in trace.rows("summary"))


def shell(kp, script, **options):
    return kp.execute("sh", "-ec", script, env={"KP": kp.executable}, **options)


def test_streams_and_arguments_are_the_programs(kp):
    script = 'cat; printf "[%s]" "$@"; echo problem >&2'
    trace = kp.record("sh", "-c", script, "sh", "-o", "", "a b", "--help", input="in\n")
    assert trace.stdout == "in\n[-o][][a b][--help]"
    assert trace.stderr.startswith("problem\n")


def test_the_command_ends_the_options(kp):
    assert kp.run("record", "-q", "echo", "--force", "-q").stdout == "--force -q\n"


@pytest.mark.parametrize("redirections", ["", "<&- 2>&- 7</dev/null"])
def test_the_program_has_the_same_descriptors(kp, redirections):
    command = f"ls /proc/self/fd {redirections}"
    assert shell(kp, f'"$KP" record {command}').stdout == shell(kp, command).stdout


def test_a_pipe_ends_when_the_program_closes_it(kp):
    command = [kp.executable, "record", "sh", "-c", "echo hello; exec >&-; read line"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=kp.folder, env=kp.env, **pipes) as wrapper:
        assert wrapper.stdout.read() == b"hello\n"
        assert wrapper.poll() is None


@pytest.mark.parametrize("status", [0, 1, 42, 127, 255])
def test_exit_status(kp, status):
    trace = kp.record("sh", "-c", f"exit {status}", status=status)
    assert (f"exited with status {status}" in trace.stderr) == (status != 0)


@pytest.mark.parametrize("name", ["SEGV", "KILL", "TERM"])
def test_death_by_signal_is_named(kp, name):
    status = 128 + getattr(signal, f"SIG{name}")
    trace = kp.record("sh", "-c", f"ulimit -c 0; kill -{name} $$", flags=["-q"], status=status)
    assert f"killed by SIG{name}" in trace.stderr


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("no-such-command", 127, "command not found"),
        ("./no-such-file", 127, "No such file"),
        ("./orphan", 127, "interpreter is missing"),
        ("./data", 126, "Permission denied"),
        ("/", 126, "Permission denied"),
    ],
)
def test_a_command_that_cannot_start_leaves_nothing(kp, command, status, cause):
    (kp.folder / "data").touch()
    (kp.folder / "orphan").write_text("#!/no/such/interpreter\n")
    (kp.folder / "orphan").chmod(0o755)
    (line,) = kp.run("record", command, status=status).stderr.splitlines()
    assert command in line and cause in line
    assert sorted(os.listdir(kp.folder)) == ["data", "orphan"]


def test_follows_children_and_exec_into_other_directories(kp, launch):
    kp.run("record", "-o", "t.kpath", "sh", "-c", f"cd /; {launch} 1; {launch} 2; exec {launch} 3")
    trace = kp.open("t.kpath")
    trace.assert_complete()
    assert launches(trace) == [1, 2, 3]
    assert {row["command"] for row in trace.rows("summary")} == {f"{launch} {n}" for n in (1, 2, 3)}


HOLDS_A_RECORDING = """
import os, signal, sys, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
cl.enqueue_marker(queue).wait()
print(os.getpid(), flush=True)
if sys.argv[1] == "die":
    os.kill(os.getpid(), signal.SIGKILL)
os.closerange(0, 3)
signal.pause()
"""


def test_waits_for_the_collector_of_a_killed_program(kp):
    pytest.importorskip("pyopencl")
    trace = kp.record(sys.executable, "-c", HOLDS_A_RECORDING, "die", status=128 + signal.SIGKILL)
    assert "still" not in trace.stderr
    assert trace.by("name", "api")["clWaitForEvents"]["count"] == 1


def test_does_not_wait_for_a_daemon(kp):
    pytest.importorskip("pyopencl")
    daemon = shlex.join([sys.executable, "-c", HOLDS_A_RECORDING, "live"])
    trace = kp.record("sh", "-c", f"({daemon} &) | head -1")
    os.kill(int(trace.stdout), signal.SIGKILL)
    assert "still being written" not in trace.stderr


def test_quiet_drops_the_summary_and_keeps_warnings(kp, launch):
    assert "increment" in kp.record(launch).stderr
    assert kp.record(launch, flags=["-q"]).stderr == ""
    assert kp.record("true", flags=["-q"]).stderr != ""


def test_strict(kp, launch):
    kp.record(launch, flags=["--strict"])
    assert "--strict" in kp.record("true", flags=["--strict"], status=125).stderr
    kp.record("false", flags=["--strict"], status=1)
    kp.record("true", env={"KERNPATH_STRICT": 1}, status=125)


def test_flags_win_over_variables(kp):
    env = {"KERNPATH_STACKS": "none", "KERNPATH_GRAPHS": "whole", "KERNPATH_OUTPUT": "from-env"}
    seen = variables_in(kp.run("record", "--stacks=python", "env", env=env).stdout)
    assert seen["KERNPATH_STACKS"] == "python"
    assert seen["KERNPATH_GRAPHS"] == "whole"
    assert seen["KERNPATH_OUTPUT"] == str(kp.folder / "from-env")

    seen = variables_in(kp.run("record", "--stacks=auto", "--force", "env", env=env).stdout)
    assert seen.keys().isdisjoint({"KERNPATH_STACKS", "KERNPATH_FORCE"})


def test_cupti_is_found_from_any_directory(kp):
    (kp.folder / "libcupti.so").touch()
    seen = variables_in(kp.record("env", flags=["--cupti", "libcupti.so"]).stdout)
    assert seen["KERNPATH_CUPTI"] == str(kp.folder / "libcupti.so")


def test_sets_only_the_hooks_of_wanted_sources(kp):
    seen = variables_in(kp.record("env", flags=["--sources=nvtx"]).stdout)
    assert {name: seen[name] for name in HOOKS if name in seen} == {
        "NVTX_INJECTION64_PATH": str(kp.agent)
    }


def test_adds_itself_once_to_the_users_lists(kp):
    env = {"OPENCL_LAYERS": "/mine/a.so:/old/libkernpath-agent.so:/mine/b.so"}
    seen = variables_in(kp.record(kp.executable, "record", "env", env=env).stdout)
    assert seen["OPENCL_LAYERS"] == f"/mine/a.so:/mine/b.so:{kp.agent}"
    assert seen["OCL_ICD_FILENAMES"] == str(kp.agent)


@pytest.mark.parametrize("uses_a_device", [False, True])
def test_another_tool_keeps_its_hook(kp, launch, uses_a_device):
    env = {"NVTX_INJECTION64_PATH": "/opt/other/inject.so"}
    command = ("sh", "-c", f"echo $NVTX_INJECTION64_PATH; {launch if uses_a_device else ''}")
    trace = kp.record(*command, env=env, flags=["-q"])
    assert trace.stdout.startswith("/opt/other/inject.so\n")
    assert trace.stderr.count("/opt/other/inject.so") == 1
    assert "--sources" in trace.stderr
    kp.record(*command, env=env, flags=["--strict"], status=125)
    assert "inject.so" not in kp.record(*command, env=env, flags=["--sources=opencl"]).stderr


def test_a_nested_record_joins_the_outer_trace(kp, launch):
    trace = kp.record("sh", "-c", f"{launch} 1; {kp.executable} record {launch} 2")
    assert launches(trace) == [1, 2]
    assert os.listdir(kp.folder) == [trace.path.name]


def test_a_nested_record_with_an_output_is_a_run_of_its_own(kp, launch):
    inner = f"{kp.executable} record -o inner.kpath {launch} 2"
    trace = kp.record("sh", "-c", f"{launch} 1; {inner}; {inner}", flags=["--force"], status=125)
    assert "holds another run" in trace.stderr
    assert launches(trace) == [1]
    assert launches(kp.open("inner.kpath")) == [2]


@pytest.mark.parametrize("flags, name", [("-o \"it's 100%%\"", "it's 100%"), ("", None)])
def test_env_serves_several_processes_as_one_run(kp, launch, flags, name):
    script = f"""
        eval "$("$KP" env {flags})"
        test -z "$(ls)"
        cd /
        {launch} 1 & {launch} 2 & {launch} 3; wait
        "$KP" record {launch} 4
    """
    shell(kp, script)
    assert os.listdir(kp.folder) == [name or "opencl_launch-1.kpath"]
    trace = kp.open(next(kp.folder.iterdir()))
    trace.assert_complete()
    assert launches(trace) == [1, 2, 3, 4]


def test_env_expands_patterns_in_each_process(kp, launch):
    shell(kp, f'eval "$("$KP" env -o %q{{PART}}.kpath)"; PART=a {launch} 1; PART=b {launch} 2')
    assert [launches(kp.open(f"{part}.kpath")) for part in "ab"] == [[1], [2]]


def test_env_as_dotenv_replaces_a_run_only_with_force(kp, launch):
    trace = kp.record(launch, 1)
    flags = ("env", "-o", trace.path, "--format", "dotenv")
    assert kp.run(*flags, status=2).stdout == ""
    env = variables_in(kp.run(*flags, "--force").stdout)
    assert launches(trace) == [1]
    for count in (2, 3):
        kp.execute(launch, count, env=env)
    assert launches(trace) == [2, 3]


def test_a_second_env_undoes_the_first(kp):
    script = """
        eval "$("$KP" env -o a --stacks=none)"; echo "FIRST=$KERNPATH_RUN_ID"
        eval "$("$KP" env -o b --stacks=auto --sources=nvtx)"; env
    """
    seen = variables_in(shell(kp, script).stdout)
    assert seen["KERNPATH_RUN_ID"] != seen["FIRST"]
    assert seen.keys().isdisjoint({"KERNPATH_STACKS", "OPENCL_LAYERS"})
