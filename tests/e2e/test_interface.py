"""The names that users' scripts rely on. Add to them; never rename or remove one."""

import json
import re

import pytest

from harness import FIXTURES, ROOT

RECORDING = """
    output run-id force share api stacks sources cupti host-sampling torch graphs pc-sampling
    pc-mode stalls light counters replay gpu-metrics kernel launch-skip launch-count delay duration
    capture paused ring-size ring-time subscriber quiet strict"""
FILTERS = " from to region kernel rank device strict"
OPTIONS = {
    "record": RECORDING,
    "env": RECORDING + " format",
    "trace": "output format only errors",
    "report": "format top sort full bottom-up at" + FILTERS,
    "diff": "base new format fail-above metric allow-mismatch",
    "export": "format output" + FILTERS,
    "import": "output",
    "view": "base",
    "top": "count",
    "ctl": "final output",
    "list": "chip",
    "doctor": "cupti",
}
LETTERS = {"output": "o", "counters": "e", "quiet": "q"}
CHOICES = {
    ("record", "api"): "work|all|args",
    ("record", "stacks"): "auto|native|python|none",
    ("record", "graphs"): "nodes|whole",
    ("record", "pc-mode"): "continuous|region|serial",
    ("record", "replay"): "kernel|none",
    ("env", "format"): "sh|dotenv",
    ("trace", "format"): "text|json|pi",
    ("report", "format"): "text|json|csv",
    ("report", "at"): "end|peak|failure",
    ("diff", "format"): "text|json|markdown",
    ("diff", "metric"): "step|gpu|wall",
}
# Each with a fixture that gives it rows.
VIEWS = {
    "summary": (
        "heat-cuda",
        "host pid process rank command complete events dropped launches kernels wall_ns "
        "gpu_busy_ns",
    ),
    "kernels": ("heat-cuda", "name count total_ns min_ns median_ns p99_ns max_ns"),
    "api": ("heat-cuda", "source name count total_ns errors"),
    "copies": ("heat-cuda", "direction count bytes total_ns"),
    "tree": ("heat-cuda", "stack name count total_ns counters samples"),
    "graphs": ("heat-cuda", "graph stack nodes count total_ns median_ns p99_ns gap_ns"),
    "regions": ("heat-cuda", "path count host_ns gpu_ns kernels"),
    "lines": ("stalls", "kernel file line samples stalls instructions"),
    "counters": ("roofline", "name count counters"),
    "idle": ("heat-cuda", "cause stack count total_ns"),
    "memory": ("heat-cuda", "stack device kind count bytes peak_bytes live_bytes"),
    "inflight": ("stuck", "name stack host pid process rank device stream issued_ns"),
    "ranks": ("findings/straggler-slow", "rank host gpu_busy_ns comm_ns wait_ns straggler"),
    "findings": ("findings/tutorial", "id title stack kernel gain_ns evidence advice"),
}
FRAME = "function file line module inferred kind"
FINDINGS = """
    host-bound sync-in-loop tiny-kernels small-copies pageable-copy alloc-in-loop no-overlap
    small-grid low-occupancy compile-in-loop leak straggler uncoalesced bank-conflicts local-spill
    divergence atomic-contention"""


def missing(names, present):
    return [name for name in names.split() if name not in present]


def options_of(kp, command):
    usage = json.loads(kp.run(command, "--help=json").stdout)
    return {option["name"]: option for option in usage["options"]}


@pytest.mark.parametrize("command", OPTIONS)
def test_a_command_has_its_options(kp, command):
    options = options_of(kp, command)
    assert missing(OPTIONS[command], options) == []
    for name in OPTIONS[command].split():
        assert options[name]["letter"] == LETTERS.get(name, options[name]["letter"])
        assert options[name]["value"].startswith(CHOICES.get((command, name), ""))


def test_each_option_of_record_has_its_variable(kp):
    options = options_of(kp, "record")
    for name in RECORDING.split():
        assert options[name]["variable"] == "KERNPATH_" + name.upper().replace("-", "_")


def test_the_views_and_the_formats_are_there(kp):
    def listed(command):
        return re.findall(r"^  ([a-z-]+)  ", kp.run("help", command).stdout, re.MULTILINE)

    views = " ".join(VIEWS) + " errors calls instructions roofline gpu-metrics steps"
    assert missing(views, listed("report")) == []
    formats = "perfetto chrome pprof folded sqlite parquet html timemory"
    assert missing(formats, listed("export")) == []


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_has_its_keys(kp, view):
    name, keys = VIEWS[view]
    report = kp.open(FIXTURES / f"{name}.kpath").report(view)
    assert missing("view complete base_time warnings rows", report) == []
    assert report["view"] == view and report["base_time"].isdigit() and report["rows"]
    for row in report["rows"]:
        assert missing(keys, row) == []
        assert all(type(row[key]) in (int, type(None)) for key in row if key.endswith("_ns"))
        assert all(missing(FRAME, frame) == [] for frame in row.get("stack") or [])


def test_diff_has_its_keys(kp):
    traces = (FIXTURES / f"findings/tiny-kernels-{side}.kpath" for side in ("slow", "fixed"))
    diff = json.loads(kp.run("diff", "--format=json", *traces).stdout)
    assert missing("verdict metric change interval comparable", diff) == []
    assert missing("name base_ns new_ns base_count new_count verdict", diff["rows"][0]) == []


def test_the_findings_have_their_ids():
    rules = "".join(path.read_text() for path in (ROOT / "src/analysis/findings").glob("*.c"))
    assert missing(FINDINGS, re.findall(r'"([a-z-]+)"', rules)) == []
