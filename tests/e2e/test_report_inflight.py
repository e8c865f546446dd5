"""`report inflight` on traces with known events."""

import csv
import io

from harness import functions
from scripted import CUT, MS, OPEN, RUNNING, S, UNFINISHED, WAIT, Process, python, write

MAIN = python("main", "/work/train.py", 30)


def at(function, line):
    return [MAIN, python(function, "/work/train.py", line)]


def issue(process, name, start, path=(), state=UNFINISHED, **more):
    call = process.call("cuLaunchKernel", start, path=path)
    process.work(name, start, None, state=state, path=path, call=call, **more)
    return call


def stuck_rank(rank, name="all_reduce", line=12):
    process = Process(pid=100 + rank, rank=rank)
    if name:
        issue(process, name, MS, at("reduce", line))
    for queued in range(rank if name else 0):
        issue(process, "adam", 2 * MS + queued, at("step", 20))
    process.call("cuCtxSynchronize", 3 * MS, None, WAIT, path=at("log", 25), state=UNFINISHED)
    return process.end(10 * S, CUT)


def test_work_comes_oldest_first_for_each_stream(kp):
    process = Process()
    first, second = process.queue(7), process.queue(9)
    for number, queue in enumerate([second, first, second, first, first]):
        issue(process, f"k{number}", (1 + number) * MS, queue=queue)
    process.kernel("done", 0, 100)
    trace = write(kp, process.end(S, CUT))
    rows = [(r["stream"], r["name"], r["position"], r["behind"]) for r in trace.rows("inflight")]
    assert rows[:3] == [(7, "k1", 1, 2), (7, "k3", 2, 1), (7, "k4", 3, 0)]
    assert rows[3:] == [(9, "k0", 1, 1), (9, "k2", 2, 0)]
    (row,) = trace.rows("inflight", "--kernel", "k3")
    assert (row["issued_ns"], row["age_ns"], row["position"]) == (4 * MS, S - 4 * MS, 2)
    assert (row["host"], row["pid"], row["rank"], row["device"]) == ("node", 100, None, 0)
    assert [row["name"] for row in trace.rows("inflight", "--from", "4ms")] == ["k3", "k4"]
    assert len(list(csv.DictReader(io.StringIO(trace.text("inflight", "--format=csv"))))) == 5


def test_a_notice_holds_until_its_last_row(kp):
    process = Process()
    finished = issue(process, "finished", 10 * MS, state=OPEN)
    process.work("finished", 2 * S, 100, call=finished)
    early = issue(process, "stamped before its call", 20 * MS, state=OPEN)
    process.work("stamped before its call", 19 * MS, 100, call=early)
    replay = issue(process, None, 30 * MS, state=OPEN)
    for piece, name in enumerate(["slow node", "stuck node"], 1):
        process.work(name, 30 * MS, None, state=OPEN, call=replay, piece=piece)
    process.work("slow node", S, S, call=replay, piece=1)
    process.work("another branch", 2 * S, 100, call=replay)
    trace = write(kp, process.end(3 * S, RUNNING))
    assert [row["name"] for row in trace.rows("inflight")] == ["stuck node"]


def test_the_ranks_that_differ_come_first(kp):
    ranks = {3: stuck_rank(3, line=14), 6: stuck_rank(6, name=None)}
    trace = write(kp, *(ranks.get(rank) or stuck_rank(rank) for rank in range(8)))
    report = trace.report("inflight")
    groups = [(g["count"], g["ranks"], g["kind"], g["name"]) for g in report["groups"]]
    assert groups == [
        (1, "3", "stream", "all_reduce"),
        (1, "6", "device", "nothing in flight"),
        (6, "0-2,4-5,7", "stream", "all_reduce"),
        (8, "0-7", "thread", "cuCtxSynchronize"),
    ]
    assert report["groups"][0]["stack"][-1]["line"] == 14
    assert report["rows"][0]["rank"] == 3
    text = trace.text("inflight")
    assert text.index("train.py:14 reduce") < text.index("train.py:12 reduce")
    assert trace.report("inflight", "--rank", 3)["groups"] == []


def test_text_shows_the_head_of_each_stream_and_whole_paths(kp):
    process = Process()
    for number in range(500):
        issue(process, "long queue", MS + number, at("step", 20), queue=process.queue(7))
    issue(process, "short queue", 2 * MS, at("load", 5), queue=process.queue(9))
    trace = write(kp, process.end(S, CUT))
    text = trace.text("inflight")
    assert "short queue" in text and "495 more operations in flight" in text
    assert text.index("train.py:5 load") < text.rindex("train.py:30 main")
    assert trace.text("inflight", "--top", 0).count("long queue") == 500
    narrow = kp.run("report", "inflight", trace.path, env={"COLUMNS": 40}).stdout
    assert max(map(len, narrow.splitlines())) <= 40


def test_a_thread_is_in_its_call_or_at_its_latest_sample(kp):
    process = Process()
    loader, launcher, gone = (process.define("thread", tid=tid) for tid in (1, 2, 3))
    process.event("host_sample", S, S, at("old", 1), thread=loader, thread_state=1)
    blocked = dict(thread=loader, thread_state=2, state=OPEN)
    process.event("host_sample", 2 * S, None, at("load", 5), **blocked)
    process.event("host_sample", 8 * S, S, at("prepare", 7), thread=launcher)
    process.call("cuMemFree", 9 * S, None, path=at("step", 20), thread=launcher, state=OPEN)
    process.event("host_sample", S, S, at("long ago", 9), thread=gone)
    threads = write(kp, process.end(10 * S, RUNNING)).report("inflight")["threads"]
    seen = [(t["tid"], t["state"], t["call"], t["duration_ns"], functions(t)[-1]) for t in threads]
    assert seen == [
        (1, "blocked", None, 8 * S, "load"),
        (2, "in a call", "cuMemFree", S, "step"),
    ]


def test_untimed_work_is_a_suspect_only_after_a_fault(kp):
    calm, faulted = Process(pid=1), Process(pid=2)
    for process in (calm, faulted):
        process.kernel("finished", MS, 100)
        process.kernel("cut off", 2 * MS, None)
    faulted.property("fault", "CUDA_ERROR_ASSERT")
    (row,) = write(kp, calm, faulted).rows("inflight")
    assert (row["pid"], row["name"], row["suspect"]) == (2, "cut off", True)
