"""Holds the overhead that kernpath's reports estimate against the one that was measured."""

import time
from typing import Optional, Sequence

import intervals
from intervals import Interval
from profilers import KERNPATH
from results import Target, show
from session import Session
from turns import Comparison, Workload
from workers import Worker

# Within this time a running trace has all that its process has done.
SETTLE_S = 0.6
LONG_TURN = 6


def target_for(what: str) -> Target:
    return Target(f"{what}: factor between estimated and measured overhead", 2, ".2f")


def _estimate_so_far(session: Session, worker: Worker) -> float:
    time.sleep(SETTLE_S)
    rows = session.report("summary", worker.trace)["rows"]
    return float(sum(row["estimated_overhead_ns"] or 0 for row in rows))


def _estimate_each(session: Session, worker: Worker, workload: Workload) -> float:
    """The difference of a long turn and a short one leaves out what a turn sets up."""
    sums = [_estimate_so_far(session, worker)]
    for count in (workload.timed, LONG_TURN * workload.timed):
        worker.run(workload.name, count, workload.untimed)
        sums.append(_estimate_so_far(session, worker))
    short, long = sums[1] - sums[0], sums[2] - sums[1]
    return (long - short) / ((LONG_TURN - 1) * workload.timed)


def compare(
    session: Session, worker: Worker, workload: Workload, added: Interval
) -> Optional[Interval]:
    """The factor between the two. `added` was measured for one operation of that workload."""
    estimate = _estimate_each(session, worker, workload)
    session.results.raw[f"estimate of {worker.profiler.name} for {workload.name}"] = estimate
    if estimate <= 0:
        session.results.fail(f"{workload.name}: the estimate of the overhead did not grow")
        return None
    factor = intervals.factor(added.times(1 / estimate))
    shown = format(estimate / workload.unit_ns, workload.form)
    print(f"  kernpath estimates that it added {shown}: a factor of {show(factor, '.2f')}")
    return factor


def check(
    session: Session, workers: Sequence[Worker], workload: Workload, comparison: Comparison
) -> Optional[Interval]:
    """The same, for the default mode among workers that have just been timed."""
    if not comparison.has(KERNPATH):
        return None
    worker = next(worker for worker in workers if worker.profiler.name == KERNPATH)
    return compare(session, worker, workload, comparison.added(KERNPATH))
