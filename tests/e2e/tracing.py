"""Runs `kernpath trace`, to its end or step by step."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time

import pytest

from harness import ROOT, TIMEOUT_S, line_of

CALLS_SOURCE = ROOT / "tests" / "programs" / "calls" / "calls.c"
COUNTED = "clGetPlatformInfo"


def call_line(marker):
    return line_of(CALLS_SOURCE, f"line: {marker}")


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def counted(calls):
    """The places that opencl_calls gave its counted calls."""
    return [call["args"]["param_value_size"] for call in calls if call["name"] == COUNTED]


def wait_for(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def read_line(stream):
    assert select.select([stream], [], [], TIMEOUT_S)[0]
    line = stream.readline().decode()
    assert line
    return line


class Tracing:
    def __init__(self, kp):
        self.kp = kp
        self.temporary = kp.folder / "temporary"
        self.temporary.mkdir()
        kp.env["TMPDIR"] = str(self.temporary)

    @property
    def program(self):
        return self.kp.built("bin/opencl_calls")

    def run(self, *command, flags=(), **options):
        result = self.kp.run("trace", *flags, "--", *command, **options)
        assert self.leftovers() == []
        return result

    def play(self, *scene, **options):
        result = self.run(self.program, *scene, **options)
        assert result.stdout.endswith("done\n")
        return result

    def calls(self, *command, flags=(), **options):
        """The calls of a run that lost none, each once, as it ended."""
        output = self.kp.folder / "calls.json"
        self.run(*command, flags=["--strict", "--format=json", "-o", output, *flags], **options)
        return [call for call in parsed(output.read_text()) if call["state"] != "running"]

    @contextlib.contextmanager
    def started(self, *scene, flags=(), launcher=()):
        """The wrapper, with unbuffered pipes for its three streams."""
        command = [self.kp.executable, "trace", *flags, "--", *launcher, self.program, *scene]
        with subprocess.Popen(
            [str(word) for word in command],
            cwd=self.kp.folder,
            env=self.kp.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            # A shell ignores it in a job that it starts in the background.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as wrapper:
            try:
                yield wrapper
            finally:
                if wrapper.poll() is None:
                    os.killpg(wrapper.pid, signal.SIGKILL)

    def leftovers(self):
        return list(self.temporary.glob("kernpath-*"))

    def segments(self):
        return sorted(int(path.stem) for path in self.temporary.glob("kernpath-*/*/*/*.segment"))


@pytest.fixture
def tracing(kp):
    return Tracing(kp)
