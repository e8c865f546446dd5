"""A job of servers that do what a test tells them, and that `kernpath ctl` steers."""

import contextlib
import subprocess
import time

import pytest

from harness import TIMEOUT_S


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Server:
    def __init__(self, kp, command, env, **options):
        self.process = subprocess.Popen(
            [str(word) for word in command],
            cwd=kp.folder,
            env=kp.env | env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )
        self.pid = self.do("")

    def begin(self, script):
        self.process.stdin.write(f"{script}\n")
        self.process.stdin.flush()

    def do(self, script):
        """Returns the program's pid, once it has done the words."""
        self.begin(script)
        reply = self.process.stdout.readline()
        assert reply, self.process.stderr.read()
        return int(reply)

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT_S)
        assert (self.process.returncode, stdout) == (0, "done\n"), stderr
        return stderr


class Job:
    def __init__(self, kp):
        self.kp = kp
        self.trace = kp.open(kp.folder / "job.kpath")
        self.servers = []

    def record(self, player, *flags, env=None, **options):
        """A server under a wrapper of its own. All are of one run."""
        wrapper = [self.kp.executable, "record", "-q", "--run-id=job", "-o", self.trace.path]
        return self.start([*wrapper, *flags, player.program, "open", "serve"], env, **options)

    def start(self, command, env=None, **options):
        self.servers.append(Server(self.kp, command, env or {}, **options))
        return self.servers[-1]

    def do(self, script):
        for server in self.servers:
            server.do(script)

    def ctl(self, *words, **options):
        return self.kp.run("ctl", *words, self.trace.path, f"--timeout={TIMEOUT_S}", **options)

    def snapshot(self, name, *flags):
        self.ctl("snapshot", "-o", name, *flags)
        return self.kp.open(self.kp.folder / name)

    def states(self):
        return [row["state"] for row in self.trace.rows("summary")]

    def finish(self):
        for server in self.servers:
            server.finish()
        wait_until(lambda: "running" not in self.states())
        self.trace.assert_complete()
        return self.trace


@pytest.fixture
def job(kp):
    made = Job(kp)
    yield made
    for server in made.servers:
        if server.process.poll() is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                server.process.communicate(timeout=10)
            server.process.kill()
