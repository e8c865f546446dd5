"""What PC sampling costs. A GPU serves one sampler, so sampled workers run one after another.

Each takes turns with several reference processes, and is judged against those. It is also timed
with its sampler off, which tells the cost of sampling from that of having a sampler. Continuous
sampling is switched behind the agent's back, and --light by windows, which turn its hooks off too.
"""

import re
import shutil
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, median
from typing import Sequence

import intervals
import profilers
from profilers import TRACE, UNTRACED, Profiler
from results import Target, print_table, show
from session import ROOT, Failure, Session
from suites.training import GPU_BOUND, LAUNCH_BOUND
from turns import Workload
from workers import NEXT_START_S, Worker, kill, started

WORKLOADS = (LAUNCH_BOUND, GPU_BOUND)
ROUNDS = {LAUNCH_BOUND: 30, GPU_BOUND: 5}
STEPS = {LAUNCH_BOUND: 1, GPU_BOUND: 2}
REFERENCES = 5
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


def sampler(session: Session, *flags: str) -> Profiler:
    """It names no library, since the agent may be loaded only at the first request."""
    usual = profilers.kernpath(session)
    wrapper = [*usual.wrapper[:-1], *flags, "--"]
    return replace(usual, name=f"kernpath {flags[0]}", wrapper=wrapper, library="")


def count_samples(session: Session, trace: Path) -> int:
    return sum(row["samples"] or 0 for row in session.report("summary", trace)["rows"])


def doubt_about(session: Session, worker: Worker) -> str:
    """Ends a sampled worker, which frees the GPU's sampler."""
    doubt = worker.finish().doubt
    return doubt or ("" if count_samples(session, worker.trace) else "the trace has no samples")


def take_turn(worker: Worker, workload: Workload) -> float:
    each_ns = worker.run(workload.name, STEPS[workload], 1)
    # The GPU has no room for every worker's activations.
    if workload is GPU_BOUND:
        worker.run("release", 1)
    return each_ns


def prepare(workers: Sequence[Worker]) -> None:
    for name in (LAUNCH_BOUND.name, "rehearsal", "release"):
        for worker in workers:
            worker.ask(name, 0, 1)
        for worker in workers:
            worker.answer(2 * NEXT_START_S)
    for worker in workers:
        worker.pin()
        take_turn(worker, GPU_BOUND)


def time_rounds(
    worker: Worker, switch: str, workload: Workload, references: Sequence[Worker]
) -> dict[str, list[float]]:
    """The times of a step, by "on", "off" and reference. Every other round begins off."""
    times: dict[str, list[float]] = defaultdict(list)
    for round in range(ROUNDS[workload]):
        for is_on in (round % 2, 1 - round % 2):
            worker.run(switch, 1, is_on)
            times["on" if is_on else "off"].append(take_turn(worker, workload))
        for number, reference in enumerate(references):
            times[f"reference {number}"].append(take_turn(reference, workload))
    return times


def measure_switch(
    session: Session, workers: Sequence[Worker], switch: str, limits: dict[Workload, Target]
) -> None:
    """The first worker is the sampled one."""
    worker, *references = workers
    prepare(workers)
    measured = {w: time_rounds(worker, switch, w, references) for w in WORKLOADS}
    # As the agent believes it to be.
    worker.run(switch, 1, True)
    doubt = doubt_about(session, worker)
    rows = [["", "references, ms", "slowdown (95%)", "switched off", "on against off"]]
    for workload, times in measured.items():
        session.results.raw[f"{workload.name} under {worker.profiler.name}"] = dict(times)
        on, off = times.pop("on"), times.pop("off")
        usual = [median(steps) for steps in times.values()]
        slowdowns = [intervals.slowdown_of_one(median(steps), usual) for steps in (on, off)]
        session.results.judge(limits[workload], slowdowns[0], doubt)
        figures = [show(s, "+.2%") for s in (*slowdowns, intervals.paired_slowdown(on, off))]
        rows.append([workload.title, f"{fmean(usual) / 1e6:.2f}", *figures])
    print(f"\n{worker.profiler.name}, against {references[0].profiler.name}")
    print_table(rows)


def measure_training(session: Session) -> None:
    default = replace(profilers.kernpath(session), library="")
    chosen = [
        sampler(session, "--light", "--capture=api"),
        *[profilers.untraced()] * REFERENCES,
        sampler(session, "--pc-sampling"),
        *[default] * REFERENCES,
    ]
    program = [session.python, str(ROOT / "bench" / "programs" / "train_sampled.py")]
    with started(session, chosen, program) as workers:
        if len(workers) < len(chosen):
            raise Failure("a worker did not start")
        half = len(workers) // 2
        with session.attempt("--light"):
            measure_switch(session, workers[:half], "window", LIGHT_LIMITS)
        kill(workers[:half])
        measure_switch(session, workers[half:], "sampler", CONTINUOUS_LIMITS)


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
