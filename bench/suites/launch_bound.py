"""What each profiler adds to a GPT-2 training step that is so small that the GPU waits."""

import estimates
import profilers
from profilers import KERNPATH, NSYS, UNTRACED
from results import Target
from session import Session
from steps import LAUNCH_BOUND
from turns import audit, compare, line_up
from workers import started

SLOWDOWN = Target("launch-bound GPT-2: slowdown", 0.2, ".1%")
AGAINST_NSYS = Target("launch-bound GPT-2: added time / nsys's without stacks", 0.6, ".2f")
ESTIMATE = estimates.target_for("launch-bound GPT-2")
TARGETS = [SLOWDOWN, AGAINST_NSYS, ESTIMATE]


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"GPT-2: {why}")
        return
    available = profilers.available(session, in_python=True)
    chosen = line_up(session, available, (UNTRACED, KERNPATH, NSYS))
    with started(session, chosen, session.train_program()) as workers:
        for worker in workers:
            worker.pin()
        steps = compare(session, workers, LAUNCH_BOUND, 3 * session.rounds)
        session.results.columns["launch-bound GPT-2"] = steps.column(LAUNCH_BOUND)
        figures = {
            SLOWDOWN: steps.slowdown(KERNPATH),
            AGAINST_NSYS: steps.added_against(KERNPATH, NSYS),
            ESTIMATE: estimates.check(session, workers, LAUNCH_BOUND, steps),
        }
        doubt = audit(session, workers)
    for target, figure in figures.items():
        session.results.judge(target, figure, doubt)
