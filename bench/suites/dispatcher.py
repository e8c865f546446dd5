"""What one XPTI notification costs in kernpath's dispatcher and in oneAPI's."""

import sys
from pathlib import Path

from intervals import ratio, weighted_sum
from results import Target, print_table, show
from session import ROOT, Failure, Session, output_of

sys.path.append(str(ROOT / "tools"))
from toolchains import TOOLCHAINS  # noqa: E402

OURS = "kernpath"
AGAINST = {
    toolchain: Target(f"XPTI notification: time / oneAPI {toolchain.year}'s", 1 / 3, ".2f")
    for toolchain in TOOLCHAINS
}
TARGETS = list(AGAINST.values())


def time_in_new_process(session: Session, dispatcher: Path) -> float:
    output = output_of(session.built("notify"), str(dispatcher))
    if not output:
        raise Failure(f"{dispatcher} did not deliver every notification")
    return float(output)


def run(session: Session) -> None:
    dispatchers = {OURS: session.tree / "lib/kernpath/libxptifw.so"}
    rivals = {}
    for toolchain, target in AGAINST.items():
        name = f"oneAPI {toolchain.year}"
        if toolchain.is_installed:
            dispatchers[name] = toolchain.root / "lib/libxptifw.so"
            rivals[name] = target
        else:
            session.results.skip(f"{name}'s dispatcher: not installed; `make test` installs it")

    samples: dict[str, list[float]] = {name: [] for name in dispatchers}
    for _ in range(session.processes):
        for name, dispatcher in dispatchers.items():
            samples[name].append(time_in_new_process(session, dispatcher))
    session.results.raw["dispatcher"] = samples

    print("\nOne notification of an empty callback")
    rows = [[name, show(weighted_sum(samples, {name: 1}), ".1f")] for name in samples]
    print_table([["dispatcher", "ns (95%)"], *rows])
    for name, target in rivals.items():
        session.results.judge(target, ratio(samples, {OURS: 1}, {name: 1}))
