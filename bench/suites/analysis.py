"""How fast the views are on a long trace, and in how much memory. It needs no GPU."""

import csv
import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from intervals import exactly, ratio, weighted_sum
from results import Target, print_table, show
from session import Failure, Session
from usage import Usage, usage_of

FULL_LENGTH = 10_000_000
# Both leave out the first millisecond, so that neither can use totals made ahead.
VIEWS: dict[str, list[str]] = {"kernels": ["--from=1ms"], "idle": [], "findings": []}
QUERY = """SELECT name, count(*), sum(end_ns - start_ns), min(end_ns - start_ns),
    max(end_ns - start_ns) FROM kernels WHERE start_ns >= 1000000 GROUP BY name"""

AGAINST_SQLITE = Target("report kernels with a filter: time / sqlite3's GROUP BY", 0.1, ".3f")
PACE = {view: Target(f"report {view}: ns a launch", 500, ".0f") for view in ("idle", "findings")}
MEMORY = {view: Target(f"report {view}: peak MB", 200, ".0f") for view in VIEWS}
SCALING = {view: Target(f"report {view}: time for 10 times the launches", 12) for view in VIEWS}
TARGETS = [AGAINST_SQLITE, *PACE.values(), *MEMORY.values(), *SCALING.values()]


def write_trace(session: Session, launches: int, *table: Path) -> Path:
    trace = session.scratch / f"long-{launches}.kpath"
    (trace / "node-100").mkdir(parents=True)
    command = [session.built("long-trace"), str(trace / "node-100"), str(launches)]
    subprocess.run([*command, *map(str, table)], check=True)
    return trace


def load_database(table: Path) -> sqlite3.Connection:
    """In memory, as are its temporary tables, so that it waits for no disk."""
    database = sqlite3.connect(":memory:")
    database.execute("PRAGMA temp_store = MEMORY")
    database.execute("CREATE TABLE kernels (name TEXT, start_ns INTEGER, end_ns INTEGER)")
    with table.open(newline="") as lines:
        database.executemany("INSERT INTO kernels VALUES (?, ?, ?)", csv.reader(lines))
    table.unlink()
    return database


def report(session: Session, view: str, trace: Path) -> Usage:
    return usage_of(session.kernpath, "report", view, str(trace), "--format=json", *VIEWS[view])


def time_query(database: sqlite3.Connection, ours: bytes) -> float:
    start = time.perf_counter()
    rows = database.execute(QUERY).fetchall()
    seconds = time.perf_counter() - start
    keys = ("name", "count", "total_ns", "min_ns", "max_ns")
    if set(rows) != {tuple(row[key] for key in keys) for row in json.loads(ours)["rows"]}:
        raise Failure("report kernels and SQLite disagree")
    return seconds


def run(session: Session) -> None:
    launches = max(session.launches // 10_000, 3) * 10_000
    table = session.scratch / "kernels.csv"
    long, short = write_trace(session, launches, table), write_trace(session, launches // 10)
    # A child's peak counts its parent's memory at the fork, so the database comes after these.
    runs = {view: [report(session, view, long) for _ in range(session.rounds)] for view in VIEWS}
    times = {view: [usage.wall_s for usage in usages] for view, usages in runs.items()}
    for view in VIEWS:
        times[f"short {view}"] = [report(session, view, short).wall_s for _ in runs[view]]
    session.results.raw["analysis"] = times

    doubt = "" if launches >= FULL_LENGTH else "the trace is short"
    rows = [["", "seconds (95%)", "CPU seconds", "peak MB"]]
    for view, usages in runs.items():
        peak_mb = max(usage.peak_mb for usage in usages)
        seconds = show(weighted_sum(times, {view: 1}), ".2f")
        rows.append([view, seconds, f"{min(u.cpu_s for u in usages):.2f}", f"{peak_mb:.0f}"])
        if view in PACE:
            session.results.judge(PACE[view], weighted_sum(times, {view: 1e9 / launches}), doubt)
        session.results.judge(MEMORY[view], exactly(peak_mb), doubt)
        session.results.judge(SCALING[view], ratio(times, {view: 1}, {f"short {view}": 1}), doubt)
    print(f"\nViews of {launches:,} launches")
    print_table(rows)

    with closing(load_database(table)) as database:
        times["sqlite"] = [time_query(database, usage.output) for usage in runs["kernels"][:3]]
    seconds = show(weighted_sum(times, {"sqlite": 1}), ".2f")
    print(f"  SQLite {sqlite3.sqlite_version}: {seconds} seconds")
    session.results.judge(AGAINST_SQLITE, ratio(times, {"kernels": 1}, {"sqlite": 1}), doubt)
