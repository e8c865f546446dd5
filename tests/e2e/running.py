"""Programs that are looked at, or killed, while they are being recorded."""

import glob
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import TIMEOUT_S


def eventually(look, is_right):
    """What `look` gives once it is right. The machine's speed decides nothing."""
    deadline = time.monotonic() + TIMEOUT_S
    while not is_right(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.2)
    return seen


def collector_of(trace):
    """The one process that has a file of the trace open."""
    holders = set()
    # Unlike Path.glob, it passes over a process that ends meanwhile.
    for link in map(Path, glob.glob("/proc/[0-9]*/fd/*")):
        with suppress(OSError):
            if os.readlink(link).startswith(f"{trace}/"):
                holders.add(int(link.parts[2]))
    (pid,) = holders
    return pid


class Running:
    def __init__(self, wrapper, trace):
        self.wrapper = wrapper
        self.trace = trace
        self.pid = int(wrapper.stdout.readline())

    def collector(self):
        return collector_of(self.trace.path)

    def finish(self, text=""):
        """Gives the program its input, and returns the status, stdout and stderr of `record`."""
        stdout, stderr = self.wrapper.communicate(text, timeout=TIMEOUT_S)
        return self.wrapper.returncode, stdout, stderr

    def final_state(self):
        return eventually(
            lambda: self.trace.rows("summary")[0]["state"], lambda state: state != "running"
        )


@contextmanager
def running(kp, *program, flags=(), env=None):
    """Records a program whose first line is its pid, in a process group of its own."""
    trace = kp.open(kp.folder / "running.kpath")
    command = [kp.executable, "record", "-o", trace.path, *flags, "--", *program]
    with subprocess.Popen(
        [str(word) for word in command],
        cwd=kp.folder,
        env=kp.env | (env or {}),
        text=True,
        start_new_session=True,
        **{name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")},
    ) as wrapper:
        try:
            yield Running(wrapper, trace)
        finally:
            if wrapper.poll() is None:
                os.killpg(wrapper.pid, signal.SIGKILL)
