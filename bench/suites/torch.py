"""What --torch adds to a launch-bound GPT-2 step, and how much of the backward pass it places."""

from typing import Any

import profilers
from intervals import exactly
from profilers import TORCH_STACKS, Profiler
from results import Target
from session import Session
from turns import Workload, audit, compare, line_up
from workers import started

WITH_TORCH = "kernpath --torch"
STEP = Workload("A launch-bound GPT-2 step, for --torch", "launch-bound", 1, 4, "ms", 1e6)

AGAINST_PROFILER = Target("--torch: added time / torch.profiler's with stacks", 0.5, ".2f")
UNPLACED = Target("--torch: GPT-2's backward time with no forward line", 0.1, ".2%")
TARGETS = [AGAINST_PROFILER, UNPLACED]


def unplaced_share(rows: list[Any]) -> float:
    """Backward work that has no forward line stays under the call of backward(), as inferred."""
    placed = unplaced = 0
    for row in rows:
        if any(frame["function"] == "[backward]" for frame in row["stack"]):
            placed += row["total_ns"]
        elif any(f["inferred"] or f["function"] == "[caller unknown]" for f in row["stack"]):
            unplaced += row["total_ns"]
    return unplaced / (placed + unplaced)


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"--torch: {why}")
        return
    judged = [
        profilers.untraced(),
        profilers.kernpath_with(session, WITH_TORCH, "--torch"),
        Profiler(TORCH_STACKS, arguments=["torch-stacks"]),
    ]
    names = [profiler.name for profiler in judged]
    chosen = line_up(session, [*judged, profilers.kernpath(session)], names)
    with started(session, chosen, session.train_program()) as workers:
        steps = compare(session, workers, STEP, session.rounds)
        doubt = audit(session, workers)
        traces = [worker.trace for worker in workers if worker.profiler.name == WITH_TORCH]
        share = unplaced_share(session.report("tree", traces[0])["rows"]) if traces else None
    session.results.judge(AGAINST_PROFILER, steps.added_against(WITH_TORCH, TORCH_STACKS), doubt)
    session.results.judge(UNPLACED, None if share is None else exactly(share), doubt)
