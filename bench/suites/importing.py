"""`kernpath import` against Python's json.load, on torch.profiler's trace of GPT-2 with stacks."""

import subprocess
import sys

import intervals
from results import Target, print_table
from session import ROOT, Session
from usage import Usage, usage_of

STEPS = 20
OURS, PEER = "kernpath import", "json.load"
# It leaves without freeing what it read.
LOAD = "import json, os, sys; kept = json.load(open(sys.argv[1])); os._exit(0)"

TIME = Target("time of import / json.load's", 1 / 3, ".2f")
MEMORY = Target("peak memory of import / json.load's", 0.1, ".3f")
TARGETS = [TIME, MEMORY]


def run(session: Session) -> None:
    if why := session.why_no_training():
        session.results.skip(f"import: {why}")
        return
    profile, trace = session.scratch / "profile.json", session.scratch / "imported.kpath"
    writer = ROOT / "bench" / "programs" / "write_profile.py"
    subprocess.run([session.python, writer, profile, str(STEPS)], check=True, capture_output=True)

    command = [session.kernpath, "import", "--force", "-o", str(trace), str(profile)]
    runs: dict[str, list[Usage]] = {OURS: [], PEER: []}
    for _ in range(session.rounds):
        runs[OURS].append(usage_of(*command))
        runs[PEER].append(usage_of(sys.executable, "-c", LOAD, str(profile)))
    seconds = {name: [usage.wall_s for usage in usages] for name, usages in runs.items()}
    peaks = {name: max(usage.peak_mb for usage in usages) for name, usages in runs.items()}
    session.results.raw["import"] = {"seconds": seconds, "peak MB": peaks}

    print(f"\nReading a profile of {profile.stat().st_size / 1e6:.0f} MB")
    rows = [[name, f"{min(seconds[name]):.2f}", f"{peaks[name]:.0f}"] for name in runs]
    print_table([["", "least s", "peak MB"], *rows])
    session.results.judge(TIME, intervals.ratio(seconds, {OURS: 1}, {PEER: 1}))
    session.results.judge(MEMORY, intervals.exactly(peaks[OURS] / peaks[PEER]))
