"""Five minutes of CUDA graph replays at full rate into a flight recorder: does anything grow?"""

import time
from concurrent.futures import ThreadPoolExecutor

import profilers
from intervals import exactly
from results import Target, print_table
from session import Session, output_of
from suites.endurance import MB
from workers import Worker, launching, memory_of

FULL_S = 300
RING_BYTES = 64 << 20
# Sizes are read, and the growing trace is checked, after each leg.
LEGS = 40
NODES_PER_TURN = 10_000

GROWTH = {
    who: Target(f"graph soak: MB that the {who} grows", 2)
    for who in ("traced process", "collector", "device's memory")
}
RING = Target("graph soak: the largest trace / --ring-size", 1.05, ".2f")
FAULTS = Target("graph soak: reports that found a loss or damage", 0, ".0f")
TARGETS = [*GROWTH.values(), RING, FAULTS]


def device_bytes(worker: Worker) -> int:
    """Of all processes on the first GPU, where a container hides which is the worker."""
    form = "--format=csv,noheader,nounits"
    for line in output_of("nvidia-smi", "--query-compute-apps=pid,used_memory", form).splitlines():
        pid, _, used = line.partition(", ")
        if pid == str(worker.pid) and used.isdigit():
            return int(used) << 20
    return int(output_of("nvidia-smi", "--query-gpu=memory.used", form).split()[0]) << 20


def trace_bytes(worker: Worker) -> int:
    """The recorder deletes files meanwhile, for which du's status is 1."""
    return int(output_of("sh", "-c", 'du -sb "$0" || true', str(worker.trace)).split()[0])


def faults_of(session: Session, worker: Worker) -> list[str]:
    warnings = session.report("kernels", worker.trace)["warnings"]
    return [w["message"] for w in warnings if w["id"] not in ("running", "trimmed")]


def judge_growth(session: Session, sizes: dict[str, list[int]], doubt: str) -> None:
    """The first quarter is left out: rings and buffers are touched bit by bit."""
    rows = [["most MB in the", "second quarter", "last quarter"]]
    for who, target in GROWTH.items():
        early, late = max(sizes[who][LEGS // 4 : LEGS // 2]), max(sizes[who][-LEGS // 4 :])
        rows.append([who, f"{early / MB:.1f}", f"{late / MB:.1f}"])
        session.results.judge(target, exactly((late - early) / MB), doubt)
    print_table(rows)


def replay_until(worker: Worker, end: float) -> int:
    nodes = 0
    while time.monotonic() < end:
        worker.run("mixture", NODES_PER_TURN)
        nodes += NODES_PER_TURN
    return nodes


def soak(session: Session, worker: Worker) -> None:
    collector = worker.collector()
    sizes: dict[str, list[int]] = {who: [] for who in (*GROWTH, "trace")}
    faults, start = [], time.monotonic()
    # The replays go on while the sizes are read: a pause would let a backlog drain.
    with ThreadPoolExecutor() as pool:
        replays = pool.submit(replay_until, worker, start + session.soak_s)
        for leg in range(1, LEGS + 1):
            time.sleep(max(0, start + session.soak_s * leg / LEGS - time.monotonic()))
            resident = [memory_of(pid, "VmRSS") for pid in (worker.pid, collector)]
            for who, size in zip(sizes, (*resident, device_bytes(worker), trace_bytes(worker))):
                sizes[who].append(size)
            # In a short soak a report can take longer than a leg.
            if time.monotonic() < start + session.soak_s * (leg + 1) / LEGS:
                faults.append(faults_of(session, worker))
    nodes = replays.result()
    session.results.raw["soak"] = {"nodes": nodes, "bytes": sizes, "faults": faults}
    print(f"  {nodes:,} nodes in {session.soak_s} s, and {len(faults)} reports")

    doubt = f"only {session.soak_s} s" if session.soak_s < FULL_S else ""
    judge_growth(session, sizes, doubt)
    session.results.judge(RING, exactly(max(sizes["trace"]) / RING_BYTES), doubt)
    session.results.judge(FAULTS, exactly(sum(map(bool, faults))), doubt)
    # Last, so that the figures survive whatever happens to it. It notes an incomplete trace.
    worker.finish()


def run(session: Session) -> None:
    if not session.gpu:
        session.results.skip("the graph soak: no NVIDIA GPU")
        return
    print("\nGraph replays into a flight recorder")
    recorder = profilers.kernpath_with(session, profilers.KERNPATH, f"--ring-size={RING_BYTES}")
    with launching(session, recorder) as worker:
        soak(session, worker)
