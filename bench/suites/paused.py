"""What an agent that is not recording adds to the launch-bound GPT-2 step.

Processes differ by more than the 2% in question, and an agent's states follow each other one way.
So three groups take single steps in turn, and each figure is how the ratio between two groups
changes from the first phase to a later one:

    phase       untraced    control             subject
    paused      nothing     paused              paused
    between     nothing     agent removed       between windows
    detached    nothing     agent removed       after `stop --final`

The control's agent is removed by `stop --final` and cuptiFinalize before it has had any window.

A host's speed can halve from one second to the next, and differs between cores. So all steps run on
one core, and a step is compared only with its neighbours: a round is one step from each group, in a
random order.
"""

import math
import random
import subprocess
import time
from itertools import cycle
from statistics import median
from typing import Sequence

import intervals
import profilers
from intervals import Interval
from results import Target, print_table, show
from session import Failure, Session, TraceSummary
from steps import LAUNCH_BOUND
from workers import NEXT_START_S, Worker, all_started

GROUP_SIZE = 2
# A block's median is one sample, so that a stray slow step counts for little.
BLOCK_ROUNDS = 20
# For each of --rounds.
SECONDS = {"paused": 5, "between": 1.5, "detached": 5}

PAUSED = Target("launch-bound GPT-2: slowdown before the first window", 0.02, ".1%")
DETACHED = Target("launch-bound GPT-2: slowdown after the last window", 0.02, ".1%")
TARGETS = [PAUSED, DETACHED]

# By group, the logarithm of its step's time in each round.
Phase = dict[str, list[float]]


def control(session: Session, workers: Sequence[Worker], *words: str) -> None:
    commands = [[session.kernpath, "ctl", "-q", *words, str(w.trace)] for w in workers]
    if any([process.wait() for process in [subprocess.Popen(c) for c in commands]]):
        raise Failure(f"ctl {words[0]} failed")


def request(worker: Worker, word: str) -> int:
    worker.ask(word, 0, 0)
    return worker.answer(NEXT_START_S)


def warm_up(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.run(LAUNCH_BOUND.name, 1, 4)


def time_phase(groups: dict[str, list[Worker]], seconds: float) -> Phase:
    warm_up([worker for group in groups.values() for worker in group])
    phase: Phase = {name: [] for name in groups}
    members, shuffler = cycle(range(GROUP_SIZE)), random.Random(0)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for _, member in zip(range(BLOCK_ROUNDS), members):
            for name in shuffler.sample(list(groups), len(groups)):
                phase[name].append(math.log(groups[name][member].run(LAUNCH_BOUND.name, 1)))
    print(f"  {len(phase['subject'])} rounds of single steps", flush=True)
    return phase


def block_ratios(phase: Phase, above: str, below: str) -> list[float]:
    ratios = [a - b for a, b in zip(phase[above], phase[below])]
    return [median(ratios[i : i + BLOCK_ROUNDS]) for i in range(0, len(ratios), BLOCK_ROUNDS)]


def slowdown(slow: Phase, fast: Phase, above: str, below: str) -> Interval:
    samples = {"slow": block_ratios(slow, above, below), "fast": block_ratios(fast, above, below)}
    change = intervals.weighted_sum(samples, {"slow": 1, "fast": -1})
    return Interval(*map(math.expm1, (change.value, change.low, change.high)))


def time_phases(session: Session, groups: dict[str, list[Worker]]) -> dict[str, Phase]:
    seconds = {name: each * session.rounds for name, each in SECONDS.items()}
    phases = {"paused": time_phase(groups, seconds["paused"])}

    control(session, groups["control"], "stop", "--final")
    if any([request(worker, "shut-down") for worker in groups["control"]]):
        raise Failure("cuptiFinalize failed")
    control(session, groups["subject"], "start")
    warm_up(groups["subject"])
    control(session, groups["subject"], "stop")
    traced = {name: groups[name] for name in ("control", "subject")}
    phases["between"] = time_phase(traced, seconds["between"])

    control(session, groups["subject"], "stop", "--final")
    phases["detached"] = time_phase(groups, seconds["detached"])
    return phases


def measure(session: Session, groups: dict[str, list[Worker]]) -> None:
    phases = time_phases(session, groups)
    session.results.raw["paused agent, logarithms of ns"] = phases
    has_stayed = any([request(worker, "subscribe") for worker in groups["subject"]])
    doubt = "".join({TraceSummary.read(session, w.trace).doubt for w in groups["subject"]})

    figures = {
        "before the first window": slowdown(
            phases["paused"], phases["detached"], "control", "untraced"
        ),
        "between windows": slowdown(phases["between"], phases["paused"], "subject", "control"),
        "after the last": slowdown(phases["detached"], phases["paused"], "subject", "control"),
    }
    step = math.exp(median(phases["paused"]["untraced"])) / 1e6
    print(f"\nAn agent that is not recording, on a launch-bound GPT-2 step of {step:.1f} ms")
    print_table([["", "slowdown (95%)"], *([n, show(f, "+.1%")] for n, f in figures.items())])
    session.results.judge(PAUSED, figures["before the first window"], doubt)
    stay = "the agent did not detach" if has_stayed else ""
    session.results.judge(DETACHED, figures["after the last"], doubt or stay)


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"a paused agent: {why}")
        return
    paused = profilers.kernpath_with(session, profilers.KERNPATH, "--paused")
    chosen = [profilers.untraced(), paused, paused] * GROUP_SIZE
    program = session.train_program("train_paused.py")
    with all_started(session, chosen, program) as workers:
        for worker in workers:
            worker.pin()
        names = ("untraced", "control", "subject")
        measure(session, {name: workers[i :: len(names)] for i, name in enumerate(names)})
