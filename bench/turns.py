"""Times workers in turns, and compares their profilers.

Two processes of one program differ by more than two turns of one process do. So each process gives
one figure, the median of its turns, and intervals come from the spread between processes.
"""

import random
import time
from dataclasses import dataclass
from statistics import fmean, median
from typing import Collection, Optional, Sequence

import intervals
from intervals import Interval
from profilers import KERNPATH, UNTRACED, Profiler
from results import print_table, show
from session import Failure, Session
from workers import Worker, kill


@dataclass(frozen=True)
class Workload:
    title: str
    name: str
    # Operations in a turn. The untimed ones wake the GPU and refill the caches.
    untimed: int
    timed: int
    # The unit of the table, and its nanoseconds.
    unit: str = "ns"
    unit_ns: float = 1

    @property
    def form(self) -> str:
        return ".0f" if self.unit_ns == 1 else ".2f"


def line_up(
    session: Session, profilers: Sequence[Profiler], judged: Collection[str]
) -> list[Profiler]:
    """All --processes for the profilers that a target depends on, and fewer for the others."""
    count = session.processes
    others = 0 if session.is_judged_only else min(count, max(2, count * 3 // 8))
    return [p for i in range(count) for p in profilers if p.name in judged or i < others]


@dataclass
class Comparison:
    # Profiler, then process: nanoseconds an operation.
    samples: dict[str, list[float]]
    # The profiler that the others are held against.
    base: str = UNTRACED

    def has(self, *names: str) -> bool:
        return all(name in self.samples for name in (self.base, *names))

    def added(self, name: str) -> Interval:
        return intervals.weighted_sum(self.samples, {name: 1, self.base: -1})

    def slowdown(self, name: str) -> Optional[Interval]:
        if not self.has(name):
            return None
        return intervals.ratio(self.samples, {name: 1, self.base: -1}, {self.base: 1})

    def added_against(self, name: str, peer: str) -> Optional[Interval]:
        """The time that `name` adds, as a share of what `peer` adds."""
        if not self.has(name, peer):
            return None
        return intervals.ratio(self.samples, {name: 1, self.base: -1}, {peer: 1, self.base: -1})

    def column(self, workload: Workload) -> dict[str, str]:
        """By profiler: what it adds, as a time if that is in nanoseconds and else as a share."""
        cells = {}
        for name, times in self.samples.items():
            if name == self.base:
                each = fmean(times) / workload.unit_ns
                cells[f"{name}, in all"] = f"{each:{workload.form}} {workload.unit}"
            elif slowdown := self.slowdown(name):
                is_time = workload.unit_ns == 1
                cells[name] = show(self.added(name), ".0f") if is_time else show(slowdown, ".1%")
        return cells

    def print(self, workload: Workload) -> None:
        form = workload.form
        samples = {n: [t / workload.unit_ns for t in s] for n, s in self.samples.items()}
        scaled = Comparison(samples, self.base)
        rows = [["", "processes", "median", "range", "added (95%)", "slowdown (95%)"]]
        for name, times in scaled.samples.items():
            spread = f"{min(times):{form}} to {max(times):{form}}"
            row = [name, str(len(times)), format(median(times), form), spread, "", ""]
            if name != self.base and (slowdown := scaled.slowdown(name)):
                row[4:] = show(scaled.added(name), form), show(slowdown, "+.1%")
            rows.append(row)
        print_table(rows)


def _busy_cores() -> float:
    """How much CPU the machine uses while every worker is parked."""

    def ticks() -> tuple[int, int, int]:
        with open("/proc/stat") as file:
            lines = [line.split() for line in file if line.startswith("cpu")]
        times = [int(word) for word in lines[0][1:9]]
        return sum(times), times[3] + times[4], len(lines) - 1

    total, idle, cores = ticks()
    time.sleep(0.3)
    later_total, later_idle, _ = ticks()
    return cores * (1 - (later_idle - idle) / max(1, later_total - total))


def drop_profiler(session: Session, workers: list[Worker], name: str, failure: Failure) -> None:
    """The profiler's other workers would most likely fail too, and each take long about it."""
    session.results.fail(str(failure))
    kill([worker for worker in workers if worker.profiler.name == name])
    workers[:] = [worker for worker in workers if worker.profiler.name != name]


def compare(session: Session, workers: list[Worker], workload: Workload, rounds: int) -> Comparison:
    """Gives each worker a turn in each round, in an order of its own. Takes out those that fail."""
    busy_cores = _busy_cores()
    turns: dict[Worker, list[float]] = {worker: [] for worker in workers}
    order = random.Random(0)
    for _ in range(rounds):
        for worker in order.sample(workers, len(workers)):
            try:
                if worker in workers:
                    each_ns = worker.run(workload.name, workload.timed, workload.untimed)
                    turns[worker].append(each_ns)
            except Failure as failure:
                drop_profiler(session, workers, worker.profiler.name, failure)

    raw: dict[str, list[list[float]]] = {}
    for worker in workers:
        raw.setdefault(worker.profiler.name, []).append(turns[worker])
    output = {worker.profiler.name: worker.output() for worker in workers}
    # Two suites can time one workload.
    key = workload.title if workload.name in session.results.raw else workload.name
    session.results.raw[key] = {
        "turns_ns": raw,
        "busy_cores": busy_cores,
        "output": output,
    }
    comparison = Comparison({name: [median(t) for t in each] for name, each in raw.items()})
    print(f"\n{workload.title}, {workload.unit} ({busy_cores:.1f} cores busy between turns)")
    comparison.print(workload)
    return comparison


def audit(session: Session, workers: Sequence[Worker]) -> str:
    """Ends kernpath's workers. Returns a doubt unless they recorded all that they were timed on."""
    ours = [worker for worker in workers if worker.profiler.writes_trace]
    for worker in ours:
        worker.dismiss()
    for worker in ours:
        try:
            if doubt := worker.finish().doubt:
                return doubt
            if worker.profiler.name == KERNPATH:
                rows = session.report("tree", worker.trace)["rows"]
                if not any(frame["kind"] == "native" for row in rows for frame in row["stack"]):
                    return "the trace has no call paths"
        except Failure as failure:
            session.results.fail(str(failure))
            return "the trace could not be checked"
    return ""
