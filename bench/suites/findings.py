"""How near a finding's gain is to what its fix gains, for each twin whose gain the timeline gives.

The prediction is from one recording of the slow twin. The measurement is of both twins, in turns
and not recorded.
"""

import re
import subprocess
from typing import Sequence

from intervals import Interval, weighted_sum
from results import Target, print_table, show
from session import Failure, Session

SIZES = {
    "host-bound": (10_000, 40_000),
    "sync-in-loop": (500, 2000),
    "tiny-kernels": (100, 400),
    "small-copies": (100, 400),
    "pageable-copy": (4, 16),
    "alloc-in-loop": (64, 1024),
    "compile-in-loop": (1000, 4000),
    "no-overlap": (16, 64),
}
ROUNDS = 4

LIMITS = {id: Target(f"{id}: factor between predicted and real gain", 2, ".2f") for id in SIZES}
TARGETS = list(LIMITS.values())


def run_program(command: Sequence[object]) -> str:
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=300)
    if result.returncode:
        raise Failure(f"{' '.join(words)}: {result.stderr.strip()}")
    return result.stdout


def factor(predicted: float, gain: Interval) -> Interval:
    """How far off the prediction is, in either direction; 1 is exact."""

    def off(real: float) -> float:
        return max(predicted / real, real / predicted) if min(real, predicted) > 0 else float("inf")

    ends = off(gain.low), off(gain.high)
    least = 1 if gain.low <= predicted <= gain.high else min(ends)
    return Interval(off(gain.value), least, max(ends))


def predict_ms(session: Session, twins: str, id: str, size: int) -> float:
    """For one step."""
    trace = session.scratch / f"{id}-{size}.kpath"
    run_program([session.kernpath, "record", "-q", "-o", trace, "--", twins, id, size, "slow"])
    rows = session.report("findings", trace)["rows"]
    return float(sum(row["step_gain_ns"] or 0 for row in rows if row["id"] == id)) / 1e6


def measure_ms(twins: str, id: str, size: int) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {"slow": [], "fixed": []}
    output = run_program([twins, id, size, *list(samples) * ROUNDS])
    for twin, steps, ms in re.findall(r"(\w+), size \d+: (\d+) steps in ([\d.]+) ms", output):
        samples[twin].append(float(ms) / int(steps))
    return samples


def run(session: Session) -> None:
    twins = session.tree / "examples" / "twins"
    if not session.gpu or not twins.exists():
        session.results.skip("findings: the twins need an NVIDIA GPU, and nvcc to build them")
        return
    rows = [["", "size", "predicted", "measured", "factor"]]
    for id, sizes in SIZES.items():
        factors = []
        for size in sizes:
            predicted = predict_ms(session, str(twins), id, size)
            samples = measure_ms(str(twins), id, size)
            gain = weighted_sum(samples, {"slow": 1, "fixed": -1})
            factors.append(factor(predicted, gain))
            session.results.raw[f"findings: {id} {size}"] = {"gain": predicted, "ms": samples}
            figures = f"{predicted:.3f}", show(gain, ".3f"), show(factors[-1], ".2f")
            rows.append([id, f"{size:,}", *figures])
        session.results.judge(LIMITS[id], max(factors, key=lambda interval: interval.high))
    print("\nThe gain of each fix, in ms a step")
    print_table(rows)
