"""`kernpath export`: its pace and memory on a long trace and on many ranks, and perfetto's size."""

import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from intervals import exactly, weighted_sum
from results import Target, print_table
from session import ROOT, Session, TraceSummary
from usage import Usage, usage_of

from . import analysis, cluster

FORMATS = ("perfetto", "chrome", "pprof", "folded", "sqlite", "parquet", "html")
# Its gigabytes would measure the disk.
DISCARDED = "chrome"
CORES_EACH = 5
STEPS = 20

PACE = Target("export perfetto: ns a launch", 1000, ".0f")
SIZE = Target("bytes of perfetto / torch.profiler's JSON with no stacks", 0.1, ".3f")
MEMORY = {name: Target(f"export {name}: peak MB", 200, ".0f") for name in FORMATS}
TARGETS = [PACE, SIZE, *MEMORY.values()]


def export(session: Session, name: str, trace: Path) -> tuple[Usage, int]:
    """What it took, and the bytes that it left."""
    with tempfile.TemporaryDirectory(dir=session.scratch) as folder:
        output = os.devnull if name == DISCARDED else f"{folder}/out"
        usage = usage_of(session.kernpath, "export", "--format", name, "-o", output, str(trace))
        return usage, sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def export_all(session: Session, title: str, trace: Path) -> dict[str, Usage]:
    with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // CORES_EACH, 1)) as pool:
        runs = dict(zip(FORMATS, pool.map(lambda name: export(session, name, trace), FORMATS)))
    rows = [["", "seconds", "CPU seconds", "peak MB", "MB written"]]
    for name, (usage, size) in runs.items():
        seconds = f"{usage.wall_s:.2f}", f"{usage.cpu_s:.2f}"
        rows.append([name, *seconds, f"{usage.peak_mb:.0f}", f"{size / 1e6:.2f}" if size else "-"])
    session.results.raw[f"exports of {title}"] = rows
    print(f"\nExports of {title}")
    print_table(rows)
    return {name: usage for name, (usage, _) in runs.items()}


def measure_scale(session: Session) -> None:
    launches = max(session.launches // 1000, 1) * 1000
    doubt = "" if launches >= analysis.FULL_LENGTH else "the trace is short"
    trace = analysis.write_trace(session, launches)
    seconds = [export(session, "perfetto", trace)[0].wall_s for _ in range(session.rounds)]
    session.results.raw["seconds for export"] = times = {"perfetto": seconds}
    session.results.judge(PACE, weighted_sum(times, {"perfetto": 1e9 / launches}), doubt)
    long = export_all(session, f"{launches:,} launches", trace)
    shutil.rmtree(trace)

    ranks = cluster.MANY_RANKS // cluster.shrinkage(session) ** 2
    trace = cluster.copy_ranks(session, ranks)
    wide = export_all(session, f"{ranks:,} ranks", trace)
    shutil.rmtree(trace)
    for name, target in MEMORY.items():
        session.results.judge(target, exactly(max(long[name].peak_mb, wide[name].peak_mb)), doubt)


def compare_sizes(session: Session) -> None:
    """Two profilers cannot share a process, so each gets a run. Only ours includes the warm-up."""
    trace = session.scratch / "gpt2.kpath"
    profiles = {kind: session.scratch / f"{kind}.json" for kind in ("no-stacks", "stacks")}
    writer = [session.python, str(ROOT / "bench/programs/write_profile.py")]
    commands = [[*writer, str(path), str(STEPS), kind] for kind, path in profiles.items()]
    gpt2 = [session.python, str(ROOT / "examples/python/gpt2.py"), f"--steps={STEPS}"]
    commands.append([session.kernpath, "record", "-o", str(trace), "--", *gpt2, "--warm-up=2"])
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: subprocess.run(each, check=True, capture_output=True), commands))

    summary = TraceSummary.read(session, trace)
    sizes = {f"torch.profiler, {kind}": path.stat().st_size for kind, path in profiles.items()}
    sizes["perfetto"] = export(session, "perfetto", trace)[1]
    session.results.raw["bytes of a timeline"] = sizes
    print(f"\n{STEPS} steps of GPT-2; our trace has {summary.launches:,} launches")
    print_table([[name, f"{size / 1e6:.2f} MB"] for name, size in sizes.items()])
    share = sizes["perfetto"] / sizes["torch.profiler, no-stacks"]
    session.results.judge(SIZE, exactly(share), summary.doubt)


def run(session: Session) -> None:
    with session.attempt("exports at scale"):
        measure_scale(session)
    if why := session.why_no_training():
        session.results.skip(f"the size of perfetto: {why}")
    else:
        compare_sizes(session)
