"""A signal reaches the program exactly once, however it is sent."""

import fcntl
import os
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT_S

PRINT_SIGNALS = (sys.executable, ROOT / "tests/programs/cli/print_signals.py")
KERNEL = 0


class Job:
    def __init__(self, wrapper):
        self.wrapper = wrapper
        self.pid = int(wrapper.stdout.readline())

    def next_signal(self):
        return tuple(map(int, self.wrapper.stdout.readline().split()))

    def assert_no_more_signals(self):
        """The wrapper takes the highest signal last, so whatever it had to pass on comes first."""
        self.wrapper.send_signal(signal.SIGRTMAX)
        assert self.next_signal() == (signal.SIGRTMAX, self.wrapper.pid)
        assert self.wrapper.wait(TIMEOUT_S) == 0

    def children(self):
        pids = (int(entry.name) for entry in Path("/proc").glob("[0-9]*"))
        return [pid for pid in pids if status_of(pid)[1] == str(self.wrapper.pid)]


def status_of(pid):
    """State, parent, and so on."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z", ""]


def wait_for_state(pid, states):
    deadline = time.monotonic() + TIMEOUT_S
    while status_of(pid)[0] not in states:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def start(kp):
    wrappers = []

    def start_job(*prefix, **options):
        command = [kp.executable, "record", "--", *prefix, *PRINT_SIGNALS]
        options.setdefault("preexec_fn", os.setpgrp)
        wrappers.append(
            subprocess.Popen(command, cwd=kp.folder, env=kp.env, stdout=subprocess.PIPE, **options)
        )
        return Job(wrappers[-1])

    yield start_job
    for wrapper in wrappers:
        wrapper.kill()
        wrapper.communicate()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGWINCH", "SIGRTMIN"])
def test_to_the_wrapper_then_the_group_then_the_wrapper(start, name):
    number, job = getattr(signal, name), start()
    job.wrapper.send_signal(number)
    assert job.next_signal() == (number, job.wrapper.pid)

    os.killpg(job.wrapper.pid, number)
    assert job.next_signal() == (number, os.getpid())
    job.wrapper.send_signal(signal.SIGRTMIN + 1)
    assert job.next_signal() == (signal.SIGRTMIN + 1, job.wrapper.pid)

    job.wrapper.send_signal(number)
    assert job.next_signal() == (number, job.wrapper.pid)
    job.assert_no_more_signals()


def test_to_every_process_as_a_batch_system_does(start):
    job = start()
    for pid in [*job.children(), job.wrapper.pid]:
        os.kill(pid, signal.SIGTERM)
    assert job.next_signal() == (signal.SIGTERM, os.getpid())
    job.assert_no_more_signals()


def test_to_a_group_that_the_program_has_left(start):
    job = start("setsid")
    os.killpg(job.wrapper.pid, signal.SIGTERM)
    assert job.next_signal() == (signal.SIGTERM, job.wrapper.pid)
    job.assert_no_more_signals()


def test_only_the_wrapper_goes_by_the_name_kernpath(start):
    job = start()
    job.wrapper.send_signal(signal.SIGUSR1)
    job.next_signal()
    (helper,) = set(job.children()) - {job.pid}
    for file in ("comm", "cmdline"):
        assert b"kernpath" not in Path(f"/proc/{helper}/{file}").read_bytes()


def test_ctrl_c_and_hangup_on_a_terminal(start):
    master, terminal = os.openpty()

    def take_terminal():
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    job = start(stdin=terminal, preexec_fn=take_terminal)
    os.close(terminal)
    os.write(master, b"\x03")
    assert job.next_signal() == (signal.SIGINT, KERNEL)
    # A hangup goes to the session's leader alone.
    os.close(master)
    assert job.next_signal() == (signal.SIGHUP, job.wrapper.pid)
    assert job.next_signal() == (signal.SIGCONT, job.wrapper.pid)
    job.assert_no_more_signals()


@pytest.mark.parametrize("stop", [os.kill, os.killpg])
@pytest.mark.parametrize("resume", [os.kill, os.killpg])
def test_the_job_stops_and_goes_on(start, stop, resume):
    job = start()
    stop(job.wrapper.pid, signal.SIGTSTP)
    _, status = os.waitpid(job.wrapper.pid, os.WUNTRACED)
    assert os.WSTOPSIG(status) == signal.SIGTSTP
    assert status_of(job.pid)[0] == "T"
    resume(job.wrapper.pid, signal.SIGCONT)
    assert job.next_signal()[0] == signal.SIGCONT
    job.assert_no_more_signals()


def test_a_stop_of_the_program_alone_leaves_the_wrapper_running(start):
    job = start()
    os.kill(job.pid, signal.SIGSTOP)
    wait_for_state(job.pid, "T")
    os.kill(job.pid, signal.SIGCONT)
    assert job.next_signal() == (signal.SIGCONT, os.getpid())
    job.assert_no_more_signals()


def test_killing_the_wrapper_leaves_nothing_running(start):
    job = start()
    children = job.children()
    assert job.pid in children
    job.wrapper.kill()
    for pid in children:
        wait_for_state(pid, "ZX")


def test_the_program_inherits_mask_and_dispositions(kp):
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        for number in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)

    command = ("grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status")
    plain = kp.execute(*command, preexec_fn=prepare).stdout
    assert plain != kp.execute(*command).stdout
    assert kp.record(*command, preexec_fn=prepare).stdout == plain


def test_a_closed_stderr_does_not_change_the_exit_status(kp):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as broken:
        command = [kp.executable, "record", "sh", "-c", "exit 7"]
        assert subprocess.run(command, cwd=kp.folder, env=kp.env, stderr=broken).returncode == 7
