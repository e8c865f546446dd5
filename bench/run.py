#!/usr/bin/env python3
"""Measures what kernpath costs beside other profilers. docs/performance.md has the method.

The exit status is 1 if a target was missed or a program failed.
"""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from typing import Callable

from results import Results
from session import ROOT, Session, find_gpu, find_nsys
from suites import SUITES, endurance, kills, soak


def at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if int(text) < least:
            raise argparse.ArgumentTypeError(f"must be at least {least}")
        return int(text)

    return count


def program(text: str) -> str:
    """Workers run in folders of their own, so they need a whole path."""
    path = shutil.which(text)
    if not path:
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return os.path.abspath(path)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (all)")
    add("--tree", type=Path, default=ROOT / "build", help="the build to measure (build)")
    add("--json", type=Path, metavar="FILE", help="write every sample and verdict")
    add("--processes", type=at_least(1), metavar="N", help="for each judged profiler (8; PoCL: 4)")
    add("--judged-only", action="store_true", help="leave out the profilers that no target needs")
    add("--rounds", type=at_least(1), default=5, metavar="N", help="turns for each process (5)")
    add("--launches", type=at_least(1000), metavar="N", help="of the long run (10M; PoCL: 1M)")
    add("--soak", type=at_least(1), default=soak.FULL_S, metavar="S", help="its seconds (300)")
    add("--kills", type=at_least(3), default=kills.FULL_KILLS, metavar="N", help="how many (200)")
    add("--python", type=program, default="python3", help="one that has PyTorch (python3)")
    add("--nsys", type=program, default=find_nsys(), help="Nsight Systems' program")
    add("--no-gpu", action="store_true", help="use PoCL though there is a GPU")
    options = parser.parse_args()
    for name in options.suites:
        if name not in SUITES:
            parser.error(f"no suite {name}: choose from {', '.join(SUITES)}")
    if not (options.tree / "bin" / "kernpath").exists():
        parser.error(f"{options.tree} has no bin/kernpath: run `make bench`, or give --tree")
    return options


def create_session(options: argparse.Namespace, scratch: Path) -> Session:
    gpu = "" if options.no_gpu else find_gpu()
    return Session(
        tree=options.tree.resolve(),
        scratch=scratch,
        gpu=gpu,
        python=options.python,
        nsys=options.nsys,
        processes=options.processes or (8 if gpu else 4),
        is_judged_only=options.judged_only,
        rounds=options.rounds,
        launches=options.launches or endurance.FULL_LENGTH // (1 if gpu else 10),
        soak_s=options.soak,
        kills=options.kills,
        results=Results(),
    )


def run_suites(session: Session, options: argparse.Namespace) -> None:
    results = session.results
    results.raw["machine"] = {"gpu": session.gpu or None, "cores": os.cpu_count()}
    print(f"{session.gpu or 'PoCL on the CPU'}; {os.cpu_count()} cores")
    for name in options.suites or SUITES:
        start = time.monotonic()
        for target in SUITES[name].TARGETS:
            results.judge(target, None)
        with session.attempt(name):
            SUITES[name].run(session)
        print(f"  ({name}: {time.monotonic() - start:.0f} s)", flush=True)
        if options.json:
            results.write(options.json)


def main() -> int:
    options = parse_options()
    # Workers must not outlive a run that is stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        session = create_session(options, Path(scratch))
        try:
            run_suites(session, options)
        except KeyboardInterrupt:
            session.results.fail("interrupted")
    results = session.results
    results.print_added()
    results.print_targets()
    missed = any(finding.verdict() == "missed" for finding in results.findings.values())
    return 1 if missed or results.failures else 0


if __name__ == "__main__":
    sys.exit(main())
