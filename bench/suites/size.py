"""Bytes of trace for each launch: the difference between a short run and a long one.

The two have the same symbols, and they live equally long, so both cancel.
"""

from dataclasses import asdict
from typing import Mapping, Sequence

import profilers
from intervals import exactly
from results import Target, print_table
from session import Failure, Session
from workers import all_started

# A workload, and the operations of its short and its long run.
GPT2_RUNS = {"launch-bound": (5, 105), "gpu-bound": (2, 32)}
EMPTY_RUNS = {"launch": (10_000, 110_000)}

LIMITS = {name: Target(f"{name} GPT-2: bytes of trace a launch", 12) for name in GPT2_RUNS}
TARGETS = list(LIMITS.values())


def measure(session: Session, program: Sequence[str], runs: Mapping[str, tuple[int, int]]) -> None:
    jobs = [(workload, count) for workload, counts in runs.items() for count in counts]
    with all_started(session, [profilers.kernpath(session)] * len(jobs), program) as workers:
        for worker, (workload, count) in zip(workers, jobs):
            worker.run(workload, count)
        for worker in workers:
            worker.dismiss()
        traces = [worker.finish() for worker in workers]

    rows = [["", "launches", "bytes a launch", "other bytes"]]
    for workload, short, long in zip(runs, traces[::2], traces[1::2]):
        session.results.raw[f"size of {workload}"] = [asdict(short), asdict(long)]
        launches = long.launches - short.launches
        if launches <= 0:
            raise Failure(f"{workload}: the long run's trace has no more launches than the short")
        each = (long.bytes - short.bytes) / launches
        other = long.bytes - each * long.launches
        rows.append([workload, f"{long.launches:,}", f"{each:.1f}", f"{other:,.0f}"])
        if workload in LIMITS:
            session.results.judge(LIMITS[workload], exactly(each), short.doubt or long.doubt)
    print("\nThe size of a trace")
    print_table(rows)


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"GPT-2: {why}")
        measure(session, session.launch_program(), EMPTY_RUNS)
    else:
        measure(session, session.train_program(), GPT2_RUNS)
