"""What each profiler adds to a GPT-2 training step. One set of workers serves both sizes."""

import time
from collections import Counter

import estimates
import profilers
from profilers import FLOOR, KERNPATH, NSYS, PROTON_STACKS, TORCH_STACKS, UNTRACED
from results import Target
from session import Failure, Session
from turns import Workload, audit, compare, drop_profiler, line_up
from workers import NEXT_START_S, Worker, kill, started

LAUNCH_BOUND = Workload("A launch-bound GPT-2 step", "launch-bound", 1, 1, "ms", 1e6)
GPU_BOUND = Workload("A GPU-bound GPT-2 step", "gpu-bound", 1, 3, "ms", 1e6)
# GPU-bound steps are long, so fewer profilers take part, for fewer rounds.
GPU_BOUND_PROCESSES = {
    UNTRACED: 8,
    KERNPATH: 8,
    FLOOR: 2,
    NSYS: 2,
    PROTON_STACKS: 2,
    TORCH_STACKS: 2,
}

LAUNCH_BOUND_SLOWDOWN = Target("launch-bound GPT-2: slowdown", 0.2, ".1%")
AGAINST_NSYS = Target("launch-bound GPT-2: added time / nsys's without stacks", 0.6, ".2f")
GPU_BOUND_SLOWDOWN = Target("GPU-bound GPT-2: slowdown", 0.02, ".1%")
LAUNCH_BOUND_ESTIMATE = estimates.target_for("launch-bound GPT-2")
GPU_BOUND_ESTIMATE = estimates.target_for("GPU-bound GPT-2")
TARGETS = [
    LAUNCH_BOUND_SLOWDOWN,
    AGAINST_NSYS,
    GPU_BOUND_SLOWDOWN,
    LAUNCH_BOUND_ESTIMATE,
    GPU_BOUND_ESTIMATE,
]


def choose_for_gpu_bound(workers: list[Worker]) -> list[Worker]:
    places = Counter(GPU_BOUND_PROCESSES)
    chosen = []
    for worker in workers:
        if places[worker.profiler.name] > 0:
            places[worker.profiler.name] -= 1
            chosen.append(worker)
    return chosen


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
    available = profilers.available(session, in_python=True)
    chosen = line_up(available, (UNTRACED, KERNPATH, NSYS), session.processes)
    with started(session, chosen, session.train_program()) as workers:
        for worker in workers:
            worker.pin()
        launch_bound = compare(session, workers, LAUNCH_BOUND, 3 * session.rounds)
        session.results.columns["launch-bound GPT-2"] = launch_bound.column(LAUNCH_BOUND)
        figures = {
            LAUNCH_BOUND_SLOWDOWN: launch_bound.slowdown(KERNPATH),
            AGAINST_NSYS: launch_bound.added_against(KERNPATH, NSYS),
            LAUNCH_BOUND_ESTIMATE: estimates.check(session, workers, LAUNCH_BOUND, launch_bound),
        }

        staying = choose_for_gpu_bound(workers)
        leaving = [worker for worker in workers if worker not in staying]
        doubt = audit(session, leaving)
        kill(leaving)
        rehearse(session, staying)
        gpu_bound = compare(session, staying, GPU_BOUND, (session.rounds + 1) // 2)
        session.results.columns["GPU-bound GPT-2"] = gpu_bound.column(GPU_BOUND)
        figures[GPU_BOUND_SLOWDOWN] = gpu_bound.slowdown(KERNPATH)
        figures[GPU_BOUND_ESTIMATE] = estimates.check(session, staying, GPU_BOUND, gpu_bound)
        doubt = doubt or audit(session, staying)
    for target, figure in figures.items():
        session.results.judge(target, figure, doubt)
