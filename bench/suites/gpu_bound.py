"""What each profiler adds to a GPT-2 training step that keeps the GPU busy."""

import time

import estimates
import profilers
from profilers import FLOOR, KERNPATH, NSYS, PROTON_STACKS, TORCH_STACKS, UNTRACED
from results import Target
from session import Failure, Session
from steps import GPU_BOUND
from turns import audit, compare, drop_profiler, line_up
from workers import NEXT_START_S, Worker, started

# The steps are long, so fewer profilers take part, for fewer rounds.
COMPARED = (UNTRACED, FLOOR, KERNPATH, NSYS, PROTON_STACKS, TORCH_STACKS)

SLOWDOWN = Target("GPU-bound GPT-2: slowdown", 0.02, ".1%")
ESTIMATE = estimates.target_for("GPU-bound GPT-2")
TARGETS = [SLOWDOWN, ESTIMATE]


def rehearse(session: Session, workers: list[Worker]) -> None:
    """Loads the large model's kernels in all workers at once; in turns that would take long."""
    for worker in workers:
        worker.ask("rehearsal", 0, 1)
    deadline = time.monotonic() + 2 * NEXT_START_S
    for worker in list(workers):
        try:
            if worker in workers:
                worker.answer(deadline - time.monotonic())
        except Failure as failure:
            drop_profiler(session, workers, worker.profiler.name, failure)


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"GPT-2: {why}")
        return
    available = [p for p in profilers.available(session, in_python=True) if p.name in COMPARED]
    chosen = line_up(session, available, (UNTRACED, KERNPATH))
    with started(session, chosen, session.train_program()) as workers:
        for worker in workers:
            worker.pin()
        rehearse(session, workers)
        steps = compare(session, workers, GPU_BOUND, (session.rounds + 1) // 2)
        session.results.columns["GPU-bound GPT-2"] = steps.column(GPU_BOUND)
        figures = {
            SLOWDOWN: steps.slowdown(KERNPATH),
            ESTIMATE: estimates.check(session, workers, GPU_BOUND, steps),
        }
        doubt = audit(session, workers)
    for target, figure in figures.items():
        session.results.judge(target, figure, doubt)
