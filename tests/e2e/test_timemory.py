"""`export` and `import`, with timemory's cupti_pcsampling JSON."""

import json
import os
import random
import re
import resource

import pytest

from region_scripts import by_region
from sampled import CUBIN, OF_REGION, add_continuous, pick, timeline
from scripted import STALL_PREFIX, write


@pytest.fixture
def trace(kp):
    return write(kp, add_continuous(timeline()))


def export(trace, *flags):
    return trace.kp.run("export", "--format=timemory", "-o", "-", trace.path, *flags).stdout


def ranks(text):
    return json.loads(text)["timemory"]["cupti_pcsampling"]["ranks"]


def outline(text):
    (rank,) = ranks(text)
    assert rank["graph_size"] == len(rank["graph"])
    return sorted((n["prefix"], n["depth"], n["entry"]["value"]["samples"]) for n in rank["graph"])


def load(kp, data, **options):
    (kp.folder / "in.json").write_bytes(data if isinstance(data, bytes) else data.encode())
    result = kp.run("import", "in.json", "-o", "in.kpath", "--force", **options)
    return result if options else kp.open(kp.folder / "in.kpath")


def essence(trace):
    """All that the format is to keep."""
    regions = {
        path: pick(row, "samples", "own_samples", "stalls", "estimated")
        for path, row in by_region(trace).items()
    }
    return regions, trace.rows("lines"), trace.rows("instructions")


def own_node(prefix, depth, **counters):
    """As timemory writes one: every counter is summed, and the sum has no address."""
    stalls = {
        f"value{index}": dict(index=index, name=f"smsp__pcsamp_{name}", samples=count)
        for index, (name, count) in enumerate(counters.items())
    }
    value = dict(samples=sum(counters.values()), cubin_id=0, pc_offset=0, func_index=0)
    value |= dict(func_name="<unknown>", stalls=stalls, cereal_class_version=0)
    return dict(hash=2**63, prefix=prefix, depth=depth, entry=dict(laps=1, value=value), stats={})


def document(*nodes, **more):
    rank = dict(rank=0, graph=nodes) | more
    return json.dumps({"timemory": {"cupti_pcsampling": {"ranks": [rank]}}})


def test_the_layout_is_timemorys(trace):
    text = export(trace)
    assert outline(text) == [
        (">>>   |_gemm", 2, 150),
        (">>>   |_gemm", 2, 600),
        (">>> step", 0, 1000),
        (">>> |_gemm", 1, 50),
        (">>> |_gemm", 1, 200),
        (">>> |_update", 1, 750),
    ]
    graph = ranks(text)[0]["graph"]
    (node,) = (n for n in graph if n["entry"]["laps"] == 600)
    assert list(node)[:6] == ["hash", "prefix", "depth", "entry", "stats", "rolling_hash"]
    value = node["entry"]["value"]
    assert list(value) == ["samples", "cubin_id", "pc_offset", "func_index", "func_name", "stalls"]
    assert pick(value, "cubin_id", "pc_offset", "func_name") == (CUBIN, 16, "gemm")
    assert [(key, s["index"]) for key, s in value["stalls"].items()] == [
        (f"value{i}", i) for i in range(38)
    ]
    assert [pick(s, "name", "samples") for s in value["stalls"].values() if s["samples"]] == [
        (f"{STALL_PREFIX}long_scoreboard", 600)
    ]
    above = sum(n["hash"] for n in graph if n["prefix"].endswith(("step", "update")))
    assert node["rolling_hash"] == (node["hash"] + above) % 2**64


def test_timemorys_settings_shape_the_export(kp):
    process = add_continuous(timeline())
    process.property("timemory_per_line", "1")
    process.property("timemory_region_totals", "0")
    text = export(write(kp, process))
    assert {(">>> step", 0, 0), (">>> |_gemm//src/gemm.cu:7", 1, 200)} <= set(outline(text))
    assert by_region(load(kp, text))["step"]["samples"] == 1000


def test_filters_apply(trace):
    assert [row[2] for row in outline(export(trace, "--region=update"))] == [150, 600, 750, 750]
    result = trace.kp.run("export", "--format=timemory", "-o", "x", "--kernel=tiny", status=2)
    assert "filters" in result.stderr


def test_a_round_trip_keeps_lines_instructions_and_regions(kp, trace):
    imported = load(kp, export(trace))
    imported.assert_complete()
    assert essence(imported) == essence(trace)
    assert outline(export(imported)) == outline(export(trace))
    assert f'"cubin_id": {CUBIN},' in export(imported)
    assert pick(imported.rows("summary")[0], "samples", "kernels", "wall_ns") == (1000, None, None)
    assert pick(by_region(imported)["step"], "count", "gpu_ns") == (None, None)


def test_odd_names_ranks_and_measured_regions_survive(kp):
    names = ['a"b\\c\n', "|_x/y:3", " >>> ", "\u00e9"]
    processes = [timeline(pid=100 + rank, rank=rank) for rank in (2, 5)]
    for count, process in enumerate(processes, 1):
        process.samples("gemm", None, count, of=OF_REGION, regions=names)
    imported = load(kp, export(write(kp, *processes)))
    assert [pick(row, "rank", "samples") for row in imported.rows("summary")] == [(2, 1), (5, 2)]
    row = by_region(imported)["/".join(names)]
    assert pick(row, "stalls", "estimated") == ({"other": 3}, False)


def test_timemorys_own_sums_are_counted_once(kp):
    counters = dict(sample_count=10, samples_data_dropped=2, warps_issue_stalled_wait=10)
    counters["warps_issue_stalled_wait_not_issued"] = 4
    imported = load(
        kp,
        document(
            own_node("|0>>> main", 0, **counters),
            own_node("|0>>> |_scale(int)/scale.cu:12", 1, **counters),
            own_node("|0>>> |_scale(int)/scale.cu:14", 1, warps_issue_stalled_drain=1),
            own_node("|0>>> idle", 0),
        ),
    )
    assert [pick(row, "kernel", "file", "line", "stalls") for row in imported.rows("lines")] == [
        ("scale(int)", "scale.cu", 12, {"wait": 10}),
        ("scale(int)", "scale.cu", 14, {"drain": 1}),
    ]
    assert pick(by_region(imported)["main"], "samples", "estimated") == (11, True)
    assert imported.rows("summary")[0]["dropped_samples"] == 2


def reverse_keys(pairs):
    return dict(reversed(pairs))


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: "\ufeff" + text,
        lambda text: json.dumps(json.loads(text), indent=4).replace("\n", "\r\n"),
        lambda text: json.dumps(json.loads(text), sort_keys=True),
        lambda text: json.dumps(json.loads(text, object_pairs_hook=reverse_keys)),
        lambda text: text.replace(f": {CUBIN}", f': "{CUBIN}"').replace(": 600,", ": 6e2,"),
        lambda text: " " * (2**20 - 3000) + text,
    ],
    ids=["mark", "crlf", "sorted", "reversed", "numbers", "across-chunks"],
)
def test_other_spellings_import_alike(kp, trace, rewrite):
    assert essence(load(kp, rewrite(export(trace)))) == essence(trace)


NODE = own_node(">>> k", 0, warps_issue_stalled_wait=5)


@pytest.mark.parametrize(
    "data, cause",
    [
        ("", "at byte 0: the file ends too early"),
        ('{"timemory": {"cupti', "at byte 20: the file ends too early"),
        ('{"timemory": {]', "at byte 15: the file is damaged"),
        ("\ufeff{]", "at byte 5: the file is damaged"),
        (document(NODE) + "x", "the file is damaged"),
        ("12", 'or "timemory"'),
        ('{"events": []}', 'or "timemory"'),
        ('{"timemory": {"wall_clock": {}}}', 'no "cupti_pcsampling"'),
        ('{"timemory": {"cupti_pcsampling": {"graph": [[]]}}}', "tree.json"),
        ('{"timemory": {"cupti_pcsampling": {"ranks": [7]}}}', "expected an object"),
        ('{"x": ' + "[" * 100_000, "nested"),
        (document(NODE).encode("utf-16"), "UTF-16"),
        (document(NODE, graph_size=2), "has 1 nodes"),
        (document(NODE | {"depth": 3}), "no parent"),
        (document(NODE | {"entry": {}}), 'no "value"'),
        (document(NODE).replace('id": 0', 'id": 1.8446744073709552e19'), "all its digits"),
        (document(NODE).replace('id": 0', f'id": {2**64}'), "cubin_id"),
        (document(NODE).replace('"samples": 5}', '"samples": -5}'), "whole number"),
        (document(NODE).replace('"samples": 5,', '"samples": 4,'), "its stalls have 5"),
    ],
    ids=lambda value: f"{value[-12:]!a}",
)
def test_a_bad_file_is_refused_with_its_place(kp, data, cause):
    message = load(kp, data, status=2).stderr
    assert re.match(r"kernpath: in\.json: at byte \d+: ", message) and cause in message
    assert os.listdir(kp.folder) == ["in.json"]


def test_random_damage_never_crashes(kp, trace):
    clean, dice = export(trace), random.Random(5)
    tokens = list(re.finditer(r'"[^"]*"|\d+|[][{}]', clean))
    tokens = [token for token in tokens if not re.match(r'"(value\d|<unk|index|name)', token[0])]
    statuses = set()
    for _ in range(60):
        token = dice.choice(tokens)
        new = dice.choice(["null", "[]", "{}", '""', "-1", "1e999", str(2**64 - 1), "\0", ""])
        result = load(kp, clean[: token.start()] + new + clean[token.end():], status=None)
        statuses.add(result.returncode)
    assert statuses == {0, 2}


def test_import_replaces_a_trace_only_when_told_and_able(kp, trace):
    (kp.folder / "good.json").write_text(export(trace))
    (kp.folder / "bad.json").write_text("{")
    assert "--force" in kp.run("import", "good.json", "-o", trace.path, status=2).stderr
    kp.run("import", "good.json", "bad.json", "-o", trace.path, "--force", status=2)
    assert trace.rows("summary")[0]["kernels"] == 5
    kp.run("import", "good.json", "good.json", "-o", f"{trace.path}/", "--force")
    assert [row["samples"] for row in trace.rows("summary")] == [1000, 1000]


def test_a_failed_export_harms_no_file(kp, trace):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    plain = write(kp, timeline(), name="plain.kpath")
    kept = kp.folder / "kept.json"
    kept.write_text("mine")
    before = set(os.listdir(kp.folder))
    for name in "kept.json", "new.json":
        command = "export", "--format=timemory", "-o", name
        assert "--pc-sampling" in kp.run(*command, plain.path, status=2).stderr
        assert "too large" in kp.run(*command, trace.path, status=2, preexec_fn=limit_files).stderr
    assert (kept.read_text(), set(os.listdir(kp.folder))) == ("mine", before)

    kept.chmod(0o640)
    (kp.folder / "link.json").symlink_to(kept)
    kp.run("export", "--format=timemory", "-o", "link.json", trace.path)
    assert (kept.read_text(), kept.stat().st_mode & 0o777) == (export(trace), 0o640)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("export -o x", "choose a format with --format: "),
        ("export --format=nsys -o x", "unknown format 'nsys'; the formats are: "),
        ("export --format=timemory", "-o FILE"),
        ("export --format=timemory -o missing/x", "missing"),
        ("export --format=timemory -o .", "Is a directory"),
        ("import -o x", "no file"),
        ("import x.json", "-o TRACE"),
        ("import x.json -o x", "No such file"),
        ("import scripted.kpath -o x", "not a regular file"),
    ],
)
def test_bad_usage_is_named(kp, trace, arguments, cause):
    assert cause in kp.run(*arguments.split(), status=2).stderr
