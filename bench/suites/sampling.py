"""What PC sampling costs. A GPU serves one sampler, so sampled workers run one after another.

Each takes turns with several reference processes, and is judged against those. Continuous sampling
is also timed against its own process, with the sampler switched off behind the agent's back. That
is far more exact, but leaves out what it costs to have a sampler.
"""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, median
from typing import Sequence

import estimates
import intervals
import profilers
from intervals import Interval
from profilers import TRACE, UNTRACED, Profiler
from results import Target, print_table, show
from session import ROOT, Failure, Session
from suites.gpu_bound import GPU_BOUND
from suites.launch_bound import LAUNCH_BOUND
from turns import Workload
from workers import NEXT_START_S, Worker, kill, started

WORKLOADS = (LAUNCH_BOUND, GPU_BOUND)
ROUNDS = {LAUNCH_BOUND: 12, GPU_BOUND: 3}
STEPS = {LAUNCH_BOUND: 1, GPU_BOUND: 2}
REFERENCES = 6
PAIRS = {LAUNCH_BOUND: 60, GPU_BOUND: 8}
PAIR_STEPS = 3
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
LIGHT_ESTIMATE = estimates.target_for("launch-bound GPT-2 under --light")
TARGETS = [*CONTINUOUS_LIMITS.values(), *LIGHT_LIMITS.values(), LIGHT_ESTIMATE, GROWTH]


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


@dataclass
class Series:
    """Workers under one profiler, which are timed one after another."""

    name: str
    references: Sequence[Worker]
    # For each worker, its median nanoseconds a step and then those of the references.
    medians: dict[Workload, list[list[float]]] = field(default_factory=dict)

    def time(self, worker: Worker) -> None:
        prepare([worker])
        for workload in WORKLOADS:
            rounds = [
                [take_turn(each, workload) for each in (worker, *self.references)]
                for _ in range(ROUNDS[workload])
            ]
            self.medians.setdefault(workload, []).append([median(ns) for ns in zip(*rounds)])

    def usual_ns(self, workload: Workload) -> float:
        return fmean(ns for row in self.medians[workload] for ns in row[1:])

    def slowdown(self, workload: Workload) -> Interval:
        rows = self.medians[workload]
        return intervals.serial_slowdown([row[0] for row in rows], [row[1:] for row in rows])

    def print(self, session: Session) -> None:
        rows = [["", "processes", "references, ms", "slowdown (95%)"]]
        for workload, medians in self.medians.items():
            session.results.raw[f"{workload.name} under {self.name}"] = medians
            figures = f"{self.usual_ns(workload) / 1e6:.2f}", show(self.slowdown(workload), "+.2%")
            rows.append([workload.title, str(len(medians)), *figures])
        print(f"\n{self.name}, against {self.references[0].profiler.name}")
        print_table(rows)


def time_pairs(worker: Worker, switch: str, workload: Workload, pairs: int) -> list[list[float]]:
    """The times of a step with something off, and on. Every other pair begins off."""
    times: list[list[float]] = [[], []]
    for pair in range(pairs):
        for is_on in (pair % 2, 1 - pair % 2):
            worker.run(switch, 1, is_on)
            times[is_on].append(worker.run(workload.name, PAIR_STEPS))
    # As the agent believes it to be.
    worker.run(switch, 1, True)
    return times


def measure_switch(session: Session, worker: Worker, switch: str) -> dict[Workload, Interval]:
    slowdowns = {}
    rows = [["", "pairs", "off, ms", "slowdown (95%)"]]
    for workload in WORKLOADS:
        off, on = time_pairs(worker, switch, workload, PAIRS[workload])
        session.results.raw[f"{workload.name}, {switch} switched"] = {"off": off, "on": on}
        slowdowns[workload] = intervals.paired_slowdown(on, off)
        figures = [f"{median(off) / 1e6:.2f}", show(slowdowns[workload], "+.2%")]
        rows.append([workload.title, str(len(on)), *figures])
    print(f"\n{worker.profiler.name}, switched on and off")
    print_table(rows)
    return slowdowns


def time_series(session: Session, workers: list[Worker], references: list[Worker]) -> Series:
    """Ends all but the last worker. Any incomplete trace among theirs is a failure."""
    series = Series(workers[0].profiler.name, references)
    for worker in workers[:-1]:
        series.time(worker)
        if not worker.profiler.writes_trace:
            kill([worker])
        elif doubt := doubt_about(session, worker):
            raise Failure(doubt)
    series.time(workers[-1])
    series.print(session)
    return series


def measure_light(session: Session, workers: list[Worker], references: list[Worker]) -> None:
    series = time_series(session, workers, references)
    added = series.slowdown(LAUNCH_BOUND).times(series.usual_ns(LAUNCH_BOUND))
    factor = estimates.compare(session, workers[-1], LAUNCH_BOUND, added)
    doubt = doubt_about(session, workers[-1])
    session.results.judge(LIGHT_ESTIMATE, factor, doubt)
    for workload, target in LIGHT_LIMITS.items():
        session.results.judge(target, series.slowdown(workload), doubt)


def measure_continuous(session: Session, workers: list[Worker], references: list[Worker]) -> None:
    series = time_series(session, workers, references)
    measure_switch(session, workers[-1], "sampler")
    doubt = doubt_about(session, workers[-1])
    for workload, target in CONTINUOUS_LIMITS.items():
        session.results.judge(target, series.slowdown(workload), doubt)


def measure_training(session: Session) -> None:
    variables = {"CUDA_INJECTION64_PATH": session.built("libsampling_floor.so")}
    sampled = [
        sampler(session, "--light"),
        Profiler("floor of --light", variables=variables),
        sampler(session, "--pc-sampling"),
    ]
    usual = [profilers.untraced(), replace(profilers.kernpath(session), library="")]
    chosen = sampled * max(2, session.processes // 2) + usual * REFERENCES
    program = [session.python, str(ROOT / "bench" / "programs" / "train_sampled.py")]
    with started(session, chosen, program) as workers:
        if len(workers) < len(chosen):
            raise Failure("a worker did not start")
        light, floor, continuous, untraced, traced = (
            [worker for worker in workers if worker.profiler is each] for each in sampled + usual
        )
        # The GPU has no room for the models of both groups of references.
        prepare(untraced)
        with session.attempt("--light"):
            measure_light(session, light, untraced)
        kill(light)
        if not session.is_judged_only:
            with session.attempt(floor[0].profiler.name):
                time_series(session, floor, untraced)
        kill(floor + untraced)
        prepare(traced)
        measure_continuous(session, continuous, traced)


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
