"""Long work shows one line on a terminal. An export into a pipe that nobody reads is such work."""

import os
import pty
import re
import select
import subprocess
import termios
import time
from contextlib import contextmanager

import pytest
from harness import ROOT, TIMEOUT_S

TRACE = ROOT / "tests" / "fixtures" / "stalls.kpath"
WIPE = "\r\033[K"
# Longer than the line needs to appear.
LONG_S = 1.5


def rest_of(terminal):
    text = b""
    try:
        while chunk := os.read(terminal, 65536):
            text += chunk
    except OSError:  # How a terminal says that its other side has closed.
        pass
    return text.decode()


def finish(kp, export):
    written = (kp.folder / "pipe").read_bytes()
    assert export.wait(TIMEOUT_S) == 0
    assert written.decode() == kp.run("export", "--format=timemory", "-o-", TRACE).stdout


@contextmanager
def held_export(kp, stderr, kind="xterm"):
    os.mkfifo(kp.folder / "pipe")
    command = [kp.executable, "export", "--format=timemory", "-o", "pipe", TRACE]
    env = kp.env | {"TERM": kind}
    with subprocess.Popen(command, cwd=kp.folder, env=env, stderr=stderr) as export:
        try:
            yield export
        finally:
            export.kill()


@pytest.mark.parametrize("columns", (80, 20))
def test_a_terminal_shows_progress_and_is_left_clean(kp, columns):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    with held_export(kp, theirs) as export:
        os.close(theirs)
        assert select.select([ours], [], [], TIMEOUT_S)[0]
        finish(kp, export)
    before, *lines, after = rest_of(ours).split(WIPE)
    os.close(ours)
    assert before == "" and "exporting" not in after
    shown = [line for line in lines if line]
    pattern = r"kernpath: exporting.* \([1-9]\d* s\)" if columns == 80 else "kernpath: exporting"
    assert shown and all(re.fullmatch(pattern, line) for line in shown), shown


def test_a_dumb_terminal_gets_none(kp):
    ours, theirs = pty.openpty()
    with held_export(kp, theirs, "dumb") as export:
        os.close(theirs)
        time.sleep(LONG_S)
        finish(kp, export)
    assert "exporting" not in rest_of(ours)
    os.close(ours)


def test_a_pipe_gets_none(kp):
    with held_export(kp, subprocess.PIPE) as export:
        time.sleep(LONG_S)
        finish(kp, export)
        assert b"exporting" not in export.stderr.read()
