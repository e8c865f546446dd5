"""`report idle`: each cause on a trace made for it, and all against a plain oracle."""

import random
import sys
from collections import Counter
from types import SimpleNamespace

import pytest

import harness
import scripted
from events import events
from harness import FIXTURES
from idle_oracle import Oracle
from loops import Program, at, line_of
from scripted import ALLOCATE, BASE, COMPILE, COPYING, FREE, LAUNCH, MS, SIGNAL, US, WAIT, write


def charges(trace, *flags):
    """By cause and line, with start-up taken apart. It checks that all the sums agree."""
    report = trace.report("idle", *flags)
    totals = {key: sum(row["total_ns"] for row in report[key]) for key in ("rows", "by_cause")}
    assert totals["rows"] == totals["by_cause"]
    if not {"--kernel", "--region"} & set(flags):
        assert totals["rows"] == sum(device["idle_ns"] for device in report["devices"])
        for process in trace.rows("summary", *flags):
            devices = [d for d in report["devices"] if d["process"] == process["process"]]
            assert sum(device["busy_ns"] for device in devices) == process["gpu_busy_ns"]
            for device in devices:
                parts = device["busy_ns"] + device["idle_ns"] + device["unrecorded_ns"]
                assert parts == device["wall_ns"] == process["wall_ns"]
                assert process["capture"] or not device["unrecorded_ns"]

    found = Counter()
    for row in report["start_up"] + [row for row in report["rows"] if row["cause"] != "start-up"]:
        found[row["cause"], line_of(row["stack"])] += row["total_ns"]
    assert sum(found.values()) == totals["rows"]
    return found


def by_cause(found):
    causes = Counter()
    for (cause, _), time in found.items():
        causes[cause] += time
    return causes


@pytest.fixture
def program():
    """Its first kernel has run, and ended as its host went on."""
    program = Program()
    program.launch("k", 1, 10 * US)
    program.now = program.finished()
    return program


def middle(kp, program, *flags):
    found = charges(write(kp, program.end()), *flags)
    return {key: time for key, time in found.items() if key[0] not in ("start-up", "exit")}


def test_a_pause_with_no_samples_names_the_lines_around_it(kp, program):
    program.sleep(5 * MS)
    program.launch("k", 2, 10 * US)
    trace = write(kp, program.end())
    assert charges(trace) == {
        ("start-up", None): 106 * US,
        ("host", 2): 5 * MS,
        ("launch-latency", 2): 6 * US,
        ("exit", None): 50 * US,
    }
    top = trace.rows("idle")[0]
    assert (line_of(top["after"]), top["count"], top["estimated"]) == (1, 1, False)
    assert "train.py:1 main  train.py:2 main" in trace.text("idle")


def test_samples_name_the_lines_that_the_host_was_in(kp, program):
    program.sleep(3 * MS, sampled_at=5)
    program.sleep(2 * MS, sampled_at=6)
    program.sleep(100 * US)
    program.launch("k", 2, 10 * US)
    trace = write(kp, program.end())
    rows = [row for row in trace.rows("idle") if row["cause"] == "host"]
    assert [(line_of(r["stack"]), r["total_ns"]) for r in rows] == [(5, 3 * MS), (6, 2100 * US)]
    assert all(row["sampled"] and row["estimated"] and row["after"] is None for row in rows)


@pytest.mark.parametrize(
    "kind, cause", [(ALLOCATE, "allocation"), (FREE, "allocation"), (COMPILE, "compile")]
)
def test_time_in_a_call_that_blocks_is_that_calls(kp, program, kind, cause):
    program.call(kind, 3, 700 * US)
    program.launch("new", 2, 10 * US)
    assert middle(kp, program) == {
        (cause, 3): 700 * US,
        ("first-launch", 2): 4 * US,
        ("launch-latency", 2): 2 * US,
    }


def test_a_wait_gets_the_refill_but_not_a_long_pause(kp, program):
    for pause in (200 * US, 5 * MS):
        program.launch("k", 2, 20 * MS)
        program.wait(3)
        program.sleep(pause)
    program.launch("k", 4, 10 * US)
    assert middle(kp, program) == {
        ("launch-latency", 2): 6 * US,
        ("wait", 3): (3 + 200 + 6 + 3 + 6) * US,
        ("host", 4): 5 * MS,
    }


def test_a_wait_is_charged_no_more_than_it_blocked(kp, program):
    program.launch("k", 2, 48 * US)
    program.wait(3)
    program.sleep(200 * US)
    program.launch("k", 4, 10 * US)
    found = middle(kp, program)
    assert (found["wait", 3], found["host", 4]) == (53 * US, 150 * US)


def test_a_copy_blocks_if_it_is_pageable(kp, program):
    program.copy(scripted.H2D, 2, 10 * US, from_memory=scripted.PAGEABLE)
    program.now = program.finished()
    program.copy(scripted.H2D, 3, 10 * US, from_memory=scripted.PINNED)
    assert middle(kp, program) == {
        ("blocking-copy", 2): 4 * US,
        ("launch-latency", 2): 2 * US,
        ("launch-latency", 3): 6 * US,
    }


def test_gaps_in_a_replay_are_charged_to_its_nodes(kp, program):
    call, graph = program.call(LAUNCH, 2), program.process.graph(1)
    for line in (7, 8, 9):
        program.run(call, "node", line, 10 * US, graph=graph)
    expected = {("launch-latency", 2): 6 * US, ("queued", 8): US, ("queued", 9): US}
    assert middle(kp, program) == expected


def test_work_can_wait_for_a_stream_of_another_device(kp, program):
    program.device = dict(ordinal=1, uuid=2)
    program.launch("far", 2, 900 * US, stream=8)
    program.depend(SIGNAL, scripted.SIGNALS, 3, event=1, stream=8)
    program.device = {}
    program.depend(WAIT, scripted.QUEUE_WAITS, 4, event=1, stream=7)
    program.launch("k", 5, 10 * US, not_before=program.finished())
    # This event is long past, so it holds nothing back.
    program.now = program.finished()
    program.depend(WAIT, scripted.QUEUE_WAITS, 6, event=1, stream=7)
    program.launch("k", 7, 10 * US)
    causes = by_cause(found := middle(kp, program, "--device", "0"))
    assert found["stream-wait", 4] == causes["stream-wait"] == 890 * US
    assert "wait" not in causes


def test_a_helper_thread_leaves_the_pause_to_the_thread_that_runs_the_program(kp, program):
    def pause(main_line):
        for tid, line in ((1, main_line), (2, 99)):
            program.tid = tid
            program.process.event("host_sample", program.now, 2 * MS, **program.where(line))
        program.now += 2 * MS

    pause(5)
    program.launch("k", scripted.inferred(at(6)), 10 * US)
    program.now = program.finished()
    pause(7)
    program.tid = 1
    program.launch("k", 8, 10 * US)
    hosts = {line: time for (cause, line), time in middle(kp, program).items() if cause == "host"}
    assert hosts == {5: 2 * MS, 7: 2 * MS}


def test_a_compile_inside_a_launch_is_seen(kp, program):
    program.process.call("submit", program.now, 1010 * US, LAUNCH, **program.where(2))
    program.sleep(5 * US)
    program.call(COMPILE, 3, MS)
    program.launch("k", 2, 10 * US)
    assert middle(kp, program) == {("compile", 3): MS, ("launch-latency", 2): 11 * US}


def test_work_that_seems_to_precede_its_call_still_has_its_pause(kp, program):
    program.sleep(5 * MS)
    program.process.work("k", program.now - US, 10 * US, call=2, **program.where(2))
    program.call(LAUNCH, 2)
    assert middle(kp, program) == {("host", 2): 5 * MS - US}


@pytest.mark.parametrize(
    "frames, cause",
    [
        ("socket.py:socket.accept", "requests"),
        ("base_events.py:BaseEventLoop._run_once selectors.py:EpollSelector.select", "requests"),
        ("socketserver.py:serve_forever app.py:handle app.py:tokenize", "host"),
        ("/p/torch/utils/data/dataloader.py:_get_data connection.py:recv", "host"),
        ("queue.py:get threading.py:wait", "host"),
    ],
)
def test_a_wait_for_requests_is_told_from_other_waits(kp, program, frames, cause):
    path = at(1) + [at(9, *word.split(":")[::-1])[0] for word in frames.split()]
    program.sleep(5 * MS, sampled_at=path)
    program.launch("k", 2, 10 * US)
    assert middle(kp, program)[cause, 9] == 5 * MS


def test_own_cost_comes_off_the_pause_before_each_call(kp, program):
    program.process.property("own_call_ns", "500")
    program.sleep(50 * US)
    program.call(scripted.OTHER, 3, 0)
    program.launch("k", 2, 10 * US)
    trace = write(kp, program.end())
    assert (charges(trace)["kernpath", None], charges(trace)["host", 2]) == (US, 49 * US)
    assert trace.by("cause", "idle")["kernpath"]["estimated"]


def test_what_another_process_fills_is_no_fault_of_the_host(kp, program):
    other = Program(now=MS, pid=101)
    other.launch("k", 1, 2 * MS)
    elsewhere = Program(now=4 * MS, pid=102)
    elsewhere.device = dict(ordinal=1, uuid=2)
    elsewhere.launch("k", 1, 500 * US)
    program.sleep(5 * MS)
    program.launch("k", 2, 10 * US)
    found = charges(write(kp, program.end(), other.end(), elsewhere.end()))
    assert (found["other-process", None], found["host", 2]) == (2 * MS + 10 * US, 3 * MS)


def test_time_between_windows_is_not_idle(kp):
    program = Program()
    program.process.property("capture", "api")
    for _ in range(2):
        program.process.event("window", program.now, 4 * MS)
        start = program.now
        for line in (1, 2):
            program.sleep(MS)
            program.launch("k", line, 10 * US)
        program.now = start + 10 * MS
    trace = write(kp, program.end())
    found = charges(trace)
    assert sum(found.values()) == 2 * (4 * MS - 20 * US)
    assert (found["unknown", None], found["host", 2]) == (2 * 1006 * US, 2 * 988 * US)


def test_time_in_which_unseen_work_may_have_run_is_unknown(kp, program):
    program.process.work("k", program.now, None, call=program.call(LAUNCH, 2))
    program.sleep(MS)
    program.launch("k", 3, 10 * US)
    call = program.call(LAUNCH, 4)
    program.process.work("k", program.now + 9 * US, None, call=call, state=scripted.UNFINISHED)
    program.sleep(MS)
    assert set(by_cause(charges(write(kp, program.end(state=scripted.CUT))))) == {
        "start-up",
        "unknown",
    }


def test_a_killed_process_has_no_exit(kp, program):
    program.sleep(5 * MS, sampled_at=9)
    found = charges(write(kp, program.end(state=scripted.CUT)))
    assert found == {("start-up", None): 106 * US, ("host", 9): 5050 * US}


def test_busy_time_ends_with_the_last_status_in_every_view(kp):
    cut = Program()
    cut.launch("k", 1, MS)
    start = cut.finished() - MS
    cut.launch("k", 1, MS)
    trace = write(kp, cut.process.end(start + 300 * US, state=scripted.RUNNING))
    (device,) = trace.report("idle")["devices"]
    assert device["busy_ns"] == trace.rows("summary")[0]["gpu_busy_ns"] == 300 * US


def test_warm_up_is_start_up(kp):
    program = Program()
    for step in range(8):
        program.sleep(2 * MS)
        program.launch("a", 2, 10 * US)
        program.call(COMPILE, 3, 30 * MS if step == 0 else 0)
        program.launch("b", 4, 10 * US)
    trace = write(kp, program.end())
    report = trace.report("idle")
    assert [row["cause"] for row in report["by_cause"]][:2] == ["start-up", "host"]
    assert report["start_up"][0]["cause"] == "compile"
    assert [row["count"] for row in report["rows"] if row["cause"] == "host"] == [7]


def test_compiling_before_the_first_work_has_its_line_in_start_up(kp):
    program = Program()
    program.call(COMPILE, 3, 30 * MS)
    program.call(ALLOCATE, 4, 2 * MS)
    program.call(COMPILE, 5, 7 * MS)
    program.launch("k", 6, 10 * US)
    report = write(kp, program.end()).report("idle")
    assert [row["cause"] for row in report["by_cause"]] == ["start-up", "exit"]
    assert [(r["cause"], line_of(r["stack"]), r["total_ns"]) for r in report["start_up"]] == [
        ("compile", 3, 30 * MS),
        ("compile", 5, 7 * MS),
        ("start-up", None, 2 * MS + 106 * US),
    ]


def test_filters_keep_the_gaps_before_the_work_that_they_keep(kp, program):
    for name, line in (("a", 2), ("b", 3)):
        program.sleep(line * MS)
        program.regions = [name]
        program.launch(name, line, 10 * US)
        program.now = program.finished()
    trace = write(kp, program.end())
    assert {line for _, line in charges(trace, "--kernel", "^a")} == {2}
    assert {line for _, line in charges(trace, "--region", "b")} == {3}


@pytest.mark.parametrize("view", ["idle", "steps"])
@pytest.mark.parametrize("key", ["light", "counters"])
def test_a_trace_with_no_timeline_says_what_records_one(kp, program, view, key):
    program.process.property(key, "1")
    report = write(kp, program.end()).report(view)
    assert report["rows"] == []
    messages = {warning["id"]: warning["message"] for warning in report["warnings"]}
    assert f"without --{key}" in messages["no-timeline"]


def random_program(seed):
    """Two threads take turns on three streams. Each call has a line of its own."""
    chance, program, samples = random.Random(seed), Program(), []
    for line in range(1, 400):
        program.tid = chance.choice([program.tid] * 5 + [1, 2])
        length, action = chance.choice([0, 1, 5, 40, 300, 2500]) * US, chance.random()
        if action < 0.45 or line == 1:
            program.launch(chance.choice("abcdefgh"), line, length, stream=chance.randrange(3))
        elif action < 0.55:
            memory = chance.choice([scripted.PAGEABLE, scripted.PINNED])
            program.copy(scripted.H2D, line, length, from_memory=memory)
        elif action < 0.6:
            call = program.process.calls + 1
            program.run(call, None, line, length, kind=scripted.COPY, direction=scripted.D2H)
            program.call(COPYING, line, program.busy_until[program.queue()] - program.now + US)
        elif action < 0.7:
            program.wait(line)
        elif action < 0.8:
            program.call(chance.choice([ALLOCATE, FREE, COMPILE, SIGNAL]), line, length + US)
        elif action < 0.9:
            program.sleep(length)
        else:
            thread, start = program.process.thread(program.tid), BASE + program.now
            for part in (line, 1000 + line):
                end = start + length + US
                samples.append(SimpleNamespace(start=start, end=end, thread=thread, line=part))
                program.sleep(length + US, sampled_at=part)
                start = end
            program.call(SIGNAL, line)
    return program, samples


def ask_oracle(trace, samples=()):
    process = max(trace.rows("summary"), key=lambda row: row["events"])
    start = int(trace.report("summary")["base_time"])
    found = events(trace, "call", "work", "dependency")
    calls, work = ([event for event in found if event.kind == kind] for kind in ("call", "work"))
    waits = {e.call.id for e in found if getattr(e, "dependency", None) == "queue waits"}
    return Oracle(calls, work, start, start + process["wall_ns"], samples, waits).charges


@pytest.mark.parametrize("seed", range(12))
def test_random_traces_agree_with_the_oracle(kp, seed):
    program, samples = random_program(seed)
    trace = write(kp, program.end())
    whole = charges(trace)
    assert whole == ask_oracle(trace, samples)
    cut = f"{random.Random(seed).randrange(program.now)}ns"
    assert charges(trace, "--to", cut) + charges(trace, "--from", cut) == whole


@pytest.mark.parametrize("name", ["heat-cuda", "heat-cuda-whole", "gpt2-eager", "triton"])
def test_real_traces_agree_with_the_oracle(kp, name):
    trace = kp.open(FIXTURES / f"{name}.kpath")
    assert by_cause(charges(trace)) == by_cause(ask_oracle(trace))


@pytest.mark.parametrize("name", ["gpt2-compiled", "jax", "stalls"])
def test_the_sums_agree_on_other_real_traces(kp, name):
    trace = kp.open(FIXTURES / f"{name}.kpath")
    assert charges(trace)
    for view in ("idle", "steps"):
        assert max(map(len, trace.text(view).splitlines())) <= 100


def test_a_recorded_program_has_its_sleep_and_our_cost(kp):
    source = harness.ROOT / "tests" / "programs" / "idle" / "loop.c"
    trace = kp.record(kp.built("bin/idle_loop"))
    assert by_cause(charges(trace))["kernpath"] > 0
    report = trace.report("idle")
    lines = {harness.line_of(source, f"/* {word} */") for word in ("sleeps", "opens")}
    slept = sum(
        row["total_ns"]
        for row in report["rows"] + report["start_up"]
        if row["cause"] == "host" and lines & {frame["line"] for frame in row["stack"]}
    )
    assert slept > 11 * 19 * MS
    (steps,) = trace.rows("steps")
    assert (steps["count"] + steps["warm_up"], steps["work"]) == (12, 101)


def test_a_recorded_server_waits_for_requests(kp):
    pytest.importorskip("pyopencl")
    server = harness.ROOT / "tests" / "programs" / "idle" / "server.py"
    found = by_cause(charges(kp.record(sys.executable, server)))
    assert found["requests"] > 100 * MS
