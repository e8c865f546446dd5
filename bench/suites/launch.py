"""What each profiler adds to an empty kernel, launched alone or as a node of a graph."""

import profilers
from profilers import KERNPATH, NSYS_STACKS, UNTRACED
from results import Target
from session import Session
from turns import Workload, audit, compare, line_up
from workers import started

LAUNCH = Workload("An empty launch", "launch", untimed=1_000, timed=10_000)
NODE = Workload("A node of a 100-node graph", "node", untimed=2_000, timed=20_000)

AGAINST_NSYS = Target("empty launch: added time / nsys's with stacks", 0.5, ".2f")
TARGETS = [AGAINST_NSYS]


def run(session: Session) -> None:
    available = profilers.available(session, in_python=False)
    chosen = line_up(available, (UNTRACED, KERNPATH, NSYS_STACKS), session.processes)
    with started(session, chosen, session.launch_program()) as workers:
        launches = compare(session, workers, LAUNCH, session.rounds)
        if session.gpu:
            compare(session, workers, NODE, session.rounds)
        else:
            session.results.skip("graph nodes: no NVIDIA GPU")
        doubt = audit(session, workers)
    session.results.judge(AGAINST_NSYS, launches.added_against(KERNPATH, NSYS_STACKS), doubt)
