"""A full disk, low limits, a lost collector: the program ends as it would, and the report says why.

Each fault is made with a limit on the test's own processes, or a mount in its own namespace.
"""

import os
import resource
import signal
import subprocess

import pytest

from cuda_harness import summary
from running import eventually, running

MB = 1 << 20
# $1 is the size of the disk, and $2 a command that runs with the disk at ./disk.
ON_SMALL_DISK = """
mkdir disk && mount -t tmpfs -o "size=$1" none disk || exit 99
sh -c "$2"; status=$?
cp -r disk/t.kpath .; exit $status
"""


@pytest.fixture
def program(kp):
    return kp.built("bin/life_cycle")


def skip_if_sanitized(kp):
    if kp.is_sanitized:
        pytest.skip("AddressSanitizer needs more address space and descriptors than these limits")


def on_small_disk(kp, size, command):
    namespace = ["unshare", "--user", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "mount", "-t", "tmpfs", "none", kp.folder]).returncode:
        pytest.skip("this user cannot mount a tmpfs in a namespace")
    result = kp.execute(*namespace, "sh", "-c", ON_SMALL_DISK, "sh", size, command)
    return result, kp.open(kp.folder / "t.kpath")


def test_a_disk_that_fills_up(double):
    kp = double.kp
    record = f"{kp.executable} record -o disk/t.kpath -- {double.scenes} launches 200000"
    result, trace = on_small_disk(kp, "64k", record)
    assert result.stdout == "done\n"
    assert result.stderr.count("recording stopped: cannot write") == 1
    assert "No space left on device. Make room" in trace.warnings()["stopped"]
    assert not {"damaged", "abandoned"} & set(trace.warnings())
    process = summary(trace)
    assert 0 < process["launches"] < 200000 and not process["complete"]


def test_a_disk_that_is_full_before_the_first_launch(double):
    kp = double.kp
    fill = f"cat /dev/zero > disk/filler 2> /dev/null; exec {double.scenes} launches 10"
    record = f"{kp.executable} record -o disk/t.kpath sh -c '{fill}'"
    result, trace = on_small_disk(kp, "64k", record)
    assert result.stdout == "done\n"
    assert not trace.report("summary")["complete"]
    assert "No space left on device" in trace.warnings()["unrecorded"]


def test_a_file_size_limit_that_leaves_no_room_for_rings(double):
    limited = f"prlimit --fsize={4 * MB} {double.scenes} launches 10; {double.scenes} launches 5"
    trace = double.kp.record("sh", "-c", limited)
    assert trace.stdout == "done\ndone\n"
    assert summary(trace)["kernels"] == 5 and not trace.report("summary")["complete"]
    assert "1 process was not recorded at all: File too large" in trace.warnings()["unrecorded"]

    double.kp.run("record", "--force", "-o", trace.path, double.scenes, "launches", 5)
    trace.assert_complete()


def test_the_message_about_a_file_size_limit_does_not_break_it(double):
    command = f"prlimit --fsize=0 {double.scenes} launches 10 2> errors"
    assert double.kp.record("sh", "-c", command).stdout == "done\n"


def test_a_trace_that_reaches_a_file_size_limit(kp, program):
    with running(kp, program, "input") as run:
        resource.prlimit(run.collector(), resource.RLIMIT_FSIZE, (8192, 8192))
        status, stdout, stderr = run.finish("20000\n")
    assert (status, stdout) == (0, "20010\n")
    assert stderr.count("recording stopped: cannot write") == 1
    assert "File too large. Raise `ulimit -f`" in run.trace.warnings()["stopped"]


@pytest.mark.parametrize("descriptors", range(4, 10))
def test_a_low_descriptor_limit(double, descriptors):
    skip_if_sanitized(double.kp)
    limited = ["prlimit", f"--nofile={descriptors}", double.scenes, "launches", 10]
    trace = double.kp.record(*limited)
    assert trace.stdout == "done\n"
    if trace.report("summary")["complete"]:
        assert summary(trace)["kernels"] == 10
    else:
        assert "open files" in "".join(trace.warnings().values())


def with_memory(double, megabytes):
    skip_if_sanitized(double.kp)
    trace = double.kp.record("prlimit", f"--as={megabytes * MB}", double.scenes, "launches", 1000)
    assert trace.stdout == "done\n"
    return trace


@pytest.mark.parametrize("megabytes", [12, 100])
def test_a_low_memory_limit_is_left_to_the_program(double, megabytes):
    assert "Cannot allocate memory" in with_memory(double, megabytes).warnings()["unrecorded"]


def test_a_moderate_memory_limit_costs_nothing(double):
    trace = with_memory(double, 400)
    trace.assert_complete()
    assert summary(trace)["kernels"] == 1000


def test_a_collector_that_runs_out_of_memory(kp, program):
    skip_if_sanitized(kp)
    with running(kp, program, "input") as run:
        eventually(lambda: summary(run.trace)["kernels"], lambda kernels: kernels == 10)
        resource.prlimit(run.collector(), resource.RLIMIT_DATA, (MB, MB))
        status, stdout, stderr = run.finish("50000\n")
    assert (status, stdout) == (0, "50010\n")
    assert stderr.count("the collector ran out of memory") == 1
    assert "Cannot allocate memory" in run.trace.warnings()["stopped"]


def test_a_killed_collector_is_named_and_what_it_wrote_stays(kp, program):
    with running(kp, program, "input") as run:
        eventually(lambda: summary(run.trace)["kernels"], lambda kernels: kernels == 10)
        os.kill(run.collector(), signal.SIGKILL)
        assert run.finish("100\n")[:2] == (0, "110\n")
    assert "its collector was killed" in run.trace.warnings()["abandoned"]
    assert summary(run.trace)["kernels"] == 10


def test_the_program_exits_while_its_collector_is_stopped(kp, program):
    with running(kp, program, "input") as run:
        collector = run.collector()
        os.kill(collector, signal.SIGSTOP)
        try:
            run.wrapper.stdin.write("100\n")
            run.wrapper.stdin.flush()
            assert "the collector is still writing" in run.wrapper.stderr.readline()
            eventually(lambda: os.path.exists(f"/proc/{run.pid}"), lambda exists: not exists)
        finally:
            os.kill(collector, signal.SIGCONT)
        assert run.finish()[:2] == (0, "110\n")
    run.trace.assert_complete()
    assert summary(run.trace)["kernels"] == 110
