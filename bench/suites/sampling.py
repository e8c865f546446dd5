"""What --pc-sampling adds to the default mode, and how long a stall profile takes beside peers."""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

import intervals
import profilers
from profilers import TRACE, UNTRACED, Profiler
from results import Target, print_table
from series import (
    WORKLOADS,
    default_mode,
    end_floor,
    end_pc_sampled,
    lined_up,
    sampler,
    sampling_floor,
)
from session import ROOT, Failure, Session

SHORT_RUN, LONG_RUN = 100, 1000

LIMITS = {
    workload: Target(f"{workload.name} GPT-2: sampling's slowdown of the default mode", 0.01, ".1%")
    for workload in WORKLOADS
}
GROWTH = Target("bytes of trace for each further sample, launches included", 0.1, ".3f")
TARGETS = [*LIMITS.values(), GROWTH]


def measure_training(session: Session) -> None:
    with lined_up(session, default_mode(session), sampler(session, "--pc-sampling")) as (series,):
        series.time(end_pc_sampled)
        series.judge(LIMITS, end_pc_sampled(session, series.workers[-1]))


def measure_floor(session: Session) -> None:
    """What a sampler adds to a client that stores nothing."""
    usual = replace(profilers.floor(session, in_python=True), library="")
    sampled = sampling_floor(session, "floor with a sampler", FLOOR_RECORDS="1")
    with lined_up(session, usual, sampled) as (series,):
        series.time(end_floor)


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
    samples = [session.count_samples(trace) for trace in traces]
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
    if not session.is_judged_only:
        with session.attempt("the floor of sampling"):
            measure_floor(session)
    if session.package_folders("triton"):
        measure_profiles(session)
    else:
        session.results.skip(f"the time to a stall profile: {session.python} has no Triton")
