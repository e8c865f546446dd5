"""The PyTorch loop of docs/tutorial.md: what its findings predict, and what each fix gains."""

import json

from intervals import factor, weighted_sum
from results import Target, print_table, show
from session import ROOT, Failure, Session

from .findings import run_program

IDS = ["host-bound", "sync-in-loop", "pageable-copy"]
ALL = "all three"

LIMITS = {
    name: Target(f"tutorial, {name}: factor between predicted and real gain", 2, ".2f")
    for name in [*IDS, ALL]
}
TARGETS = list(LIMITS.values())


def predict_ms(session: Session) -> dict[str, float]:
    trace = session.scratch / "tutorial.kpath"
    program = ROOT / "examples" / "python" / "tutorial.py"
    run_program([session.kernpath, "record", "-q", "-o", trace, "--", session.python, program])
    top = session.report("findings", trace)["rows"][: len(IDS)]
    gains = {row["id"]: (row["step_gain_ns"] or 0) / 1e6 for row in top}
    if gains.keys() != set(IDS):
        raise Failure(f"the top findings are {', '.join(row['id'] for row in top) or 'none'}")
    return gains | {ALL: sum(gains.values())}


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"tutorial: {why}")
        return
    predicted = predict_ms(session)
    program = ROOT / "bench" / "programs" / "tutorial_fixes.py"
    samples = json.loads(run_program([session.python, program]))
    session.results.raw["tutorial"] = {"predicted": predicted, "step_ms": samples}

    rows = [["fixed", "step", "predicted gain", "measured gain", "factor"]]
    rows.append(["nothing", show(weighted_sum(samples, {"nothing": 1}), ".1f"), "", "", ""])
    for name, target in LIMITS.items():
        step = weighted_sum(samples, {name: 1})
        gain = weighted_sum(samples, {"nothing": 1, name: -1})
        scale = 1 / predicted[name] if predicted[name] else 0
        off = factor(weighted_sum(samples, {"nothing": scale, name: -scale}))
        session.results.judge(target, off)
        figures = f"{predicted[name]:.1f}", show(gain, ".1f"), show(off, ".2f")
        rows.append([name, show(step, ".1f"), *figures])
    print("\nThe tutorial's loop, in ms")
    print_table(rows)
