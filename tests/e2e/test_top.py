"""`kernpath top`, in a pipe and in a tmux server of the test's own."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import TIMEOUT_S
from running import eventually, running
from scripted import MS, S, Process, native, python, write

HOSTILE = "a\x1b[2J\x1b]0;owned\x07\r\n\u202e\x9b\udcff界z"
SHOWN = r"a\x1b[2J\x1b]0;owned\x07\x0d\n\u202e\u009b\xff界z"


def table(text, title):
    """The rows under a title, each as its cells but for the bar."""
    lines = text[text.index(title):].split("\n\n")[0].splitlines()[1:]
    return [re.split(r"\s{2,}", re.sub("[#▏▎▍▌▋▊▉█]", " ", line).strip()) for line in lines]


def counts(text):
    rows = table(text, "kernel or copy") if "kernel or copy" in text else []
    return {row[-1]: row[2] for row in rows if len(row) > 3}


def at(line):
    return [python("main", "train.py", 1), python("step", "train.py", line)]


@pytest.fixture
def trace(kp):
    """Two ranks on one device for 10 s. `early` is over before the last 5 s."""
    first, second = Process(pid=1, rank=0), Process(pid=2, rank=1)
    first.kernel("early", S, 2 * S, at(10))
    second.kernel("early", 2 * S, 2 * S, at(10))
    for n in range(4):
        first.kernel("late", (6 + n) * S, 250 * MS, at(20 + n % 2))
    return write(kp, first.end(10 * S), second.end(10 * S))


def top(trace, *flags, **options):
    return trace.kp.run("top", trace.path, *flags, **options).stdout


def test_a_finished_trace_is_printed_once_and_whole(trace):
    text = top(trace)
    assert text.startswith("ended at 10.0 s: 6 kernels, 0 dropped, 2 processes, ")
    assert text.count("ended") == 1 and "\x1b" not in text
    assert table(text, "busy") == [["40.0%", "4.00 s", "0", "Scripted GPU"]]
    assert table(text, "kernel or copy") == [
        ["80.0%", "4.00 s", "2", "2.00 s", "early"],
        ["20.0%", "1.00 s", "4", "250 ms", "late"],
    ]
    assert [row[1:] for row in table(text, "issued at")] == [
        ["4.00 s", "2", "2.00 s", "train.py:10 step"],
        ["500 ms", "2", "250 ms", "train.py:20 step"],
        ["500 ms", "2", "250 ms", "train.py:21 step"],
    ]


def test_options_choose_the_rows(trace):
    assert counts(top(trace, "--rank=1")) == {"early": "1"}
    assert "no process of that rank" in top(trace, "--rank=2")
    assert counts(top(trace, "--sort=count", "--top=1")) == {"late": "4"}
    paths = top(trace, "--view=paths", env={"LC_ALL": "C"})
    assert "early\n    train.py:10 step < train.py:1 main\n" in paths


def test_what_is_missing_is_said(kp):
    light, windowed = Process(pid=1), Process(pid=2)
    light.property("light", "1")
    light.kernel("counted", MS, None)
    light.say("loss", cause=0, count=17)
    text = top(write(kp, light))
    assert text.startswith("ended, incomplete at 1.00 s: 1 kernel, 17 dropped")
    assert "[ring-full]" in text
    assert table(text, "busy")[0][:2] == ["-", "-"]
    assert table(text, "kernel or copy") == [["-", "-", "1", "-", "counted"]]

    windowed.property("capture", "api")
    windowed.kernel("timed", MS, MS)
    text = top(write(kp, windowed, name="windowed.kpath"))
    assert table(text, "busy")[0][:2] == ["-", "1.00 ms"] and "windows" in text


def test_an_unreadable_process_hides_no_other(trace):
    shutil.copytree(trace.path / "node-1", trace.path / "a-copy")
    for segment in (trace.path / "a-copy").iterdir():
        segment.write_bytes(b"nonsense" * 100)
    text = top(trace)
    assert text.startswith("ended, incomplete") and counts(text) == {"early": "2", "late": "4"}


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("missing", "missing"),
        ("a b", "'b' is a second"),
        ("--interval=1ms", "100ms"),
        ("--count=0", "1 or more"),
        ("--view=x", "overview"),
    ],
)
def test_bad_usage_is_named(kp, arguments, cause):
    assert cause in kp.run("top", *arguments.split(), status=2).stderr


def start_top(trace):
    command = [trace.kp.executable, "top", trace.path, "--interval=100ms"]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen(command, env=trace.kp.env, text=True, **pipes)


def test_a_pipe_gets_updates_until_the_recording_ends(job, double_player):
    job.record(double_player).do("launch=2 wait")
    eventually(lambda: top(job.trace, "--count=1", "--all"), counts)
    assert top(job.trace, "-n3", "--interval=100ms").count("running at") == 3

    dropped, followed = start_top(job.trace), start_top(job.trace)
    assert dropped.stdout.readline().startswith("running at")
    dropped.stdout.close()
    assert (dropped.wait(TIMEOUT_S), dropped.stderr.read()) == (0, "")
    job.do("launch=1 wait")
    job.finish()
    last = followed.communicate(timeout=TIMEOUT_S)[0].split("ended at")[1]
    assert followed.returncode == 0 and list(counts(last).values()) == ["3"]


def test_a_hung_kernel_is_named(double):
    with running(double.kp, double.scenes, "hang", 3_600_000) as run:
        pattern = r"\d+ unfinished and in no figure, the oldest for .* s: spin\n"
        eventually(lambda: top(run.trace, "-n1"), re.compile(pattern).search)


class Tmux:
    """One window with a shell that has job control, and changes no mode of its terminal."""

    def __init__(self, kp):
        self.kp = kp
        shell = "env PS1=ready: LC_ALL=C.UTF-8 sh -i"
        self("-f", os.devnull, "new-session", "-d", "-x", 80, "-y", 24, shell)
        self.wait_for("ready:")
        self.first_modes = self.modes()

    def __call__(self, *words):
        return self.kp.execute("tmux", "-u", "-S", "tmux", *words).stdout

    def ask(self, *names):
        return self("display-message", "-p", " ".join(f"#{{{name}}}" for name in names)).split()

    def screen(self):
        return self("capture-pane", "-p")

    def wait_for(self, *texts):
        return eventually(self.screen, lambda screen: all(text in screen for text in texts))

    def press(self, *keys):
        self("send-keys", *keys)

    def start_top(self, *arguments):
        self.press(shlex.join(map(str, [self.kp.executable, "top", *arguments])), "Enter")
        self.wait_for("q quit")

    def top_pid(self):
        (shell,) = self.ask("pane_pid")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text())

    def modes(self):
        tty, *flags = self.ask("pane_tty", "alternate_on", "cursor_flag", "wrap_flag")
        return self.kp.execute("stty", "-g", "-F", tty).stdout, flags

    def wait_until_restored(self):
        eventually(self.modes, self.first_modes.__eq__)
        assert "q quit" not in self.screen()


@pytest.fixture
def tmux(kp):
    if not shutil.which("tmux"):
        pytest.skip("tmux is not installed")
    try:
        yield Tmux(kp)
    finally:
        kp.execute("tmux", "-S", "tmux", "kill-server", status=None)


def test_the_screen_follows_a_recording(tmux, job, double_player):
    job.record(double_player)
    tmux.start_top(job.trace.path.name, "--all", "--interval=100ms")
    for launches, total in (2, "2"), (3, "5"):
        job.do(f"launch={launches} wait")
        screen = eventually(tmux.screen, lambda screen: total in counts(screen).values())
    assert screen.startswith("running at") and "issued at" in screen

    tmux.press("p")
    tmux.wait_for("paused at")
    job.record(double_player).do("launch=1 wait")
    job.finish()
    assert "5 kernels" in tmux.screen()
    tmux.press("p")
    tmux.wait_for("ended at", "6 kernels, 0 dropped, 2 processes")


def test_keys(tmux, trace):
    tmux.start_top(trace.path.name)
    tmux.press("a")
    screen = tmux.wait_for("the last 4.50 s", "q quit")
    assert counts(screen) == {"late": "4"}
    assert table(screen, "busy")[0][:2] == ["22.2%", "1.00 s"]

    tmux.press("a", "2", "s")
    tmux.wait_for("all 10.0 s, by count")
    eventually(tmux.screen, lambda screen: list(counts(screen)) == ["late", "early"])
    for key, text in zip(["Down", "Up", "End", "Home"], 2 * ["from row 2", "by count\n"]):
        tmux.press(key)
        tmux.wait_for(text)
    tmux.press("F5", "Tab")
    assert "kernel or copy" not in tmux.wait_for("issued at", "train.py:21")
    tmux.press("4")
    tmux.wait_for("train.py:10 step ‹ train.py:1 main")


def test_hostile_names_stay_text_at_every_size(tmux, kp):
    p = Process()
    for n in range(60):
        path = [native(HOSTILE, f"f{n}.c", n + 1)]
        p.kernel(f"k{n} {HOSTILE}", n * MS, 1000 + n, path, queue=p.queue(name=HOSTILE))
    p.say("notice", id="odd", message=HOSTILE)
    tmux.start_top(write(kp, p).path.name)
    title = tmux.ask("pane_title")
    for width, height in (150, 50), (44, 14), (12, 3), (3, 1), (120, 30):
        tmux("resize-window", "-x", width, "-y", height)

        def fits(screen):
            lines = screen.splitlines()
            return lines[height - 1].startswith("q ") and (height < 2 or lines[0][:5] == "ended")

        eventually(tmux.screen, fits)
    screen = tmux.wait_for(f"k59 {SHOWN}", f"f59.c:60 {SHOWN}", f"[odd] {SHOWN}", "more lines")
    assert table(screen, "busy")[0][-1] == SHOWN and tmux.ask("pane_title") == title


@pytest.mark.parametrize("way", ["q", "C-c", "C-d", "SIGTERM", "SIGHUP", "SIGUSR1"])
def test_every_way_out_restores_the_terminal(tmux, trace, way):
    tmux.start_top(trace.path.name)
    assert tmux.modes()[1] == ["1", "0", "0"]
    if way.startswith("SIG"):
        os.kill(tmux.top_pid(), signal.Signals[way])
    else:
        tmux.press(way)
    tmux.wait_until_restored()
    tmux.press("echo status $?", "Enter")
    number = {"q": 0, "C-d": 0, "C-c": 130}.get(way)
    tmux.wait_for(f"status {128 + signal.Signals[way] if number is None else number}\n")


def test_suspending_restores_it_for_the_time(tmux, trace):
    tmux.start_top(trace.path.name)
    for _ in range(2):
        tmux.press("C-z")
        tmux.wait_until_restored()
        tmux.press("fg", "Enter")
        tmux.wait_for("ended at", "q quit")
    tmux.press("q")
    tmux.wait_until_restored()


def test_an_error_shows_on_the_restored_terminal(tmux, kp):
    trace = kp.record("true")
    tmux.start_top(trace.path.name, "--interval=100ms")
    tmux.wait_for("no process has used a GPU API yet")
    shutil.rmtree(trace.path)
    tmux.wait_for("kernpath: ")
    tmux.wait_until_restored()


def test_it_ends_with_its_terminal_even_under_nohup(tmux, trace):
    tmux.press("trap '' HUP", "Enter")
    tmux.start_top(trace.path.name)
    state = Path(f"/proc/{tmux.top_pid()}/exe")
    tmux("kill-server")
    eventually(state.exists, False.__eq__)
