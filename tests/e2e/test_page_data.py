"""What the page is given, against reports and against the trace's single events."""

import base64
import hashlib
import json
import random
import re
import struct
from collections import Counter

import pytest

import scripted
from events import events
from harness import FIXTURES
from page_data import BLOCK, File, points_of, served, spans_of, tracks_of
from scripted import MS, S, US, Process, python

LIMIT = 25_000_000


def fixture(kp, name):
    return kp.open(FIXTURES / f"{name}.kpath")


def as_reported(value):
    """Without what the page alone gets."""
    if isinstance(value, dict):
        return {k: as_reported(v) for k, v in value.items() if k not in ("shown", "schemas")}
    return [as_reported(item) for item in value] if isinstance(value, list) else value


def summed(pairs):
    sums = Counter()
    for key, amount in pairs:
        sums[key] += amount
    return +sums


def total(tile, kind):
    """The number of a tile's spans and their time, single or not."""
    single = [span.duration for span in spans_of(tile, kind)]
    buckets = [track["buckets"] for track in tracks_of(tile, kind) if track["buckets"]]
    return (
        len(single) + sum(sum(bucket["count"]) for bucket in buckets),
        sum(single) + sum(sum(bucket["busy"]) for bucket in buckets),
    )


@pytest.mark.parametrize(
    "name, view",
    [
        ("findings/tutorial", "findings"),
        ("stalls", "lines"),
        ("roofline", "roofline"),
        ("findings/straggler-slow", "ranks"),
    ],
)
def test_the_reports_are_those_of_report(kp, name, view):
    trace = fixture(kp, name)
    page = File(trace)
    manifest = page["manifest"]
    assert page[f"report/{view}"]["rows"] and manifest["left_out"] == []
    assert " ".join(trace.text("summary").split()).startswith(manifest["status"])
    for each in manifest["views"]:
        report = page[f"report/{each}"]
        assert as_reported(report) == trace.report(each), each
        for key, schema in report["schemas"].items():
            keys = [column["key"] for column in schema["columns"]]
            assert all(list(row) == keys for row in report[key])


def test_a_base_adds_the_diff(kp):
    base, trace = (fixture(kp, f"findings/small-copies-{side}") for side in ("slow", "fixed"))
    page = File(trace, "--base", base.path)
    wanted = json.loads(kp.run("diff", base.path, trace.path, "--format", "json").stdout)
    assert as_reported(page["diff"]) == wanted and wanted["verdict"] == "faster"
    assert page["manifest"]["base"] == base.path.name
    assert File(trace)["diff"] is None
    other = fixture(kp, "triton")
    assert set(File(trace, "--base", other.path)["names"]) > set(other.by("name", "kernels"))
    refused = ["export", "--format", "timemory", "-o", "x", "--base", base.path, trace.path]
    assert "--base" in kp.run(*refused, status=2).stderr


@pytest.mark.parametrize("name", ["gpt2-eager", "heat-cuda", "jax"])
def test_the_timeline_has_each_event_once_and_work_has_its_launch(kp, name):
    trace = fixture(kp, name)
    page, everything = File(trace), events(trace, "work", "call", "region")
    base = int(page["manifest"]["base_time"])
    for kind, track in (("call", "calls"), ("region", "regions")):
        wanted = [(e.start - base, e.end - e.start) for e in everything if e.kind == kind]
        assert sorted((s.start, s.duration) for s in page.spans(track)) == sorted(wanted)
    assert sorted(
        (s.start, s.duration, s.start - s.lead, s.launch, s.tile["names"][s.call], s.grid or [])
        for s in page.spans("work")
    ) == sorted(
        (e.start - base, e.end - e.start, e.call.start - base, e.call.end - e.call.start)
        + (e.call.name, getattr(e, "grid", []))
        for e in everything
        if e.kind == "work"
    )


@pytest.mark.parametrize(
    "flags", [[], ["--kernel", "gemm|nvjet"], ["--region", "forward"], ["--device", "0"], None]
)
def test_the_timeline_adds_up_to_the_reports_under_any_filter(kp, flags):
    trace = fixture(kp, "gpt2-eager")
    if flags is None:
        starts = [span.start for span in File(trace).spans("work")]
        flags = ["--from", f"{starts[-600]}ns", "--to", f"{starts[-300]}ns"]
    page = File(trace, *flags)
    work, tree = page.spans("work"), trace.rows("tree", *flags)
    assert summed((s.name, s.duration) for s in work) == summed(
        (row["name"], row["total_ns"]) for row in tree
    )
    assert Counter(s.name for s in page.spans("calls")) == summed(
        (row["name"], row["count"]) for row in trace.rows("api", *flags)
    )
    assert total(page["events/0/0/0"], "work")[0] == len(work) > 0
    assert sum(page["overview"]["busy_ns"][0]) == sum(s.duration for s in work)
    assert (page["manifest"]["filter"] or "").split()[:1] == flags[:1]


def test_paths_gaps_steps_and_memory_agree_with_the_reports(kp):
    trace = fixture(kp, "gpt2-eager")
    page = File(trace)
    heaviest = page["report/tree"]["rows"][0]
    paths = {s.path for s in page.spans("work") if s.name == heaviest["name"]}
    (path,) = (p for p in paths if page.stack(p) == as_reported(heaviest["stack"]))
    shown = [place for place, frame in enumerate(heaviest["stack"]) if frame["shown"]]
    assert page["paths/0"]["shown"][path] == shown and len(shown) < len(heaviest["stack"])
    assert page.stack(path)[page["paths/0"]["line"][path]]["file"].endswith("gpt2.py")

    idle, gaps = trace.rows("idle"), page.spans("gaps")
    assert summed(("start-up" if s.start_up else s.name, s.duration) for s in gaps) == summed(
        (row["cause"], row["total_ns"]) for row in idle
    )
    (steps,) = trace.rows("steps")
    assert sum(s.name == "step" for s in page.spans("steps")) == steps["count"]
    root = page["derived/0/0/0"]
    assert {
        track["device"]: max(high or 0 for _, _, high in points_of(root, track))
        for track in tracks_of(root, "memory")
    } == {row["device"]: row["peak_bytes"] for row in trace.report("memory")["totals"]}


def test_the_source_is_that_of_the_sampled_lines(kp):
    page = File(fixture(kp, "stalls"))
    source = {entry["file"]: dict(entry["lines"]) for entry in page["source"]["files"]}
    rows = [row for row in page["report/lines"]["rows"] if row["source"]]
    assert rows and all(source[row["file"]][row["line"]] == row["source"] for row in rows)


def test_work_whose_time_no_device_measured_is_not_drawn(kp):
    page = File(fixture(kp, "roofline"))
    assert page.spans("calls") and not page.spans("work") and not page.spans("gaps")
    assert page["overview"]["busy_ns"] == [None]


def test_a_long_span_stays_single_among_buckets(kp):
    process = Process()
    for i in range(5000):
        process.kernel("short" if i % 5 else "longer", i * 4 * US, 100 if i % 5 else 900)
    process.kernel("long", 30 * MS, 200 * MS)
    page = File(scripted.write(kp, process))
    root = page["events/0/0/0"]
    assert [span.name for span in spans_of(root, "work")] == ["long"] and not root["exact"]
    assert total(root, "work") == (5001, 4000 * 100 + 1000 * 900 + 200 * MS)
    (track,) = tracks_of(root, "work")
    assert {root["names"][i] for i in track["buckets"]["name"] if i is not None} == {"longer"}
    assert len(page.spans("work")) == 5001


def test_a_fine_tile_has_what_began_long_before_it(kp):
    process = Process()
    thread = process.thread(5)
    launch = process.call("cuGraphLaunch", 10 * US, 7 * US, thread=thread)
    process.region(["never closed"], 20 * US, None)
    process.event("allocation", 30 * US, 0, address=64, bytes=4096, device=process.device())
    for i in range(5000):
        process.call("cuStreamQuery", MS + i * US, kind=scripted.OTHER)
    process.call("cuCtxSynchronize", 9 * MS, None, kind=scripted.WAIT, state=scripted.UNFINISHED)
    process.work("late", 900 * MS, 300, call=launch)
    with served(scripted.write(kp, process)) as page:
        place = f"0/8/{900 * MS // (page['manifest']['root_ns'] // 4**8)}"
        tile, derived = page[f"events/{place}"], page[f"derived/{place}"]
    (work,) = spans_of(tile, "work")
    assert (work.start, work.lead, work.launch, work.tid) == (900 * MS, 900 * MS - 10 * US, 7000, 5)
    still_open = [*spans_of(tile, "regions"), *spans_of(tile, "calls")]
    assert [(s.name, s.start + s.duration, s.unfinished) for s in still_open] == [
        ("never closed", S, True),
        ("cuCtxSynchronize", S, True),
    ]
    assert points_of(derived, *tracks_of(derived, "memory")) == [(30 * US, 4096, 4096)]


def test_metrics_have_their_units_their_holes_and_their_extremes(kp):
    process = Process()

    def sample(metric, start, duration, value):
        (bits,) = struct.unpack("Q", struct.pack("d", value))
        device = process.device()
        process.event("gpu_metric", start, duration, metric=metric, bits=bits, device=device)

    for start in (MS, 2 * MS, 5 * MS):
        sample("dram__bytes_read.sum", start, MS, start)
    for i in range(5000):
        active = 90 if i == 77 else 50
        sample("sm__cycles_active.avg.pct_of_peak_sustained_elapsed", i * US, US, active)
    root = File(scripted.write(kp, process))["events/0/0/0"]
    active, read = tracks_of(root, "metric")
    assert (read["unit"], read["merged"], active["unit"]) == ("bytes/s", False, "share")
    assert [(time / MS, low) for time, low, _ in points_of(root, read)] == [
        (1, 1e9), (2, 2e9), (3, None), (5, 5e9), (6, None),
    ]  # fmt: skip
    assert active["merged"] and points_of(root, active)[0] == (0, 0.5, 0.9)


def without_busy_times(summary):
    unknown = dict(gpu_busy_ns=None, gpu_active_ns=None, busy_share=None)
    return summary | dict(rows=[row | unknown for row in summary["rows"]], steps=[])


@pytest.mark.parametrize("name", ["gpt2-eager", "heat-cuda", "findings/straggler-slow", "roofline"])
def test_the_first_view_agrees_with_the_events_that_it_does_not_read(kp, name):
    with served(fixture(kp, name)) as page:
        assert page["totals"] == without_busy_times(page["report/summary"])
        for process in range(len(page["totals"]["rows"])):
            sketch = page[f"sketch/{process}"]
            wanted = Counter()
            for span in page.spans("work", process):
                start, width = span.start - sketch["from_ns"], sketch["bucket_ns"]
                end = start + span.duration
                for i in range(start // width, end // width + 1):
                    wanted[span.track["id"], i] += min(end, (i + 1) * width) - max(start, i * width)
            assert +wanted == summed(
                ((track["id"], i), busy)
                for track in sketch["tracks"]
                for i, busy in enumerate(track["buckets"]["busy"])
            )
            assert all(list(track["buckets"]) == ["busy"] for track in sketch["tracks"])


@pytest.mark.parametrize("flags", [["--kernel", "gemm"], ["--region", "forward"], ["--to", "9s"]])
def test_stored_totals_do_not_stand_in_for_a_filtered_trace(kp, flags):
    with served(fixture(kp, "gpt2-eager"), *flags) as page:
        assert page["totals"] == without_busy_times(page["report/summary"])
        assert page["sketch/0"] is None


def test_a_selection_sums_what_starts_in_it(kp):
    trace = fixture(kp, "gpt2-eager")
    with served(trace) as page:
        starts = [span.start for span in page.spans("work")]
        start, end = starts[-620], starts[-200]
        rows = page[f"selection/0/{start}/{end}"]["rows"]
    for kind, view in (("work", "tree"), ("calls", "api")):
        wanted = trace.rows(view, "--from", f"{start}ns", "--to", f"{end}ns")
        for key in ("count", "total_ns"):
            found = summed((row["name"], row[key]) for row in rows if row["kind"] == kind)
            assert found and found == summed((row["name"], row[key]) for row in wanted)


def test_a_programs_texts_stay_text(kp):
    odd = '</script><img src=x onerror="alert(1)"><!-- \x1b[31m \\ \u2028\udcff'
    process = Process(command=odd, host="node")
    process.kernel(odd, MS, MS, path=[python(odd, odd, 1)], regions=[odd])
    process.region([odd], 0, 5 * MS)
    page = File(scripted.write(kp, process, name="<b>.kpath"), "--region", odd)
    text = odd.replace("\udcff", "\ufffd")
    (work,), (region,) = page.spans("work"), page.spans("regions")
    assert work.name == region.name == page.stack(work.path)[0]["file"] == text
    assert page["manifest"]["processes"][0]["command"] == text and text in page["names"]
    assert all(page[name] is not None for name in page.blocks)
    assert "onerror=\"alert" not in page.text and "<b>.kpath" not in page.text


def test_the_policy_allows_only_the_pages_own_script_and_style(kp):
    rest = BLOCK.sub("", File(fixture(kp, "heat-cuda")).text)
    policy = re.search(r'Content-Security-Policy" content="([^"]*)"', rest)[1].split("; ")
    for tag in ("script", "style"):
        (code,) = re.findall(f"<{tag}>(.*?)</{tag}>", rest, re.DOTALL)
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        assert f"{tag}-src 'sha256-{digest}'" in policy
    assert policy[0] == "default-src 'none'" and not any("connect" in rule for rule in policy)


def test_a_long_trace_fits_and_keeps_single_events_around_its_middle(kp):
    folder = kp.folder / "long.kpath" / "process"
    folder.mkdir(parents=True)
    kp.execute(kp.build / "bench" / "long-trace", folder, 700_000)
    trace = kp.open(folder.parent)
    page = File(trace)
    manifest, (summary,) = page["manifest"], trace.rows("summary")
    assert 0.9 * LIMIT < page.path.stat().st_size < LIMIT
    (sentence,) = manifest["left_out"]
    assert "summed in buckets" in sentence and sentence in page.stderr
    assert total(page["events/0/0/0"], "work") == (700_700, summary["gpu_total_ns"])
    assert total(page["derived/0/0/0"], "gaps")[1] == summary["wall_ns"] - summary["gpu_busy_ns"]
    widths = (manifest["root_ns"] // 4**level for level in range(manifest["levels"]))
    middle = [page[f"events/0/{i}/{manifest['focus_ns'] // w}"] for i, w in enumerate(widths)]
    assert [tile for tile in middle if tile][-1]["exact"]


def test_rows_and_processes_that_do_not_fit_are_named(kp):
    chance = random.Random(1)
    processes = [Process(pid=rank + 1, rank=rank) for rank in range(8)]
    for process in processes:
        for i in range(60):
            path = [python(chance.randbytes(25_000).hex(), "model.py", 1)]
            path.append(python("f", "model.py", 2))
            if i < 20:
                process.kernel("gemm", i * MS, US, path=path)
            else:
                process.call("cuCtxGetCurrent", i * MS, kind=scripted.OTHER, path=path)
    page = File(scripted.write(kp, *processes))
    said = " ".join(page["manifest"]["left_out"])
    assert page.path.stat().st_size < LIMIT
    kept = sum(f"paths/{i}" in page.blocks for i in range(8))
    assert 0 < kept < 8 and f"first {kept} of 8 processes" in said
    assert "first rows of tree" in said and 0 < len(page["report/tree"]["rows"]) < 160
    warnings = {warning["id"]: warning["message"] for warning in page["report/tree"]["warnings"]}
    assert "160" in warnings["rows-left-out"]
    assert len(page["report/summary"]["rows"]) == 8


def test_a_trace_with_no_process_gives_a_page_that_says_so(kp):
    (kp.folder / "empty.kpath").mkdir()
    (kp.folder / "empty.kpath" / "kernpath-run").write_text("run\n")
    manifest = File(kp.open(kp.folder / "empty.kpath"))["manifest"]
    assert manifest["status"].startswith("empty") and manifest["processes"] == []


@pytest.mark.parametrize(
    "limit, flags, env, cause",
    [
        ("100", [], {}, "File too large"),
        ("unlimited", ["--base", "absent.kpath"], {}, "absent.kpath"),
        ("unlimited", [], {"TMPDIR": "absent"}, "TMPDIR"),
    ],
)
def test_a_failed_export_leaves_the_old_file_and_nothing_else(kp, limit, flags, env, cause):
    trace = fixture(kp, "gpt2-eager")
    page = File(trace)
    before = sorted(kp.folder.iterdir())
    command = [kp.executable, "export", "--format", "html", "-o", page.path, trace.path, *flags]
    limited = ["sh", "-c", f'ulimit -f {limit}; exec "$@"', "sh"]
    result = kp.execute(*limited, *command, env=env, status=2)
    assert cause in result.stderr
    assert sorted(kp.folder.iterdir()) == before and page.path.read_text() == page.text
