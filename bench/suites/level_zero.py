"""What kernpath adds to Level Zero's calls and launches, on the tests' driver double.

The double is no hardware: a real driver has its own price for the events that kernpath adds.
"""

from dataclasses import replace

import profilers
from intervals import exactly, weighted_sum
from profilers import KERNPATH, Profiler
from results import Target
from session import Session
from turns import Workload, audit, compare, line_up
from workers import all_started, memory_of, started

from .endurance import MB

WORKER = "launch-level-zero"
EMPTY_TRACER = "empty callbacks"
EVERY_CALL = "kernpath --api=all"
FULL_LENGTH = 1_000_000
LEGS = 20


def workload(title: str, name: str) -> Workload:
    return Workload(f"Level Zero on the driver double: {title}", name, 2_000, 20_000)


# Each target's workload, and the profiler that it holds against the empty tracer.
TIMES = {
    Target("Level Zero double: ns a recorded call, above empty callbacks", 100, ".0f"): (
        workload("a call", "ze-call"),
        EVERY_CALL,
    ),
    Target("Level Zero double: ns a launch, immediate list, likewise", 1000, ".0f"): (
        workload("a launch on an immediate list", "ze-immediate"),
        KERNPATH,
    ),
    Target("Level Zero double: ns a launch, regular list, likewise", 1000, ".0f"): (
        workload("a launch on a regular list", "ze-regular"),
        KERNPATH,
    ),
}
GROWTH = Target("Level Zero double: MB of growth in a million launches", 1)
TARGETS = [*TIMES, GROWTH]


def on_double(session: Session, chosen: list[Profiler]) -> list[Profiler]:
    driver = {"ZE_ENABLE_ALT_DRIVERS": str(session.tree / "tests/lib/libze_double.so")}
    return [replace(p, variables={**p.variables, **driver}) for p in chosen]


def judge_times(session: Session) -> None:
    ours = profilers.kernpath(session)
    layer = {"ZE_ENABLE_TRACING_LAYER": "1"}
    available = [
        profilers.untraced(),
        Profiler(EMPTY_TRACER, arguments=["empty-tracer"], variables=layer, library="ze_tracing"),
        ours,
        replace(ours, name=EVERY_CALL, variables={"KERNPATH_API": "all"}),
    ]
    chosen = line_up(session, available, (EMPTY_TRACER, KERNPATH, EVERY_CALL))
    with started(session, on_double(session, chosen), [session.built(WORKER)]) as workers:
        found = {t: compare(session, workers, w, session.rounds) for t, (w, _) in TIMES.items()}
        doubt = audit(session, workers)
    for target, (_, name) in TIMES.items():
        if found[target].has(name, EMPTY_TRACER):
            added = weighted_sum(found[target].samples, {name: 1, EMPTY_TRACER: -1})
            session.results.judge(target, added, doubt)


def judge_growth(session: Session) -> None:
    leg = min(session.launches, FULL_LENGTH) // LEGS
    chosen = on_double(session, [profilers.kernpath(session)])
    with all_started(session, chosen, [session.built(WORKER)]) as (worker,):
        sizes = []
        for _ in range(LEGS):
            worker.run("ze-immediate", leg // 2)
            worker.run("ze-regular", leg // 2)
            # Not the ring, whose fixed size is touched bit by bit.
            sizes.append(memory_of(worker.pid, "RssAnon") / MB)
        trace = worker.finish()
    session.results.raw["ze_private_mb"] = sizes
    print(f"\nLevel Zero on the driver double: {trace.kernels:,} kernels recorded;")
    print(f"  private memory went from {sizes[0]:.1f} to {sizes[-1]:.1f} MB")
    doubt = f"only {trace.kernels:,} launches" if trace.kernels < FULL_LENGTH else trace.doubt
    session.results.judge(GROWTH, exactly(max(sizes) - sizes[0]), doubt)


def run(session: Session) -> None:
    if not (session.tree / "bench" / WORKER).exists():
        session.results.skip("Level Zero: built without libze-dev")
        return
    judge_times(session)
    judge_growth(session)
