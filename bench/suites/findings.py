"""How near a finding's gain is to what its fix gains, for each twin whose gain the timeline gives.

The host's speed differs from one process to the next, and a gain that is the host's time less the
device's magnifies that. So each round has a recording of every slow twin, for the predictions, and
one more process that runs all twins and is not recorded.
"""

import re
import subprocess
from typing import Sequence

from intervals import Interval, factor, ratio, weighted_sum
from results import Target, print_table, show
from session import Failure, Session

SIZES = {
    "host-bound": (10_000, 40_000),
    "sync-in-loop": (500, 2000),
    "tiny-kernels": (100, 400),
    "small-copies": (100, 400),
    "pageable-copy": (4, 16),
    "alloc-in-loop": (64, 1024),
    # With 1,000 instructions a fast host loses about 1 ms in all, the least for a finding.
    "compile-in-loop": (2000, 4000),
    "no-overlap": (16, 64),
}
CASES = [(id, size) for id, sizes in SIZES.items() for size in sizes]
ROUNDS = 4

LIMITS = {id: Target(f"{id}: factor between predicted and real gain", 2, ".2f") for id in SIZES}
TARGETS = list(LIMITS.values())


def run_program(command: Sequence[object]) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=300)
    if result.returncode:
        raise Failure(f"{' '.join(words)}: {result.stderr.strip()}")
    return result.stdout


def predict_ms(session: Session, twins: str, id: str, size: int) -> float:
    """For one step."""
    trace = session.scratch / f"{id}-{size}.kpath"
    record = [session.kernpath, "record", "-q", "--force", "-o", str(trace)]
    run_program([*record, "--", twins, id, size, "slow"])
    rows = session.report("findings", trace)["rows"]
    return float(sum(row["step_gain_ns"] or 0 for row in rows if row["id"] == id)) / 1e6


def measure_ms(twins: str) -> list[float]:
    """What a step gains in each of the cases."""
    output = run_program([twins, *(word for case in CASES for word in (*case, "slow", "fixed"))])
    found = re.findall(r"(\d+) steps in ([\d.]+) ms", output)
    steps_ms = [float(ms) / int(steps) for steps, ms in found]
    return [slow - fixed for slow, fixed in zip(steps_ms[::2], steps_ms[1::2])]


def take_samples(session: Session, twins: str) -> list[dict[str, list[float]]]:
    cases: list[dict[str, list[float]]] = [{"predicted": [], "measured": []} for _ in CASES]
    # It fills the driver's cache of compiled code.
    measure_ms(twins)
    for _ in range(ROUNDS):
        for samples, case, measured in zip(cases, CASES, measure_ms(twins)):
            samples["measured"].append(measured)
            samples["predicted"].append(predict_ms(session, twins, *case))
    return cases


def run(session: Session) -> None:
    twins = session.tree / "examples" / "twins"
    if not session.gpu or not twins.exists():
        session.results.skip("findings: the twins need an NVIDIA GPU, and nvcc to build them")
        return
    rows = [["", "size", "predicted", "measured", "factor"]]
    factors: dict[str, list[Interval]] = {id: [] for id in SIZES}
    for (id, size), samples in zip(CASES, take_samples(session, str(twins))):
        session.results.raw[f"findings: {id} {size}"] = samples
        factors[id].append(factor(ratio(samples, {"predicted": 1}, {"measured": 1})))
        gains = [show(weighted_sum(samples, {name: 1}), ".3f") for name in samples]
        rows.append([id, f"{size:,}", *gains, show(factors[id][-1], ".2f")])
    for id, target in LIMITS.items():
        session.results.judge(target, max(factors[id], key=lambda interval: interval.high))
    print("\nThe gain of each fix, in ms a step")
    print_table(rows)
