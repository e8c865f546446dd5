"""What counters cost. A GPU serves one tool at a time, so the workers run one after another."""

import json
import shutil
from statistics import median

import intervals
from profilers import Profiler
from results import Target, print_table
from series import WORKLOADS, count_for_each, default_mode, sampler, time_alone, waiting
from session import Failure, Session, output_of
from suites.endurance import FULL_LENGTH, MB
from turns import Comparison
from workers import TURN_S, Worker, launching, memory_of

ONE_PASS = "gpu__time_duration.sum,sm__inst_executed.sum,dram__bytes_read.sum,dram__bytes_write.sum"
# By list: the launches in a turn of kernpath's, which holds whole batches, and of ncu's.
TURNS = {ONE_PASS: (256, 10), "roofline": (5, 5)}
LONG_RUN = 100_000
LEGS = 20

AGAINST_NCU = {
    ONE_PASS: Target("counters in one pass: time a launch / ncu's", 1 / 12, ".3f"),
    "roofline": Target("counters for a roofline: time a launch / ncu's", 1 / 2, ".3f"),
}
GROWTH = {
    who: Target(f"MB that the {who} grows under counters", 2)
    for who in ("traced process", "collector")
}
SLOWDOWN = {
    workload: Target(f"{workload.name} GPT-2: --gpu-metrics' slowdown of the default", 0.01, ".1%")
    for workload in WORKLOADS
}
TARGETS = [*AGAINST_NCU.values(), *GROWTH.values(), *SLOWDOWN.values()]


def time_turns(session: Session, worker: Worker, launches: int) -> list[float]:
    worker.run("stream", 2)
    return [worker.run("stream", launches) for _ in range(session.rounds)]


def doubt_about(session: Session, worker: Worker) -> str:
    """Ends kernpath's worker, all of whose launches must have been measured."""
    doubt = worker.finish().doubt
    rows = session.report("kernels", worker.trace)["rows"]
    return doubt or ("some launches were not measured" if any(r["untimed"] for r in rows) else "")


def ncu_for(session: Session, counters: str) -> Profiler:
    listing = output_of(session.kernpath, "list", "counters", "-e", counters, "--format=json")
    names = ",".join(row["name"] for row in json.loads(listing)["rows"])
    flags = "--clock-control none --cache-control none --metrics".split()
    return Profiler("ncu", wrapper=["ncu", *flags, names])


def compare_with_ncu(session: Session, counters: str) -> None:
    ours, theirs = TURNS[counters]
    with launching(session, sampler(session, "-e", counters)) as worker:
        times = {"kernpath": time_turns(session, worker, ours)}
        doubt = doubt_about(session, worker)
    with launching(session, ncu_for(session, counters)) as worker:
        times["ncu"] = time_turns(session, worker, theirs)
    session.results.raw[f"ns a launch with {counters}"] = times
    print(f"\nA streaming kernel with {counters}")
    rows = [[name, f"{median(turns) / 1e6:.2f}"] for name, turns in times.items()]
    print_table([["", "ms a launch"], *rows])
    ratio = intervals.ratio(times, {"kernpath": 1}, {"ncu": 1})
    session.results.judge(AGAINST_NCU[counters], ratio, doubt)


def measure_growth(session: Session) -> None:
    leg = max(1, session.launches * LONG_RUN // FULL_LENGTH // LEGS)
    with launching(session, sampler(session, "-e", ONE_PASS)) as worker:
        pids = dict(zip(GROWTH, (worker.pid, worker.collector())))
        resident: dict[str, list[int]] = {who: [] for who in pids}
        for _ in range(LEGS):
            worker.ask("launch", 0, leg)
            worker.answer(TURN_S + leg * 0.02)
            for who, pid in pids.items():
                resident[who].append(memory_of(pid, "VmRSS"))
        doubt = doubt_about(session, worker)
    if leg * LEGS < LONG_RUN:
        doubt = doubt or f"only {leg * LEGS:,} launches"
    session.results.raw["resident bytes under counters"] = resident
    rows = [["most MB resident in the", "first quarter", "last quarter"]]
    for who, sizes in resident.items():
        first, last = max(sizes[: LEGS // 4]) / MB, max(sizes[-LEGS // 4 :]) / MB
        rows.append([who, f"{first:.1f}", f"{last:.1f}"])
        session.results.judge(GROWTH[who], intervals.exactly(last - first), doubt)
    print(f"\n{leg * LEGS:,} measured launches of an empty kernel")
    print_table(rows)


def measure_gpu_metrics(session: Session) -> None:
    """Its sampler watches the whole device, so no reference may run while it lives."""
    usual, sampled = default_mode(session), sampler(session, "--gpu-metrics")
    steps = {w: Comparison({usual.name: [], sampled.name: []}, usual.name) for w in WORKLOADS}
    doubt = ""
    with waiting(session, [usual, sampled] * count_for_each(session)) as workers:
        for worker in workers:
            for workload, ns in time_alone(worker).items():
                steps[workload].samples[worker.profiler.name].append(ns)
            doubt = worker.finish().doubt or doubt
            is_sampled = worker.profiler is sampled
            if is_sampled and not session.report("gpu-metrics", worker.trace)["devices"]:
                raise Failure("the trace has no samples")
    for workload, comparison in steps.items():
        session.results.raw[f"{workload.name} under --gpu-metrics"] = comparison.samples
        print(f"\n{workload.title}, with and without --gpu-metrics, {workload.unit}")
        comparison.print(workload)
        session.results.judge(SLOWDOWN[workload], comparison.slowdown(sampled.name), doubt)


def run(session: Session) -> None:
    if not session.gpu:
        session.results.skip("counters: no NVIDIA GPU")
        return
    for counters in TURNS if shutil.which("ncu") else ():
        with session.attempt(f"{counters} against ncu"):
            compare_with_ncu(session, counters)
    if not shutil.which("ncu"):
        session.results.skip("ncu: not found")
    if why := session.why_no_training():
        session.results.skip(f"--gpu-metrics: {why}")
    else:
        with session.attempt("--gpu-metrics"):
            measure_gpu_metrics(session)
    measure_growth(session)
