"""`kernpath trace -o FILE` beside each toolchain's sycl-trace, on the same SYCL program.

Both write every adapter call to a file, and the clock runs until the file is complete. A run with
an empty loop is subtracted, because starting the runtime takes as long as 100,000 calls.

The target is judged on cheap queries, where the tracer sets the pace. In a loop of submissions the
runtime does: with no tracer at all, that loop can be less than three times as fast as sycl-trace.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

from intervals import Interval, ratio, weighted_sum
from results import Target, print_table, show
from session import ROOT, Failure, Session

sys.path.append(str(ROOT / "tools"))
from toolchains import TOOLCHAINS, Toolchain  # noqa: E402

UNTRACED, KERNPATH, PEER = "untraced", "kernpath trace", "sycl-trace"
MOST_QUERIES = 1_000_000
CALL = re.compile(rb"\b(ur|pi)[A-Za-z]+\(")

LIMITS = {
    toolchain: Target(f"DPC++ {toolchain.year}: trace's time a query / sycl-trace's", 1 / 3, ".2f")
    for toolchain in TOOLCHAINS
}
TARGETS = list(LIMITS.values())


def timed(command: list[str], stdout: Path, output: Path) -> float:
    # Emptying the last run's file takes time, and so does closing a file that was emptied.
    for path in stdout, output:
        path.unlink(missing_ok=True)
    environment = os.environ | {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}
    with stdout.open("w") as file:
        start = time.monotonic()
        result = subprocess.run(command, stdout=file, stderr=subprocess.PIPE, env=environment)
        seconds = time.monotonic() - start
    if result.returncode:
        raise Failure(f"{' '.join(command)}: {result.stderr.decode(errors='replace')}")
    return seconds


def count_calls(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for line in file if CALL.search(line))


def measure(session: Session, toolchain: Toolchain, workload: str, count: int) -> Interval:
    """Returns our time for a call over sycl-trace's."""
    program = str(toolchain.compile(ROOT / "bench/programs/sycl_calls.cpp", ["-O2", "-DNDEBUG"]))
    mode = "--ur.call" if toolchain.year >= 2025 else "--plugin"
    stdout, output = session.scratch / "stdout.txt", session.scratch / "calls.txt"
    # The command, and the file that gets the calls.
    tracers = {
        UNTRACED: ([program], stdout),
        KERNPATH: ([session.kernpath, "trace", mode, "-o", str(output), program], output),
        PEER: (toolchain.sycl_trace(mode, program), stdout),
    }
    seconds: dict[str, list[float]] = {name: [] for name in tracers}
    calls = {}
    for _ in range(session.processes):
        for name, (command, file) in tracers.items():
            idle = timed([*command, workload, "0"], stdout, output)
            idle_calls = count_calls(file)
            seconds[name].append(timed([*command, workload, str(count)], stdout, output) - idle)
            calls[name] = count_calls(file) - idle_calls
    title = f"DPC++ {toolchain.year}, {workload}"
    session.results.raw[title] = {"seconds": seconds, "calls": calls}
    # The calls of submissions have been seen to vary by one on a loaded machine.
    slack = 0 if workload == "queries" else calls[PEER] // 100
    if abs(calls[KERNPATH] - calls[PEER]) > slack or not calls[PEER]:
        raise Failure(f"{calls[KERNPATH]} calls were traced, and {calls[PEER]} by sycl-trace")

    print(f"\n{title}: {calls[PEER]:,} calls")
    each = {name: weighted_sum(seconds, {name: 1e9 / calls[PEER]}) for name in tracers}
    print_table([["", "ns a call"], *([name, show(each[name], ",.0f")] for name in tracers)])
    return ratio(seconds, {KERNPATH: 1}, {PEER: 1})


def run(session: Session) -> None:
    for toolchain in TOOLCHAINS:
        if toolchain.is_installed:
            queries = measure(session, toolchain, "queries", min(session.launches, MOST_QUERIES))
            session.results.judge(LIMITS[toolchain], queries)
            measure(session, toolchain, "submissions", min(session.launches, MOST_QUERIES) // 20)
        else:
            session.results.skip(f"DPC++ {toolchain.year}: `make test` installs it with micromamba")
