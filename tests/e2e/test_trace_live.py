"""`kernpath trace` while its program hangs or dies, and while its reader stalls or leaves."""

import json
import os
import re
import signal

import pytest

from harness import TIMEOUT_S
from tracing import COUNTED, counted, parsed, read_line, wait_for

WAIT = ["--format=json", "--only", "clWaitForEvents"]
BURST = 3000


def burst(wrapper):
    wrapper.stdin.write(b"\n")
    assert read_line(wrapper.stdout) == "burst\n"


def finish(wrapper, status=0):
    stdout, stderr = wrapper.communicate(timeout=TIMEOUT_S)
    assert wrapper.returncode == status
    assert stdout == (b"" if status else b"done\n")
    return stderr.decode()


def test_a_hanging_call_is_shown_then_and_when_it_returns(tracing):
    flags = ["--format=json", "--only", f"clWaitForEvents|{COUNTED}"]
    with tracing.started("hang", 3, flags=flags) as wrapper:
        during = [json.loads(read_line(wrapper.stderr)) for _ in range(4)]
        (ended,) = parsed(finish(wrapper))
    assert counted(during) == [0, 1, 2]
    (running,) = (call for call in during if call["name"] != COUNTED)
    assert (running["state"], running["end_ns"], running["result"]) == ("running", None, None)
    assert ended == running | {k: ended[k] for k in ("state", "end_ns", "result")}
    assert (ended["state"], ended["result"]) == ("returned", "CL_SUCCESS")


def test_text_says_that_a_call_hangs_and_that_it_never_returned(tracing):
    with tracing.started("hang", flags=WAIT[1:]) as wrapper:
        running = read_line(wrapper.stderr)
        assert running.endswith("]) <running>\n")
        os.kill(int(re.search(r"(\d+)/", running)[1]), signal.SIGKILL)
        wrapper.wait(TIMEOUT_S)
        last, ending = finish(wrapper, 137).splitlines()
    assert last == running.replace("<running>\n", "<never returned>")
    assert "was killed by SIGKILL" in ending
    assert tracing.leftovers() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_job_leaves_nothing_behind(tracing, number):
    with tracing.started("hang", flags=WAIT) as wrapper:
        read_line(wrapper.stderr)
        (folder,) = tracing.leftovers()
        assert folder.stat().st_mode & 0o777 == 0o700
        os.killpg(wrapper.pid, number)
        wrapper.wait(TIMEOUT_S)
        if number != signal.SIGKILL:
            assert json.loads(finish(wrapper, 128 + number).splitlines()[0])["end_ns"] is None
    wait_for(lambda: not tracing.leftovers())


def test_what_is_printed_is_deleted(tracing):
    flags = ["--format=json", "--only", COUNTED, "--ring-size=64K", "-o", "calls"]
    with tracing.started("bursts", BURST, flags=flags) as wrapper:
        bursts = 0
        while not (segments := tracing.segments()) or segments[-1] < 3:
            burst(wrapper)
            bursts += 1
            output = tracing.kp.folder / "calls"
            wait_for(lambda: output.read_text().count("\n") >= bursts * BURST)
        wait_for(lambda: len(tracing.segments()) == 1)
        assert finish(wrapper) == ""
    assert counted(parsed(output.read_text())) == list(range(BURST)) * bursts


def test_a_stalled_reader_holds_up_nothing_and_loses_nothing(tracing):
    with tracing.started("many", 10 * BURST, flags=["--format=json", "--only", COUNTED]) as wrapper:
        assert read_line(wrapper.stdout) == "done\n"
        assert counted(parsed(wrapper.stderr.read().decode())) == list(range(10 * BURST))
        assert wrapper.wait(TIMEOUT_S) == 0


def test_a_reader_that_is_too_slow_for_the_ring_is_told_what_it_lost(tracing):
    flags = ["--format=json", "--only", COUNTED, "--ring-size=1", "--strict"]
    with tracing.started("bursts", BURST, flags=flags) as wrapper:
        for _ in range(6):
            burst(wrapper)
            newest = wait_for(tracing.segments)[-1]
            wait_for(lambda: wait_for(tracing.segments)[-1] > newest)
            assert len(tracing.segments()) <= 3
        burst(wrapper)
        lines = wrapper.communicate(timeout=TIMEOUT_S)[1].decode().splitlines()
        assert wrapper.returncode == 125
    warnings = "\n".join(line for line in lines if line.startswith("kernpath:"))
    printed = len(parsed("\n".join(line for line in lines if not line.startswith("kernpath:"))))
    assert printed < 7 * BURST
    assert "calls are missing here, because the output was too slow" in warnings
    for count in re.findall(r"at least (\d+) calls", warnings):
        assert printed + int(count) <= 7 * BURST + 3


def test_an_interrupt_ends_the_wait_for_a_stalled_reader(tracing):
    with tracing.started("many", BURST) as wrapper:
        assert read_line(wrapper.stdout) == "done\n"
        program = re.search(r"(\d+)/", read_line(wrapper.stderr))[1]
        wait_for(lambda: not os.path.exists(f"/proc/{program}"))
        wait_for(lambda: wrapper.send_signal(signal.SIGINT) or wrapper.poll() is not None)
        assert wrapper.returncode == 0
    assert tracing.leftovers() == []


def test_a_closed_reader_does_not_end_the_program(tracing):
    with tracing.started("bursts", BURST) as wrapper:
        read_line(wrapper.stderr)
        wrapper.stderr.close()
        burst(wrapper)
        wrapper.stdin.close()
        assert wrapper.stdout.read() == b"done\n"
        assert wrapper.wait(TIMEOUT_S) == 0
    assert tracing.leftovers() == []


def test_a_full_disk_is_told_once(tracing):
    result = tracing.play("many", 10 * BURST, flags=["-o", "/dev/full"])
    (line,) = result.stderr.splitlines()
    assert "cannot write to /dev/full: No space left on device; the program goes on" in line


def test_a_process_that_outlives_the_program_is_told_of(tracing):
    script = 'mkfifo input; exec 3<>input; "$0" bursts 1 <input >&- 2>&- 3>&- & read line'
    with tracing.started(launcher=["sh", "-c", script]) as wrapper:
        pid = int(re.search(r"(\d+)/", read_line(wrapper.stderr))[1])
        os.kill(pid, signal.SIGSTOP)
        wrapper.stdin.write(b"\n")
        text = wrapper.communicate(timeout=TIMEOUT_S)[1].decode()
        os.kill(pid, signal.SIGKILL)
    assert f"pid {pid}: it is still running" in text
    assert tracing.leftovers() == []
