"""How soon the page shows a long trace, and how smoothly it moves. It needs Chromium and no GPU."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean, quantiles
from typing import Any

from intervals import exactly, weighted_sum
from results import Target, print_table, show
from session import ROOT, Failure, Session
from usage import usage_of

from .analysis import FULL_LENGTH, write_trace

sys.path.append(str(ROOT / "tools"))
import web_tools  # noqa: E402

MOST_VISITS = 5
# A short trace meets no target, so its keys are held only long enough to see them work.
SHORT_PACE = 0.05
STAGES = {
    "totals_s": "totals",
    "timeline_s": "and timeline",
    "busy_s": "and busy time",
    "events_s": "and events",
    "all_s": "and all the rest",
}

SHOWN = Target("page: seconds from `view` to the totals and the timeline", 3, ".2f")
FRAME = {
    mode: Target(f"page, {mode}: ms a frame in the slowest pan or zoom", 1000 / 30)
    for mode in ("served", "file")
}
SIZE = Target("page: MB of the file", 25)
TARGETS = [SHOWN, *FRAME.values(), SIZE]


def visit(session: Session, trace: Path, file: Path, pace: float) -> Any:
    script = web_tools.WEB / "bench" / "measure.js"
    result = subprocess.run(
        ["node", script, trace, file, str(pace)],
        env=os.environ | {"KERNPATH": session.kernpath, "CHROMIUM": web_tools.chromium()},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        raise Failure(result.stderr.strip())
    return json.loads(result.stdout)


def judge(session: Session, mode: str, visits: list[Any], doubt: str) -> list[str]:
    """Returns the mode's row of the table."""
    samples = {stage: [each[stage] for each in visits] for stage in STAGES}
    samples["frame"] = [max(map(fmean, each["frames_ms"])) for each in visits]
    means = {name: weighted_sum(samples, {name: 1}) for name in samples}
    session.results.judge(FRAME[mode], means["frame"], doubt)
    if mode == "served":
        session.results.judge(SHOWN, means["timeline_s"], doubt)
    frames = [time for each in visits for gesture in each["frames_ms"] for time in gesture]
    stages = [show(means[stage], ".2f") for stage in STAGES]
    return [mode, *stages, show(means["frame"], ".1f"), f"{quantiles(frames, n=100)[-1]:.0f}"]


def run(session: Session) -> None:
    if reason := web_tools.why_no_browser():
        session.results.skip(f"the page: {reason}")
        return
    launches = max(session.launches // 10_000, 1) * 10_000
    is_full = launches >= FULL_LENGTH
    folder = session.scratch / "page"
    trace, file = write_trace(replace(session, scratch=folder), launches), folder / "page.html"
    export = usage_of(session.kernpath, "export", "--format=html", "-o", str(file), str(trace))
    count, pace = (min(session.rounds, MOST_VISITS), 1) if is_full else (1, SHORT_PACE)
    visits = [visit(session, trace, file, pace) for _ in range(count)]
    session.results.raw["page"] = visits
    if {each[mode]["kernels"] for each in visits for mode in FRAME} != {f"{launches:,}"}:
        raise Failure("the page shows another number of kernels than the trace has")

    doubt = "" if is_full else "the trace is short"
    rows = [judge(session, mode, [each[mode] for each in visits], doubt) for mode in FRAME]
    megabytes = file.stat().st_size / 1e6
    session.results.judge(SIZE, exactly(megabytes), doubt)
    print(f"\nThe page of {launches:,} launches: seconds until it shows (95%), and ms a frame")
    print_table([["", *STAGES.values(), "slowest gesture", "p99"], *rows])
    print(f"  The file has {megabytes:.1f} MB, and took {export.wall_s:.1f} s to write.")
