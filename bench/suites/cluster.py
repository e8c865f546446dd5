"""Many processes, many threads and few cores: what is lost, and what `report` takes for a job."""

import dataclasses
import os
import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

import profilers
from intervals import ratio
from results import Target, print_table
from session import ROOT, Failure, Session, TraceSummary
from workers import NEXT_START_S, TURN_S, all_started, launching

from . import endurance

PROCESSES, THREADS = 64, 8
FEW_RANKS, MANY_RANKS = 100, 1000
RANK_TRACE = ROOT / "tests" / "fixtures" / "gpt2-eager.kpath"

LOST_PROCESSES = Target(f"records lost by {PROCESSES} processes at once", 0, ",.0f")
LOST_THREADS = Target(f"records lost by {THREADS} threads at full rate", 0, ",.0f")
LOST_ONE_CORE = Target("records lost by a rank that is bound to one core", 0, ",.0f")
SCALING = {
    view: Target(f"`report {view}` on {MANY_RANKS:,} ranks, over {FEW_RANKS}", 12)
    for view in ("summary", "kernels", "tree")
}
TARGETS = [LOST_PROCESSES, LOST_THREADS, LOST_ONE_CORE, *SCALING.values()]


def shrinkage(session: Session) -> int:
    """A run of very few launches only tries the benchmark out, so it gets smaller jobs too."""
    return 1 if session.launches >= endurance.FULL_LENGTH // 10 else 20


def launches_in_all(session: Session) -> int:
    return session.launches // 20


def record_processes(session: Session) -> None:
    count = PROCESSES // shrinkage(session)
    each = launches_in_all(session) // count
    trace = session.scratch / "job.kpath"
    wrapper = [session.kernpath, "record", "-q", "--run-id=job", "-o", str(trace), "--"]
    profiler = dataclasses.replace(profilers.kernpath(session), wrapper=wrapper)
    with all_started(session, [profiler] * count, session.launch_program()) as workers:
        for worker in workers:
            worker.ask("launch", 0, each)
        for worker in workers:
            worker.answer(TURN_S + NEXT_START_S)
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.wait()
    found = TraceSummary.read(session, trace)
    print(f"  {count} processes issued {each:,} each; the trace has {found.kernels:,} kernels")
    lost = max(found.dropped, abs(count * each - found.kernels))
    endurance.judge(session, LOST_PROCESSES, lost, found.doubt)


def record_one(session: Session, target: Target, workload: str, launcher: list[str]) -> None:
    count = launches_in_all(session) // THREADS * THREADS
    profiler = profilers.kernpath(session)
    profiler = dataclasses.replace(profiler, wrapper=[*launcher, *profiler.wrapper])
    with launching(session, profiler) as worker:
        endurance.judge_losses(session, target, worker, count, worker.run(workload, count))


def copy_ranks(session: Session, count: int) -> Path:
    trace = session.scratch / f"ranks-{count}.kpath"
    (folder,) = (path for path in RANK_TRACE.iterdir() if path.is_dir())
    for rank in range(count):
        shutil.copytree(folder, trace / f"rank-{rank}")
    if len(session.report("summary", trace)["rows"]) != count:
        raise Failure(f"the report does not have all {count} processes")
    return trace


def time_report(session: Session, view: str, trace: Path) -> float:
    start = time.monotonic()
    subprocess.run([session.kernpath, "report", view, trace], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


def time_reports(session: Session) -> None:
    counts = {"few": FEW_RANKS // shrinkage(session), "many": MANY_RANKS // shrinkage(session)}
    traces = {name: copy_ranks(session, count) for name, count in counts.items()}
    rows = [["ms for", *(f"{count:,} ranks" for count in counts.values())]]
    for view, target in SCALING.items():
        seconds: dict[str, list[float]] = {name: [] for name in traces}
        for _ in range(session.rounds):
            for name, trace in traces.items():
                seconds[name].append(time_report(session, view, trace))
        session.results.raw[f"seconds for report {view}"] = seconds
        rows.append([view, *(f"{1000 * median(each):.0f}" for each in seconds.values())])
        doubt = f"only {counts['many']} ranks" if shrinkage(session) > 1 else ""
        session.results.judge(target, ratio(seconds, {"many": 1}, {"few": 1}), doubt)
    print_table(rows)


def run(session: Session) -> None:
    print("\nProcesses that launch at once, into one trace")
    with session.attempt("processes at once"):
        record_processes(session)
    print(f"\n{THREADS} threads at full rate")
    with session.attempt("threads at full rate"):
        record_one(session, LOST_THREADS, "threads", [])
    print("\nA rank that is bound to one core")
    with session.attempt("one core"):
        core = str(max(os.sched_getaffinity(0)))
        record_one(session, LOST_ONE_CORE, "launch", ["taskset", "--cpu-list", core])
    print("\nReports on copies of one rank's GPT-2 trace")
    time_reports(session)
