"""What PC sampling costs. A GPU serves one sampler, so sampled workers run one after another.

Continuous sampling is timed in one process, in pairs of turns with the sampler on and off. --light
has no such switch, so it is compared with untraced processes.
"""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Sequence

import intervals
import profilers
from profilers import TRACE, UNTRACED, Profiler
from results import Target, print_table, show
from session import ROOT, Failure, Session
from suites.training import GPU_BOUND, LAUNCH_BOUND
from turns import Comparison, Workload
from workers import NEXT_START_S, Worker, kill, started

LIGHT = "kernpath --light"
WORKLOADS = (LAUNCH_BOUND, GPU_BOUND)
PAIRS = {LAUNCH_BOUND: 40, GPU_BOUND: 6}
TURNS = {LAUNCH_BOUND: 7, GPU_BOUND: 2}
SHORT_RUN, LONG_RUN = 100, 1000

CONTINUOUS_LIMITS = {
    workload: Target(f"{workload.name} GPT-2: sampling's slowdown of the default mode", 0.01, ".1%")
    for workload in WORKLOADS
}
LIGHT_LIMITS = {
    LAUNCH_BOUND: Target("launch-bound GPT-2: slowdown of --light", 0.05, ".1%"),
    GPU_BOUND: Target("GPU-bound GPT-2: slowdown of --light", 0.005, ".2%"),
}
GROWTH = Target("bytes of trace for each further sample, launches included", 0.1, ".3f")
TARGETS = [*CONTINUOUS_LIMITS.values(), *LIGHT_LIMITS.values(), GROWTH]


def sampler(session: Session, flag: str) -> Profiler:
    """It names no library, since the agent may be loaded only at the first request."""
    usual = profilers.kernpath(session)
    wrapper = [*usual.wrapper[:-1], flag, "--"]
    return replace(usual, name=f"kernpath {flag}", wrapper=wrapper, library="")


def count_samples(session: Session, trace: Path) -> int:
    return sum(row["samples"] or 0 for row in session.report("summary", trace)["rows"])


def warm_up(workers: Sequence[Worker]) -> None:
    for workload in (LAUNCH_BOUND.name, "rehearsal"):
        for worker in workers:
            worker.ask(workload, 0, 1)
        for worker in workers:
            worker.answer(2 * NEXT_START_S)


def turn(worker: Worker, workload: Workload) -> float:
    return worker.run(workload.name, workload.timed, workload.untimed)


def doubt_about(session: Session, worker: Worker) -> str:
    """Ends a sampled worker, which frees the GPU's sampler."""
    doubt = worker.finish().doubt
    return doubt or ("" if count_samples(session, worker.trace) else "the trace has no samples")


def time_in_pairs(worker: Worker, workload: Workload) -> list[float]:
    """The slowdown in each pair. Every other pair begins with the sampler off."""
    turn(worker, workload)
    slowdowns, is_on = [], True
    for _ in range(PAIRS[workload]):
        times = {is_on: turn(worker, workload)}
        is_on = not is_on
        worker.ask("sampler", 0, int(is_on))
        worker.answer(NEXT_START_S)
        times[is_on] = turn(worker, workload)
        slowdowns.append(times[True] / times[False] - 1)
    return slowdowns


def measure_continuous(session: Session, worker: Worker) -> None:
    slowdowns = {workload.name: time_in_pairs(worker, workload) for workload in WORKLOADS}
    session.results.raw["slowdowns by sampling"] = slowdowns
    doubt = doubt_about(session, worker)
    rows = [["", "pairs", "slowdown (95%)"]]
    for workload in WORKLOADS:
        interval = intervals.weighted_sum(slowdowns, {workload.name: 1})
        rows.append([workload.title, str(PAIRS[workload]), show(interval, "+.2%")])
        session.results.judge(CONTINUOUS_LIMITS[workload], interval, doubt)
    print("\nContinuous sampling against the default mode")
    print_table(rows)


def measure_light(session: Session, untraced: list[Worker], light: list[Worker]) -> None:
    comparisons = {workload: Comparison({UNTRACED: [], LIGHT: []}) for workload in WORKLOADS}
    doubt = ""
    for worker in (worker for pair in zip(untraced, light) for worker in pair):
        for workload, comparison in comparisons.items():
            turns = [turn(worker, workload) for _ in range(TURNS[workload])]
            comparison.samples[worker.profiler.name].append(median(turns))
        if worker.profiler.writes_trace:
            doubt = doubt_about(session, worker) or doubt
        kill([worker])
    for workload, comparison in comparisons.items():
        session.results.raw[f"{workload.name} under --light"] = comparison.samples
        print(f"\n{workload.title}, {workload.unit}")
        comparison.print(workload)
        session.results.judge(LIGHT_LIMITS[workload], comparison.slowdown(LIGHT), doubt)


def measure_training(session: Session) -> None:
    count = (session.processes + 1) // 2
    pair = [profilers.untraced(), sampler(session, "--light")]
    chosen = [sampler(session, "--pc-sampling"), *pair * count]
    program = [session.python, str(ROOT / "bench" / "programs" / "train_sampled.py")]
    with started(session, chosen, program) as workers:
        if len(workers) < len(chosen):
            raise Failure("a worker did not start")
        continuous, untraced, light = workers[0], workers[1::2], workers[2::2]
        warm_up([continuous, *untraced])
        with session.attempt("continuous sampling"):
            measure_continuous(session, continuous)
        kill([continuous])
        measure_light(session, untraced, light)


@dataclass(frozen=True)
class Profile:
    folder: Path
    # Of the program's launches, and of all from the command's start to its profile.
    launch_seconds: float
    seconds: float


def profile(session: Session, tool: Profiler, launches: int, proof: str = "") -> Profile:
    """`proof` is a word that the tool's output has only if it measured stalls."""
    folder = session.scratch / f"{tool.name}, {launches}"
    folder.mkdir()
    program = [session.python, str(ROOT / "bench" / "programs" / "softmax.py"), str(launches)]
    start = time.monotonic()
    command = [*tool.wrapper, *program, *tool.arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    output = result.stdout + "".join(path.read_text() for path in folder.glob("*.hatchet"))
    if tool.writes_trace and not result.returncode:
        output += str(session.report("lines", folder / TRACE)["rows"])
    seconds = time.monotonic() - start
    took = re.search(r"launches took (\S+)", result.stdout)
    if result.returncode or not took or proof not in output:
        raise Failure(f"no stall profile: {output[:800]}\n{result.stderr[-800:]}")
    return Profile(folder, float(took[1]), seconds)


def peers(session: Session) -> dict[str, Profiler]:
    """By the word that shows stalls in their output."""
    tools = {"stalled_long_scoreboard": Profiler("Proton", arguments=["proton"])}
    if ncu := shutil.which("ncu"):
        flags = "--clock-control none --cache-control none --section SourceCounters --csv"
        # It replays one launch, not the first, and lets the others pass.
        one_launch = "--page source --kernel-name softmax_rows --launch-skip 1 --launch-count 1"
        tools["stall_long_sb"] = Profiler("ncu", wrapper=[ncu, *flags.split(), *one_launch.split()])
    else:
        session.results.skip("ncu: not found")
    return tools


def judge_growth(session: Session, runs: Sequence[Profile]) -> None:
    traces = [run.folder / TRACE for run in runs]
    samples = [count_samples(session, trace) for trace in traces]
    sizes = [sum(path.stat().st_size for path in trace.rglob("*.segment")) for trace in traces]
    session.results.raw["size under sampling"] = {"samples": samples, "bytes": sizes}
    print("\nThe size of a sampled trace")
    print_table([["samples", "bytes"], *([f"{n:,}", f"{b:,}"] for n, b in zip(samples, sizes))])
    growth = (sizes[1] - sizes[0]) / (samples[1] - samples[0])
    session.results.judge(GROWTH, intervals.exactly(growth))


def measure_profiles(session: Session) -> None:
    ours = sampler(session, "--pc-sampling")
    # First, so that it alone pays for compiling the kernel.
    long_run = profile(session, ours, LONG_RUN)
    profiles = {UNTRACED: profile(session, profilers.untraced(), SHORT_RUN)}
    for proof, tool in {"long_scoreboard": ours, **peers(session)}.items():
        with session.attempt(tool.name):
            profiles[tool.name] = profile(session, tool, SHORT_RUN, proof)

    rows = [["", "launches, ms", "whole command, s"]]
    rows += [[n, f"{1e3 * p.launch_seconds:.0f}", f"{p.seconds:.1f}"] for n, p in profiles.items()]
    session.results.raw["time to a stall profile"] = rows
    print(f"\nThe time to a stall profile of {SHORT_RUN} launches of a Triton kernel, one run each")
    print_table(rows)
    if ours.name in profiles:
        judge_growth(session, [profiles[ours.name], long_run])


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"PC sampling: {why}")
        return
    with session.attempt("sampling in training"):
        measure_training(session)
    if session.package_folders("triton"):
        measure_profiles(session)
    else:
        session.results.skip(f"the time to a stall profile: {session.python} has no Triton")
