"""`report ranks`, the ranks that `inflight` misses, and `straggler`, on scripted jobs."""

import re

import pytest

from scripted import CUT, MS, RUNNING, S, US, Process, python, write

ALL_REDUCE, ALL_GATHER, BROADCAST, SEND, RECEIVE = 1, 2, 5, 9, 10
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
FORWARD, REDUCE = [python("step", "train.py", 10)], [python("step", "train.py", 12)]
WORK, TRANSFER, STEPS = 2 * MS, 500 * US, 12


class Rank(Process):
    def __init__(self, rank, host="node", offset=0, ranks=None):
        super().__init__(pid=100 + rank, rank=rank, host=host, start=offset)
        self.folder = f"rank-{rank}"
        self.rank, self.offset = rank, offset
        if ranks:
            self.property("ranks", str(ranks))

    def device(self):
        return super().device(uuid=1 + self.rank)

    def ask(self, time, operation=ALL_REDUCE, **what):
        what = dict(communicator=7, bytes=4096, rank=self.rank) | what
        first = dict(first_call=self.calls + 1, operation=operation)
        self.event("collective", self.offset + time, 0, **first, **what)

    def nccl(self, start, end, name=NCCL, **more):
        self.kernel(name, self.offset + start, end - start, REDUCE, queue=self.queue(9), **more)

    def compute(self, start, duration):
        self.kernel("gemm", self.offset + start, duration, FORWARD)

    def end(self, time=S, **more):
        return super().end(self.offset + time, **more)


def train(ranks, idle=lambda rank, step: 0, work=lambda rank, step: 0, kept=None, **what):
    """Steps of a kernel and an all-reduce. An `operation` of None leaves out the collectives."""
    start = MS
    for step in range(STEPS):
        arrivals = [start + idle(r.rank, step) + WORK + work(r.rank, step) for r in ranks]
        end = max(arrivals) + TRANSFER
        for rank, arrival in zip(ranks, arrivals):
            if kept and step not in kept[rank.rank]:
                continue
            length = WORK + work(rank.rank, step)
            rank.compute(arrival - length, length)
            if what.get("operation", ALL_REDUCE):
                rank.ask(arrival, **dict(number=step + 1, ranks=len(ranks)) | what)
            rank.nccl(arrival, end)
        start = end
    return ranks


def late(who, by=3 * MS):
    return lambda rank, step: by * (rank == who)


def report(kp, ranks, *flags):
    found = write(kp, *ranks).report("ranks", *flags)
    found["rows"].sort(key=lambda row: row["rank"])
    return found


def column(found, key):
    return [row[key] for row in found["rows"]]


def reasons(found):
    return " ".join(warning["message"] for warning in found["warnings"])


MATCHES = {"number": {}, "order": dict(number=None), "names": dict(operation=None)}


@pytest.mark.parametrize("match", MATCHES)
def test_a_planted_straggler(kp, match):
    found = report(kp, train([Rank(r) for r in range(3)], idle=late(1), **MATCHES[match]))
    assert column(found, "wait_ns") == [STEPS * 3 * MS, 0, STEPS * 3 * MS]
    assert column(found, "transfer_ns") == [STEPS * TRANSFER] * 3
    assert column(found, "straggler") == [0, 1, 0]
    assert column(found, "estimated") == [match != "number"] * 3
    assert [row["gpu_busy_ns"] - row["comm_ns"] for row in found["rows"]] == [STEPS * WORK] * 3
    cause = found["late"][0]
    assert (cause["rank"], cause["cause"], cause["stack"][-1]["line"]) == (1, "host", 10)
    assert sum(row["late_ns"] for row in found["late"]) == STEPS * 3 * MS
    assert found["clocks"] == found["warnings"] == []


def test_slow_kernels_are_told_from_idling(kp):
    cause = report(kp, train([Rank(0), Rank(1)], work=late(0)))["late"][0]
    assert (cause["rank"], cause["cause"], cause["stack"][-1]["line"]) == (0, "work", 10)


def test_a_delay_before_a_broadcast_that_nobody_awaits_explains_the_next_wait(kp):
    ranks = [Rank(0), Rank(1)]
    for step in range(STEPS):
        start = MS + step * 10 * MS
        for rank, ready in zip(ranks, [start, start + 6 * MS]):
            rank.kernel("upload", ready, 100 * US, [python("load", "train.py", 8)])
            rank.ask(ready + 100 * US, BROADCAST, number=2 * step + 1, ranks=2)
            rank.nccl(ready + 100 * US, ready + 200 * US, name="ncclDevKernel_Broadcast")
            rank.compute(ready + 200 * US, WORK)
            rank.ask(ready + 200 * US + WORK, number=2 * step + 2, ranks=2)
            rank.nccl(ready + 200 * US + WORK, start + 10 * MS)
    trace = write(kp, *ranks)
    cause = trace.report("ranks")["late"][0]
    assert (cause["pid"], cause["cause"], cause["stack"][-1]["line"]) == (101, "host", 8)
    assert cause["late_ns"] == (STEPS - 1) * 6 * MS
    assert trace.by("id", "findings")["straggler"]["stack"][-1]["line"] == 8


def test_text_names_the_late_process(kp):
    """Workers of torch.multiprocessing.spawn have no rank to go by."""
    ranks = train([Rank(0), Rank(1)], idle=late(1))
    assert re.search(r"\b101 .* host ", write(kp, *ranks).text("ranks"))


def test_overlap_counts_each_instant_once(kp):
    rank = Rank(0)
    rank.compute(0, 4 * MS)
    rank.nccl(MS, 10 * MS)
    rank.compute(2 * MS, 3 * MS)
    rank.compute(9 * MS, 3 * MS)
    found = report(kp, [rank])
    assert (column(found, "overlap_ns"), column(found, "wait_ns")) == ([5 * MS], [None])
    assert "no other rank" in reasons(found)


@pytest.mark.parametrize("hosts", ["abc", [""] * 3])
def test_clocks_are_aligned_from_the_matches(kp, hosts):
    ranks = [Rank(r, hosts[r], offset) for r, offset in enumerate([S, 4 * S, 0])]
    train(ranks, idle=late(2))
    for rank, start in zip(ranks, [200 * MS, 201 * MS, 204 * MS]):
        rank.ask(start, BROADCAST, number=STEPS + 1, ranks=3)
        rank.nccl(start, 205 * MS + rank.rank * MS)
    found = report(kp, ranks)
    assert column(found, "wait_ns") == [40 * MS, 39 * MS, 0]
    clocks = {c["rank"]: (c["ahead_ns"], c["behind_ns"], c["error_ns"]) for c in found["clocks"]}
    assert clocks == {1: (3 * S, 0, 3 * MS + TRANSFER), 2: (0, S, 3 * MS + TRANSFER)}


def test_drift_shows_in_the_error_and_not_in_the_waits(kp):
    ranks = [Rank(0, "a"), Rank(1, "b")]
    for step in range(5):
        for rank, wait, drift in zip(ranks, [100 * US, 0], [0, step * MS]):
            rank.ask(step * 100 * MS + drift, number=step + 1)
            rank.nccl(step * 100 * MS + MS + drift - wait, step * 100 * MS + MS + drift + 10 * US)
    found = report(kp, ranks)
    assert column(found, "wait_ns") == [500 * US, 0]
    assert [(c["ahead_ns"], c["error_ns"]) for c in found["clocks"]] == [(2 * MS, 2 * MS)]


SHIFTED = [range(0, 9), range(3, 12)]


def test_numbers_match_ranks_that_kept_different_steps(kp):
    found = report(kp, train([Rank(0, "a"), Rank(1, "b", S)], idle=late(1), kept=SHIFTED))
    assert (column(found, "matched"), column(found, "wait_ns")) == ([6, 6], [18 * MS, 0])
    for row in found["rows"]:
        assert row["wait_ns"] + row["transfer_ns"] + row["unmatched_ns"] == row["comm_ns"]
    assert "not every rank's trace has them" in reasons(found)


@pytest.mark.parametrize(
    "host, kept, capture, reason",
    [
        ("a", SHIFTED, None, "did not run at the same time"),
        ("b", SHIFTED, "signal", "windows or a flight recorder"),
        ("a", [range(12), range(11)], None, "not show the same sequence"),
    ],
)
def test_order_is_refused(kp, host, kept, capture, reason):
    ranks = train([Rank(0, "a"), Rank(1, host)], idle=late(1), kept=kept, number=None)
    if capture:
        ranks[1].property("capture", capture)
        ranks[1].event("window", 0, S)
    found = report(kp, ranks)
    assert column(found, "wait_ns") == column(found, "straggler") == [None, None]
    assert reason in reasons(found)


@pytest.mark.parametrize("number, reason", [(1, "disagree"), (None, "same sequence")])
def test_unequal_sizes_do_not_match(kp, number, reason):
    ranks = [Rank(0), Rank(1)]
    for rank in ranks:
        rank.ask(MS, number=number, bytes=8 << rank.rank)
        rank.nccl(MS, 2 * MS)
    found = report(kp, ranks)
    assert column(found, "wait_ns") == [None, None] and reason in reasons(found)


def test_missing_ranks_make_a_lower_bound_and_no_finding(kp):
    trace = write(kp, *train([Rank(r) for r in range(4)], idle=lambda r, step: r * MS)[:2])
    found = trace.report("ranks")
    assert sorted(column(found, "wait_ns")) == [0, STEPS * MS] and all(column(found, "lower_bound"))
    assert "2 of a communicator's 4 ranks" in reasons(found)
    assert "straggler" not in trace.by("id", "findings")


def test_communicators_and_messages_have_their_own_partners(kp):
    ranks = first, middle, last = [Rank(r) for r in range(3)]
    for rank, start in [(first, MS), (last, 2 * MS)]:
        rank.ask(start, communicator=8, number=1, ranks=2)
        rank.nccl(start, 3 * MS)
    first.ask(10 * MS, SEND, number=1, peer=1, ranks=3)
    first.nccl(10 * MS, 13 * MS)
    middle.ask(11 * MS, RECEIVE, number=1, peer=0, ranks=3)
    middle.ask(11 * MS, SEND, number=1, peer=2, ranks=3, place=1)
    middle.nccl(12 * MS, 18 * MS)
    last.ask(17 * MS, RECEIVE, number=1, peer=1, ranks=3)
    last.nccl(17 * MS, 18 * MS)
    found = report(kp, ranks)
    assert column(found, "wait_ns") == [3 * MS, 5 * MS, 0]
    assert column(found, "straggler") == [0, 0, 1] and found["warnings"] == []


def test_a_collective_that_launched_nothing_takes_no_kernel(kp):
    ranks = [Rank(0), Rank(1)]
    ranks[0].ask(0, ALL_GATHER, communicator=9, number=1, ranks=1)
    assert column(report(kp, train(ranks, idle=late(1))), "matched") == [STEPS] * 2


def test_a_replayed_kernel_is_not_that_of_its_capture(kp):
    ranks = [Rank(0), Rank(1)]
    for rank in ranks:
        rank.ask(0, number=1 + rank.rank)
        rank.nccl(MS + rank.rank * MS, 3 * MS, graph=rank.graph(1))
    found = report(kp, ranks)
    assert (column(found, "wait_ns"), column(found, "matched_by")) == ([MS, 0], ["order"] * 2)


def test_hosts_with_no_barrier_cannot_be_compared(kp):
    ranks = [Rank(0, "a"), Rank(1, "b")]
    for rank in ranks:
        rank.nccl(MS, 3 * MS, "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t")
    found = report(kp, ranks)
    assert column(found, "wait_ns") == [None, None] and "align their clocks" in reasons(found)


def test_filters_choose_what_is_summed(kp):
    trace = write(kp, *train([Rank(0), Rank(1)], idle=late(1)))
    assert trace.by("rank", "ranks", "--to", "11ms")[0]["wait_ns"] == 6 * MS
    alone = trace.report("ranks", "--rank", "0")
    assert column(alone, "wait_ns") == [None] and "--rank" in reasons(alone)
    assert "came last" in trace.text("ranks")


def test_the_finding_names_the_rank_and_the_line(kp):
    row = write(kp, *train([Rank(r) for r in range(3)], work=late(2))).by("id", "findings")
    (finding,) = row.values()
    assert (finding["id"], finding["stack"][-1]["line"]) == ("straggler", 10)
    assert finding["evidence"].startswith("Rank 2 came last") and finding["upper_bound"]
    assert STEPS // 2 * 3 * MS <= finding["gain_ns"] < STEPS * 3 * MS


def test_ranks_that_share_a_device_still_get_the_line(kp):
    ranks = [Rank(r) for r in range(2)]
    ranks[1].device = lambda: Process.device(ranks[1])
    cause = report(kp, train(ranks, idle=late(1, 9 * MS)))["late"][0]
    assert (cause["rank"], cause["cause"], cause["stack"][-1]["line"]) == (1, "host", 10)


@pytest.mark.parametrize(
    "work",
    [
        late(1, 10 * US),
        lambda rank, step: MS * (rank == step % 3),
        lambda rank, step: 90 * MS * ((rank, step) == (1, 6)),
    ],
    ids=["a little", "by turns", "once"],
)
def test_the_finding_is_silent(kp, work):
    trace = write(kp, *train([Rank(r) for r in range(3)], work=work))
    assert "straggler" not in trace.by("id", "findings")


def hung(counts, ranks=None):
    processes = [Rank(rank, ranks=ranks or len(counts)) for rank in range(len(counts))]
    for rank, count in zip(processes, counts):
        rank.compute(0, MS)
        for number in range(1, count + 1):
            rank.ask(number * MS, number=number, bytes=number, ranks=ranks or len(counts))
    return processes


def absent(kp, ranks):
    keys = "missing", "waiting", "operation", "number", "bytes", "unseen"
    rows = write(kp, *ranks).report("inflight")["collectives"]
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.mark.parametrize(
    "counts, ranks, expected",
    [
        ([5, 3, 4, 3], None, [("1,3", "0,2", "all-reduce", 4, 4, 0)]),
        ([1, 1, 0], None, [("2", "0-1", "all-reduce", 1, 1, 0)]),
        ([2, 1], 8, [("1", "0", "all-reduce", 2, 2, 6)]),
        ([3, 3], None, []),
    ],
)
def test_inflight_names_the_ranks_that_never_came(kp, counts, ranks, expected):
    assert absent(kp, [rank.end(state=CUT) for rank in hung(counts, ranks)]) == expected


@pytest.mark.parametrize("doubt", ["windows", "loss", "no last word"])
def test_a_rank_whose_trace_may_lack_it_is_not_accused(kp, doubt):
    ranks = hung([3, 2])
    if doubt == "windows":
        ranks[1].property("capture", "signal")
    elif doubt == "loss":
        ranks[1].say("loss", time=0, count=1, cause=0)
    else:
        ranks[1].end(state=RUNNING)
    assert absent(kp, ranks) == []
