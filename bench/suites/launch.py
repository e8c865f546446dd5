"""What each profiler adds to an empty kernel, launched alone or as a node of a graph."""

import estimates
import profilers
from profilers import KERNPATH, KERNPATH_NO_STACKS, NSYS, NSYS_STACKS, UNTRACED
from results import Target
from session import Session
from turns import Workload, audit, compare, line_up
from workers import started

LAUNCH = Workload("An empty launch", "launch", untimed=300, timed=3_000)
NODE = Workload("A node of a 100-node graph", "node", untimed=2_000, timed=20_000)
JUDGED = (UNTRACED, KERNPATH, KERNPATH_NO_STACKS, NSYS, NSYS_STACKS)

# The time that the first profiler adds, over what the second does.
LAUNCH_RATIOS = {
    Target("empty launch, no stacks: added time / nsys's", 1, ".2f"): (KERNPATH_NO_STACKS, NSYS),
    Target("empty launch: added time / nsys's without stacks", 1.15, ".2f"): (KERNPATH, NSYS),
    Target("empty launch: added time / nsys's with stacks", 1 / 3, ".2f"): (KERNPATH, NSYS_STACKS),
}
NODE_RATIO = Target("graph node: added time / nsys's", 1, ".2f")
LAUNCH_ESTIMATE = estimates.target_for("empty launch")
NODE_ESTIMATE = estimates.target_for("graph node")
TARGETS = [*LAUNCH_RATIOS, NODE_RATIO, LAUNCH_ESTIMATE, NODE_ESTIMATE]


def run(session: Session) -> None:
    chosen = line_up(session, profilers.available(session, in_python=False), JUDGED)
    with started(session, chosen, session.launch_program()) as workers:
        for worker in workers:
            worker.pin()
        launches = compare(session, workers, LAUNCH, 3 * session.rounds)
        figures = {target: launches.added_against(*pair) for target, pair in LAUNCH_RATIOS.items()}
        session.results.columns["empty launch, ns"] = launches.column(LAUNCH)
        if session.gpu:
            figures[LAUNCH_ESTIMATE] = estimates.check(session, workers, LAUNCH, launches)
            nodes = compare(session, workers, NODE, session.rounds)
            figures[NODE_RATIO] = nodes.added_against(KERNPATH, NSYS)
            figures[NODE_ESTIMATE] = estimates.check(session, workers, NODE, nodes)
            session.results.columns["graph node, ns"] = nodes.column(NODE)
        else:
            session.results.skip("graph nodes: no NVIDIA GPU")
        doubt = audit(session, workers)
    for target, figure in figures.items():
        session.results.judge(target, figure, doubt)
