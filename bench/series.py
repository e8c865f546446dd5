"""Times samplers on GPT-2. A GPU serves one, so sampled workers run one after another.

Switching a sampler on and off in one process would be more exact, but leaves out what it costs to
have one.
"""

import contextlib
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import Callable, ContextManager, Iterator, Mapping, Sequence

import intervals
import profilers
from intervals import Interval
from profilers import Profiler
from results import Target, print_table, show
from session import Failure, Session
from steps import GPU_BOUND, LAUNCH_BOUND
from turns import Workload
from workers import NEXT_START_S, Worker, all_started, kill

WORKLOADS = (LAUNCH_BOUND, GPU_BOUND)
ROUNDS = {LAUNCH_BOUND: 12, GPU_BOUND: 3}
STEPS = {LAUNCH_BOUND: 1, GPU_BOUND: 2}
REFERENCES = 6

# Ends a worker, and returns a doubt unless its trace shows that it was sampled.
Ending = Callable[[Session, Worker], str]


def sampler(session: Session, *flags: str) -> Profiler:
    """It names no library, since the agent may be loaded only at the first request."""
    return replace(profilers.kernpath_with(session, f"kernpath {flags[0]}", *flags), library="")


def default_mode(session: Session) -> Profiler:
    return replace(profilers.kernpath(session), library="")


def sampling_floor(session: Session, name: str, **variables: str) -> Profiler:
    library = session.built("libsampling_floor.so")
    return Profiler(name, variables={"CUDA_INJECTION64_PATH": library, **variables})


def end_floor(session: Session, worker: Worker) -> str:
    """It has no trace to doubt."""
    kill([worker])
    return ""


def end_pc_sampled(session: Session, worker: Worker) -> str:
    doubt = worker.finish().doubt
    return doubt or ("" if session.count_samples(worker.trace) else "the trace has no samples")


def _take_turn(worker: Worker, workload: Workload) -> float:
    each_ns = worker.run(workload.name, STEPS[workload], 1)
    # The GPU has no room for every worker's activations.
    if workload is GPU_BOUND:
        worker.run("release", 1)
    return each_ns


def _prepare(workers: Sequence[Worker]) -> None:
    for name in (LAUNCH_BOUND.name, "rehearsal", "release"):
        for worker in workers:
            worker.ask(name, 0, 1)
        for worker in workers:
            worker.answer(2 * NEXT_START_S)
    for worker in workers:
        worker.pin()
        _take_turn(worker, GPU_BOUND)


def time_alone(worker: Worker) -> dict[Workload, float]:
    """The median nanoseconds of each step."""
    _prepare([worker])
    return {w: median(_take_turn(worker, w) for _ in range(2 * ROUNDS[w])) for w in WORKLOADS}


@dataclass
class Series:
    """The workers under one profiler. Each takes turns with the same references."""

    session: Session
    workers: Sequence[Worker]
    references: Sequence[Worker]
    # For each worker, its median nanoseconds a step and then those of the references.
    medians: dict[Workload, list[list[float]]] = field(default_factory=dict)

    def time(self, end: Ending) -> None:
        """Ends all but the last worker."""
        for worker in self.workers:
            _prepare([worker])
            for workload in WORKLOADS:
                rounds = [
                    [_take_turn(each, workload) for each in (worker, *self.references)]
                    for _ in range(ROUNDS[workload])
                ]
                self.medians.setdefault(workload, []).append([median(ns) for ns in zip(*rounds)])
            if worker is not self.workers[-1] and (doubt := end(self.session, worker)):
                raise Failure(doubt)
        self._print()

    def usual_ns(self, workload: Workload) -> float:
        return fmean(ns for row in self.medians[workload] for ns in row[1:])

    def slowdown(self, workload: Workload) -> Interval:
        rows = self.medians[workload]
        return intervals.serial_slowdown([row[0] for row in rows], [row[1:] for row in rows])

    def judge(self, limits: Mapping[Workload, Target], doubt: str) -> None:
        for workload, target in limits.items():
            self.session.results.judge(target, self.slowdown(workload), doubt)

    def _print(self) -> None:
        name = self.workers[0].profiler.name
        rows = [["", "processes", "references, ms", "slowdown (95%)"]]
        for workload, medians in self.medians.items():
            self.session.results.raw[f"{workload.name} under {name}"] = medians
            figures = f"{self.usual_ns(workload) / 1e6:.2f}", show(self.slowdown(workload), "+.2%")
            rows.append([workload.title, str(len(medians)), *figures])
        print(f"\n{name}, against {self.references[0].profiler.name}")
        print_table(rows)


def waiting(session: Session, chosen: Sequence[Profiler]) -> ContextManager[list[Worker]]:
    """Workers that have no CUDA context yet, and so no sampler."""
    return all_started(session, chosen, session.train_program("train_sampled.py"))


def count_for_each(session: Session) -> int:
    return max(2, session.processes // 2)


@contextlib.contextmanager
def lined_up(session: Session, usual: Profiler, *sampled: Profiler) -> Iterator[list[Series]]:
    """Gives a series for each sampled profiler, with references that run under the usual one."""
    with waiting(session, [usual] * REFERENCES + [*sampled] * count_for_each(session)) as workers:
        references = workers[:REFERENCES]
        _prepare(references)
        groups = ([worker for worker in workers if worker.profiler is each] for each in sampled)
        yield [Series(session, group, references) for group in groups]
