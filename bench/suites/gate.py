"""How often `kernpath diff --fail-above 5%` is wrong, on pairs of single runs.

Runs alternate between the program as it is and with 10% more arithmetic. Each plain run is the
base of the next plain one and of the slower one between them.
"""

import json
import subprocess
from pathlib import Path

from intervals import exactly
from results import Target, print_table
from session import Failure, Session

PAIRS = 20
STEPS = 60
ROUNDS, SLOWER_ROUNDS = 10_000, 11_000

FALSE_ALARMS = Target(f"diff: pairs of equal runs that fail, of {PAIRS}", 1, ".0f")
MISSES = Target(f"diff: pairs with a 10% slowdown that pass, of {PAIRS}", 1, ".0f")
TARGETS = [FALSE_ALARMS, MISSES]


def record(session: Session, name: str, rounds: int) -> Path:
    trace = session.scratch / f"{name}.kpath"
    program = [session.built("steps-cuda"), str(STEPS), str(rounds)]
    command = [session.kernpath, "record", "-q", "--strict", "-o", str(trace), "--", *program]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if result.returncode:
        raise Failure(f"{name}: {result.stderr.strip()}")
    return trace


def gate(session: Session, base: Path, new: Path) -> tuple[bool, float]:
    """Whether it failed, and the change."""
    command = [session.kernpath, "diff", str(base), str(new), "--fail-above=5%", "--format=json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if result.returncode > 1:
        raise Failure(f"diff: {result.stderr.strip()}")
    return result.returncode == 1, json.loads(result.stdout)["change"]


def run(session: Session) -> None:
    if not session.gpu:
        session.results.skip("diff's gate: no NVIDIA GPU")
        return
    equal, slower = [], []
    base = record(session, "plain", ROUNDS)
    for pair in range(PAIRS):
        slower.append(gate(session, base, record(session, f"slower-{pair}", SLOWER_ROUNDS)))
        new = record(session, f"plain-{pair}", ROUNDS)
        equal.append(gate(session, base, new))
        base = new
    session.results.raw["gate"] = {"equal": equal, "slower": slower}

    rows = [["pairs", "failed", "least change", "greatest"]]
    for name, outcomes in (("equal", equal), ("10% more work", slower)):
        changes = [change for _, change in outcomes]
        failed = sum(has_failed for has_failed, _ in outcomes)
        rows.append([name, f"{failed} of {PAIRS}", f"{min(changes):+.1%}", f"{max(changes):+.1%}"])
    print("\nkernpath diff --fail-above 5%")
    print_table(rows)
    session.results.judge(FALSE_ALARMS, exactly(sum(failed for failed, _ in equal)))
    session.results.judge(MISSES, exactly(sum(not failed for failed, _ in slower)))
