"""Kills at random moments of a process that launches flat out: what is left in its trace.

The worker counts, in a shared file, the launches that have returned and those that it has waited
for. Reading that file every few milliseconds tells how old the oldest thing is that a trace lacks.
"""

import mmap
import os
import random
import shutil
import signal
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, Sequence

import profilers
from intervals import exactly
from results import Target, print_table
from session import Failure, Session
from workers import EXIT_S, FIRST_START_S, Worker, kill

FULL_KILLS = 200
SEED = 7
LATEST_KILL_S = 1.5
READ_EVERY_S = 0.002
# The program and its collector.
CORES_PER_KILL = 2
COUNTERS = struct.Struct("qq")
RETURNED, FINISHED = range(2)
PROCESS, GROUP, WITH_COLLECTOR = VICTIMS = ("the process", "its group", "with the collector")

UNREADABLE = Target("kills that left no readable trace, marked as cut", 0, ",.0f")
LOST_CALLS = Target("calls lost that returned before a kill", 0, ",.0f")
WORK_AGE = Target("ms before a kill from which device times are missing", 250, ".0f")
COLLECTOR_AGE = Target("ms that are lost when the collector is killed too", 1000, ".0f")
TARGETS = [UNREADABLE, LOST_CALLS, WORK_AGE, COLLECTOR_AGE]

Reading = tuple[float, tuple[int, ...]]


@dataclass(frozen=True)
class Outcome:
    victim: str
    # Why the trace is not as it must be, or empty.
    problem: str = ""
    returned: int = 0
    lost_calls: int = 0
    call_age_ms: float = 0
    work_age_ms: float = 0


def read_progress(progress: mmap.mmap, seconds: float) -> list[Reading]:
    end = time.monotonic() + seconds
    readings = [(time.monotonic(), COUNTERS.unpack(progress))]
    while readings[-1][0] < end:
        time.sleep(READ_EVERY_S)
        readings.append((time.monotonic(), COUNTERS.unpack(progress)))
    return readings


def age_ms(readings: list[Reading], counter: int, kept: int, killed_at: float) -> float:
    """Since the last reading at which the trace still has all that the counter shows."""
    covered = (when for when, counts in readings if counts[counter] <= kept)
    return 1000 * (killed_at - max(covered, default=readings[0][0]))


def strike(worker: Worker, victim: str, collector: int) -> None:
    if victim == WITH_COLLECTOR:
        os.kill(collector, signal.SIGKILL)
    if victim == PROCESS:
        os.kill(worker.pid, signal.SIGKILL)
    else:
        os.killpg(os.getpgid(worker.pid), signal.SIGKILL)


def final_summary(session: Session, worker: Worker) -> Any:
    deadline = time.monotonic() + EXIT_S
    while True:
        rows = session.report("summary", worker.trace)["rows"]
        if len(rows) != 1:
            raise Failure(f"the trace has {len(rows)} processes")
        if rows[0]["state"] != "running" or time.monotonic() > deadline:
            return rows[0]
        time.sleep(0.05)


def kill_worker(session: Session, worker: Worker, victim: str, after_s: float) -> Outcome:
    worker.wait_until_ready(FIRST_START_S)
    collector = worker.collector()
    with open(worker.folder / "progress", "w+b") as file:
        file.truncate(COUNTERS.size)
        with mmap.mmap(file.fileno(), COUNTERS.size) as progress:
            worker.ask("counted", 0, 2**62)
            readings = read_progress(progress, after_s)
            killed_at = time.monotonic()
            strike(worker, victim, collector)
            try:
                process = final_summary(session, worker)
                session.report("inflight", worker.trace)
            except Failure as failure:
                return Outcome(victim, str(failure))
            returned = COUNTERS.unpack(progress)[RETURNED]

    expected = "abandoned" if victim == WITH_COLLECTOR else "cut"
    return Outcome(
        victim,
        problem="" if process["state"] == expected else f"its state is {process['state']}",
        returned=returned,
        lost_calls=max(0, returned - process["launches"]),
        call_age_ms=age_ms(readings, RETURNED, process["launches"], killed_at),
        work_age_ms=age_ms(readings, FINISHED, process["kernels"] - process["untimed"], killed_at),
    )


def kill_once(session: Session, victim: str, after_s: float) -> Outcome:
    worker = Worker(session, profilers.kernpath(session), session.launch_program())
    try:
        return kill_worker(session, worker, victim, after_s)
    finally:
        kill([worker])
        shutil.rmtree(worker.folder, ignore_errors=True)


def judge(session: Session, outcomes: Sequence[Outcome]) -> None:
    results = session.results
    doubt = f"only {session.kills} kills" if session.kills < FULL_KILLS else ""
    spared = [outcome for outcome in outcomes if outcome.victim != WITH_COLLECTOR]
    struck = [outcome for outcome in outcomes if outcome.victim == WITH_COLLECTOR]
    results.judge(UNREADABLE, exactly(sum(bool(o.problem) for o in outcomes)), doubt)
    results.judge(LOST_CALLS, exactly(sum(o.lost_calls for o in spared)), doubt)
    # A short run is for a busy machine, whose times say nothing.
    if not doubt:
        results.judge(WORK_AGE, exactly(max(o.work_age_ms for o in spared)))
        oldest = max(max(o.call_age_ms, o.work_age_ms) for o in struck)
        results.judge(COLLECTOR_AGE, exactly(oldest))


def print_outcomes(outcomes: Sequence[Outcome]) -> None:
    rows = [["killed", "times", "calls returned", "lost", "most ms of calls", "of device times"]]
    for victim in VICTIMS:
        each = [outcome for outcome in outcomes if outcome.victim == victim]
        figures = (
            len(each),
            sum(outcome.returned for outcome in each),
            sum(outcome.lost_calls for outcome in each),
            max(outcome.call_age_ms if outcome.lost_calls else 0 for outcome in each),
            max(outcome.work_age_ms for outcome in each),
        )
        rows.append([victim, *(f"{figure:,.0f}" for figure in figures)])
    print_table(rows)
    for outcome in outcomes:
        if outcome.problem:
            print(f"  {outcome.victim}: {outcome.problem}")


def run(session: Session) -> None:
    print(f"\n{session.kills} kills at random moments")
    generator = random.Random(SEED)
    victims = [VICTIMS[number % len(VICTIMS)] for number in range(session.kills)]
    moments = [generator.uniform(0, LATEST_KILL_S) for _ in victims]
    with ThreadPoolExecutor(max(1, len(os.sched_getaffinity(0)) // CORES_PER_KILL)) as pool:
        outcomes = list(pool.map(kill_once, [session] * session.kills, victims, moments))
    session.results.raw["kills"] = [asdict(outcome) for outcome in outcomes]
    print_outcomes(outcomes)
    judge(session, outcomes)
