"""What --api=all and --api=args add to the cheapest call, and whether the collector keeps up.

On a GPU the call is cudaGetDevice(), and the floor is a CUPTI client whose callbacks are empty. A
driver call is nested in it, and the targets are for each of the two. On PoCL it is
clGetKernelInfo(), and the floor is the untraced program.
"""

from dataclasses import replace
from typing import Sequence

import intervals
import profilers
from profilers import FLOOR, TRACE, UNTRACED, Profiler
from results import Target
from session import Session
from turns import Workload, compare
from workers import Worker, started

from .endurance import FULL_LENGTH

CALL = Workload("The cheapest API call", "call", untimed=20_000, timed=200_000)
# Of the long run, for each launch that the endurance suite makes.
CALLS_PER_LAUNCH = 2

LIMITS = {
    "all": Target("--api=all: ns a call above the floor", 100, ".0f"),
    "args": Target("--api=args: ns a call above the floor", 200, ".0f"),
}
LOST = Target("--api=args: calls lost at the full call rate", 0, ".0f")
TARGETS = [*LIMITS.values(), LOST]


def recorder(session: Session, api: str) -> Profiler:
    wrapper = [session.kernpath, "record", "-q", "-o", TRACE, f"--api={api}", "--"]
    return Profiler(f"kernpath --api={api}", wrapper, library="libkernpath-agent")


def empty_callbacks(session: Session) -> Profiler:
    floor = profilers.floor(session, in_python=False)
    return replace(floor, variables={**floor.variables, "FLOOR_EVERY_CALL": "1"})


def finish(session: Session, worker: Worker) -> tuple[list[int], int]:
    """Returns how many calls of each function the trace has, and its bytes."""
    # A trace with no kernel counts as incomplete.
    worker.run("launch", 1)
    size = worker.finish().bytes
    return [row["count"] for row in session.report("api", worker.trace)["rows"]], size


def audit(session: Session, workers: Sequence[Worker], name: str) -> tuple[int, str]:
    """Returns how many calls are recorded for each one made, and any doubt about them."""
    made = session.rounds * (CALL.untimed + CALL.timed)
    counts = [finish(session, worker)[0] for worker in workers if worker.profiler.name == name]
    nested = min(sum(count >= made for count in each) for each in counts)
    return max(nested, 1), "" if nested else "calls were lost"


def measure_cost(session: Session) -> None:
    floor = FLOOR if session.gpu else UNTRACED
    ours = {api: recorder(session, api) for api in LIMITS}
    chosen = [profilers.untraced(), *ours.values()]
    if session.gpu:
        chosen.append(empty_callbacks(session))
    with started(session, chosen * session.processes, session.launch_program()) as workers:
        comparison = compare(session, workers, CALL, session.rounds)
        for api, profiler in ours.items():
            if comparison.has(floor, profiler.name):
                calls, doubt = audit(session, workers, profiler.name)
                print(f"  {profiler.name} records {calls} for each call that is made")
                weights = {profiler.name: 1 / calls, floor: -1 / calls}
                added = intervals.weighted_sum(comparison.samples, weights)
                session.results.judge(LIMITS[api], added, doubt)


def measure_loss(session: Session) -> None:
    made = CALLS_PER_LAUNCH * session.launches
    with started(session, [recorder(session, "args")], session.launch_program()) as workers:
        for worker in workers:
            each_ns = worker.run(CALL.name, made)
            counts, size = finish(session, worker)
            kept = max(counts)
            session.results.raw["calls at full rate"] = {"made": made, "kept": kept, "ns": each_ns}
            print(f"\n{made:,} calls at {1e3 / each_ns:.1f} million a second, with arguments: "
                  f"{size / made:.1f} bytes each")
            doubt = "the run was short" if session.launches < FULL_LENGTH // 10 else ""
            session.results.judge(LOST, intervals.exactly(max(0, made - kept)), doubt)


def run(session: Session) -> None:
    measure_cost(session)
    measure_loss(session)
