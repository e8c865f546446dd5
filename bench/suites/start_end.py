"""What recording adds before a program's first kernel and after its last, the summary included."""

import time
from dataclasses import replace
from statistics import fmean

import profilers
from intervals import weighted_sum
from profilers import FLOOR, KERNPATH, UNTRACED, Profiler
from results import Target, print_table, show
from session import Failure, Session
from workers import Worker, all_started, launching

PYTORCH_STEPS = 20

BEYOND_FLOOR = Target("start and end: seconds beyond CUPTI's own start", 0.3, ".2f")
SUMMARY = Target("PyTorch: seconds from an untraced exit to the summary", 1, ".2f")
TARGETS = [BEYOND_FLOOR, SUMMARY]


def with_summary(session: Session) -> Profiler:
    usual = profilers.kernpath(session)
    return replace(usual, wrapper=[word for word in usual.wrapper if word != "-q"], library="")


def time_end(worker: Worker) -> float:
    start = time.perf_counter()
    worker.wait()
    seconds = time.perf_counter() - start
    lines = (worker.folder / "log").read_text().splitlines()
    if worker.profiler.writes_trace and not any(line.startswith("complete: ") for line in lines):
        raise Failure(f"no summary of a complete trace: {worker.output()}")
    return seconds


def time_command(session: Session, profiler: Profiler) -> float:
    """Of a program that launches one kernel."""
    start = time.perf_counter()
    with launching(session, profiler) as worker:
        worker.run("launch", 1)
        return time.perf_counter() - start + time_end(worker)


def print_seconds(title: str, samples: dict[str, list[float]]) -> None:
    rows = [["", "runs", "mean", "added (95%)"]]
    for name, times in samples.items():
        rows.append([name, str(len(times)), f"{fmean(times):.2f}", ""])
        if name != UNTRACED:
            rows[-1][-1] = show(weighted_sum(samples, {name: 1, UNTRACED: -1}), ".2f")
    print(f"\n{title}, s")
    print_table(rows)


def measure_command(session: Session) -> None:
    floors = [profilers.floor(session, in_python=False)] if session.gpu else []
    chosen = [profilers.untraced(), *floors, with_summary(session)]
    samples: dict[str, list[float]] = {profiler.name: [] for profiler in chosen}
    for _ in range(session.rounds):
        for profiler in chosen:
            samples[profiler.name].append(time_command(session, profiler))
    session.results.raw["start and end"] = samples
    print_seconds("A whole command that launches one kernel", samples)
    if floors:
        session.results.judge(BEYOND_FLOOR, weighted_sum(samples, {KERNPATH: 1, FLOOR: -1}))


def measure_pytorch(session: Session) -> None:
    """The workers import PyTorch together. Each first uses CUDA in its turn, and then ends."""
    chosen = [profilers.untraced(), with_summary(session)] * ((session.rounds + 1) // 2)
    program = session.train_program("train_sampled.py")
    samples: dict[str, list[float]] = {UNTRACED: [], KERNPATH: []}
    with all_started(session, chosen, program) as workers:
        for worker in workers:
            worker.run("launch-bound", PYTORCH_STEPS)
            samples[worker.profiler.name].append(time_end(worker))
    session.results.raw["end of PyTorch"] = samples
    print_seconds("From GPT-2's last step to the end of the command", samples)
    session.results.judge(SUMMARY, weighted_sum(samples, {KERNPATH: 1, UNTRACED: -1}))


def run(session: Session) -> None:
    measure_command(session)
    if why := session.why_no_training():
        session.results.skip(f"GPT-2: {why}")
    else:
        measure_pytorch(session)
