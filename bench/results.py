"""What a run has found. Suites add to it, and it prints each part as it comes."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional, Sequence

from intervals import Interval


def show(interval: Interval, form: str) -> str:
    """`form` is a format specification, such as ".1%"."""
    value = format(interval.value, form)
    if interval.low == interval.high:
        return value
    if math.isinf(interval.high):
        return f"{value} (no interval)"
    return f"{value} ({interval.low:{form}} to {interval.high:{form}})"


@dataclass(frozen=True)
class Target:
    """A figure that must be at most `limit`."""

    title: str
    limit: float
    form: str = ".1f"


@dataclass(frozen=True)
class Finding:
    target: Target
    interval: Optional[Interval]
    # Why the figure cannot show that the target is met.
    doubt: str

    def verdict(self) -> str:
        if self.interval and self.interval.low > self.target.limit:
            return "missed"
        if self.interval and self.interval.high <= self.target.limit and not self.doubt:
            return "met"
        return "unresolved"

    def row(self) -> list[str]:
        target = self.target
        figure = show(self.interval, target.form) if self.interval else "not measured"
        verdict = self.verdict() + (f": {self.doubt}" if self.doubt else "")
        return [target.title, format(target.limit, target.form), figure, verdict]


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())


@dataclass
class Results:
    raw: dict[str, object] = field(default_factory=dict)
    findings: dict[Target, Finding] = field(default_factory=dict)
    # What each profiler adds: by workload, then by profiler.
    columns: dict[str, dict[str, str]] = field(default_factory=dict)
    skips: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def judge(self, target: Target, interval: Optional[Interval], doubt: str = "") -> None:
        self.findings[target] = Finding(target, interval, doubt)

    def skip(self, message: str) -> None:
        if message not in self.skips:
            self.skips.append(message)
            print(f"skipped {message}")

    def fail(self, message: str) -> None:
        self.failures.append(message)
        print(f"FAILED {message}")

    def print_added(self) -> None:
        if not self.columns:
            return
        columns = self.columns.values()
        names = dict.fromkeys(name for column in columns for name in column)
        rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
        print("\nAdded time (95%)")
        print_table([["", *self.columns], *rows])

    def print_targets(self) -> None:
        print("\nTargets")
        heading = ["", "at most", "measured (95%)", ""]
        print_table([heading, *(finding.row() for finding in self.findings.values())])

    def write(self, path: Path) -> None:
        targets = [{**asdict(f), "verdict": f.verdict()} for f in self.findings.values()]
        whole = {**self.raw, "targets": targets, "skips": self.skips, "failures": self.failures}
        # JSON has no infinity: the ends of an unbounded interval become null.
        strict = json.loads(json.dumps(whole), parse_constant=lambda _: None)
        path.write_text(json.dumps(strict, indent=1) + "\n")
