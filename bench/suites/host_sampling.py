"""What host sampling costs a thread that launches flat out, and a process that only waits."""

import time
from pathlib import Path

import profilers
from intervals import exactly
from profilers import KERNPATH
from results import Target
from session import Failure, Session
from turns import Comparison, Workload, audit, compare
from workers import Worker, started

UNSAMPLED = "kernpath --host-sampling=0"
LAUNCH = Workload("An empty launch, with and without host sampling", "launch", 1_000, 10_000)
# By then a pause is sampled at its lowest rate.
SETTLE_S, WAIT_S = 3.5, 2

SLOWDOWN = Target("host sampling: slowdown of empty launches", 0.02, ".1%")
BUSY = Target("host sampling: share of a core, during launches", 0.02, ".2%")
WAITING = Target("host sampling: share of a core, during a long wait", 0.002, ".3%")
TARGETS = [SLOWDOWN, BUSY, WAITING]


def sampler_ns(worker: Worker) -> int:
    for task in Path(f"/proc/{worker.pid}/task").iterdir():
        if (task / "comm").read_text() == "kernpath-host\n":
            return int((task / "schedstat").read_text().split()[0])
    raise Failure("the worker has no sampler")


def sampler_share(worker: Worker, launches: int, wait_s: float) -> float:
    before, start = sampler_ns(worker), time.monotonic_ns()
    if launches:
        worker.run("launch", launches)
    time.sleep(wait_s)
    return (sampler_ns(worker) - before) / (time.monotonic_ns() - start)


def run(session: Session) -> None:
    unsampled = profilers.kernpath_with(session, UNSAMPLED, "--host-sampling=0")
    chosen = [profilers.kernpath(session), unsampled] * session.processes
    with started(session, chosen, session.launch_program()) as workers:
        times = compare(session, workers, LAUNCH, session.rounds).samples
        worker = next(worker for worker in workers if worker.profiler.name == KERNPATH)
        busy = sampler_share(worker, 10 * LAUNCH.timed, 0)
        time.sleep(SETTLE_S)
        waiting = sampler_share(worker, 0, WAIT_S)
        doubt = audit(session, workers) or ("" if session.gpu else "on PoCL")
    session.results.judge(SLOWDOWN, Comparison(times, UNSAMPLED).slowdown(KERNPATH), doubt)
    session.results.judge(BUSY, exactly(busy), doubt)
    session.results.judge(WAITING, exactly(waiting), doubt)
