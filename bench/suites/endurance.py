"""Ten million launches at full rate: what is lost, and the memory of recording and reports."""

from pathlib import Path

import profilers
from intervals import exactly
from results import Target, print_table
from session import Session
from usage import usage_of
from workers import Worker, launching, memory_of

FULL_LENGTH = 10_000_000
GRAPH_NODES = 100
# Memory is read after each leg.
LEGS = 40
MB = 1e6

LOST_LAUNCHES = Target("records lost at the full launch rate", 0, ",.0f")
LOST_NODES = Target("records lost at the full rate of graph nodes", 0, ",.0f")
AGENT_MEMORY = Target("MB that the agent adds to the floor's", 64)
# Allocators make a steady process wander a little. A leak of a third of a byte a launch is more.
GROWTH = {who: Target(f"MB that the {who} grows", 2) for who in ("traced process", "collector")}
REPORT_MEMORY = {view: Target(f"MB for `report {view}`", 200) for view in ("kernels", "tree")}
TARGETS = [LOST_LAUNCHES, LOST_NODES, AGENT_MEMORY, *GROWTH.values(), *REPORT_MEMORY.values()]


def limitation(session: Session) -> str:
    """Why this run cannot meet a target, however good its figures."""
    if not session.gpu:
        return "on PoCL"
    return f"only {session.launches:,} launches" if session.launches < FULL_LENGTH else ""


def judge(session: Session, target: Target, value: float, doubt: str = "") -> None:
    session.results.judge(target, exactly(value), limitation(session) or doubt)


def judge_losses(session: Session, target: Target, worker: Worker, issued: int, ns: float) -> None:
    trace = worker.finish()
    print(f"  {issued:,} issued at {ns:.0f} ns each; the trace has {trace.kernels:,} kernels,")
    print(f"  {trace.dropped:,} dropped records and {trace.bytes / issued:.1f} bytes a kernel")
    judge(session, target, max(trace.dropped, abs(issued - trace.kernels)), trace.doubt)


def judge_growth(session: Session, resident: dict[str, list[int]]) -> None:
    session.results.raw["resident_bytes"] = resident
    rows = [["most MB resident in the", "first quarter", "last quarter"]]
    for who, sizes in resident.items():
        first, last = max(sizes[: LEGS // 4]) / MB, max(sizes[-LEGS // 4 :]) / MB
        rows.append([who, f"{first:.1f}", f"{last:.1f}"])
        # Rings and buffers are touched bit by bit, which a short run would take for growth.
        growth = exactly(last - first) if session.launches >= FULL_LENGTH else None
        session.results.judge(GROWTH[who], growth, limitation(session))
    print_table(rows)


def judge_report(session: Session, view: str, trace: Path) -> None:
    usage = usage_of(session.kernpath, "report", view, str(trace))
    print(f"  report {view}: {usage.wall_s:.2f} s, at most {usage.peak_mb:.1f} MB")
    judge(session, REPORT_MEMORY[view], usage.peak_mb)


def record_launches(session: Session) -> int:
    """Returns the traced process's peak memory."""
    leg = session.launches // LEGS
    with launching(session, profilers.kernpath(session)) as worker:
        pids = dict(zip(GROWTH, (worker.pid, worker.collector())))
        resident: dict[str, list[int]] = {who: [] for who in pids}
        times = []
        for _ in range(LEGS):
            times.append(worker.run("launch", leg))
            for who, pid in pids.items():
                resident[who].append(memory_of(pid, "VmRSS"))
        peak = memory_of(worker.pid, "VmHWM")
        judge_growth(session, resident)
        judge_losses(session, LOST_LAUNCHES, worker, leg * LEGS, sum(times) / LEGS)
    for view in REPORT_MEMORY:
        judge_report(session, view, worker.trace)
    return peak


def judge_agent_memory(session: Session, traced_peak: int) -> None:
    base = profilers.floor(session, in_python=False) if session.gpu else profilers.untraced()
    with launching(session, base) as worker:
        worker.run("launch", session.launches // LEGS)
        peak = memory_of(worker.pid, "VmHWM")
    session.results.raw["peak_bytes"] = {profilers.KERNPATH: traced_peak, base.name: peak}
    print(f"  peak memory: {traced_peak / MB:.1f} MB with kernpath, {peak / MB:.1f} MB {base.name}")
    judge(session, AGENT_MEMORY, (traced_peak - peak) / MB)


def record_nodes(session: Session) -> None:
    nodes = max(1, session.launches // 4 // GRAPH_NODES) * GRAPH_NODES
    with launching(session, profilers.kernpath(session)) as worker:
        judge_losses(session, LOST_NODES, worker, nodes, worker.run("node", nodes))


def run(session: Session) -> None:
    print("\nEmpty launches at full rate")
    with session.attempt("launches at full rate"):
        judge_agent_memory(session, record_launches(session))
    if session.gpu:
        print("\nGraph nodes at full rate")
        record_nodes(session)
    else:
        session.results.skip("graph nodes: no NVIDIA GPU")
