"""`export --format pprof` and `folded`, against `report`, pprof and flamegraph.pl."""

import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import scripted
from export_readers import FIXTURES, ODD_NAMES, export, pprof_program, read_folded, read_pprof
from scripted import US, Process, inferred, native, operator, python

FLAME_GRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
MAIN = python("main", "/work/train.py", 30)
LIBRARY = python("linear", "/venv/lib/python3.12/site-packages/torch/nn/functional.py", 5)


def reported(trace, *flags):
    """Each type's total, as the views give it."""
    totals = Counter()
    for row in trace.rows("tree", *flags):
        totals.update(count=row["count"] or 0, gpu_time=row["total_ns"] or 0)
        totals.update(samples=row["samples"] or 0)
        totals.update({f"stall_{name}": count for name, count in (row["stalls"] or {}).items()})
        counters = (row["counters"] or {}).items()
        totals.update({name: round(value) for name, value in counters if name.endswith(".sum")})
    totals.update(idle_time=sum(row["total_ns"] for row in trace.rows("idle", *flags)))
    return +totals


def exported(profile):
    return +Counter({name: profile.total(name) for name in profile.units})


def folded(trace, *flags):
    return read_folded(export(trace, "folded", *flags))


def training():
    process = Process()
    process.kernel("gemm", 0, 700, [MAIN, LIBRARY, operator("aten::mm")], ["forward"])
    process.kernel("gemm", US, 200, [MAIN, LIBRARY | {"line": 9}, operator("aten::mm")], ["again"])
    process.kernel("gradient", 2 * US, 50, [*inferred([MAIN]), operator("MmBackward0")])
    process.copy(scripted.H2D, 4096, 3 * US, 30, [native(None, offset=0x1F0)])
    return process


def oddly_named():
    process = Process()
    for number, name in enumerate([*ODD_NAMES, "step 12"]):
        process.kernel(name, number * US, 100, [python(name, name, 1)])
    return process


def test_every_fixtures_totals_are_reports(kp):
    seen = set()
    for trace in map(kp.open, FIXTURES):
        profile = read_pprof(export(trace, "pprof"))
        assert exported(profile) == reported(trace), trace.path
        assert folded(trace).total() == profile.total("gpu_time"), trace.path
        seen |= set(profile.units)
    assert seen > {"idle_time", "samples", "stall_long_scoreboard", "dram__bytes_read.sum"}


def test_pprof_itself_has_reports_totals(kp):
    program = pprof_program()
    for trace in map(kp.open, FIXTURES):
        path, totals = export(trace, "pprof"), reported(trace)
        for name in {"gpu_time", "idle_time", "samples", "count"} & set(totals):
            unit = ["-unit=ns"] if name.endswith("time") else []
            top = kp.execute(program, "-top", *unit, f"-sample_index={name}", path)
            assert top.stderr == ""
            assert re.search(rf"of {totals[name]}(ns)? total", top.stdout), (trace.path, name)
    path.write_bytes(path.read_bytes()[:-20])
    assert kp.execute(program, "-top", path, status=None).returncode


def test_stacks_have_the_users_frames_and_say_what_is_inferred(kp):
    trace = scripted.write(kp, training())
    assert folded(trace) == {
        ("main (train.py:30)", "aten::mm", "gemm"): 900,
        ("main (train.py:30)", "[caller inferred]", "MmBackward0", "gradient"): 50,
        ("solver+0x1f0", "[copy h2d]"): 30,
    }
    assert folded(trace, "--regions", "--to", "1us") == {
        ("[forward]", "main (train.py:30)", "aten::mm", "gemm"): 700
    }
    assert folded(trace, "--full", "--value", "count", "--region", "again") == {
        ("main (/work/train.py:30)", f"linear ({LIBRARY['file']}:9)", "aten::mm", "gemm"): 1
    }
    profile = read_pprof(export(trace, "pprof", "--kernel", "gemm"))
    frames = (("main", "/work/train.py", 30), ("aten::mm", "", 0), ("gemm", "", 0))
    assert profile.sums["gpu_time"] == {frames: 900}
    assert (profile.default, profile.units["gpu_time"]) == ("gpu_time", "nanoseconds")


def test_idle_time_ends_in_its_cause(kp):
    trace = kp.open(next(path for path in FIXTURES if path.stem == "sync-in-loop-slow"))
    causes = Counter()
    for stack, total in folded(trace, "--value", "idle_time").items():
        causes[stack[-1]] += total
    by_cause = trace.report("idle")["by_cause"]
    assert causes == {f"[idle: {row['cause']}]": row["total_ns"] for row in by_cause}


def test_time_from_samples_is_marked_as_estimated(kp):
    stacks = folded(kp.open(next(path for path in FIXTURES if path.stem == "stalls-light")))
    assert {stack[-2] for stack in stacks} == {"[estimated]"}


def test_what_was_not_measured_is_no_type_and_losses_are_comments(kp):
    process = Process()
    process.kernel("untimed", 0, None, [MAIN])
    process.say("loss", count=5, cause=0)
    trace = scripted.write(kp, process)
    profile = read_pprof(export(trace, "pprof"))
    assert (profile.units, profile.total("count")) == ({"count": "count"}, 1)
    assert {f"warning: {message}" for message in trace.warnings().values()} < set(profile.comments)
    result = kp.run("export", "--format", "folded", "-o", "-", trace.path)
    assert result.stdout == "main (train.py:30);untimed 1\n"
    assert "no GPU time was measured, so the export counts launches" in result.stderr


def test_a_value_that_does_not_add_up_is_refused_and_harms_no_file(kp):
    process = Process()
    process.property("counters", "memory")
    process.measured("k", 0, 100, {"dram__bytes_read.sum": 64, "lts__t_sector_hit_rate.pct": 50})
    trace = scripted.write(kp, process)
    path = export(trace, "folded", "--value", "dram__bytes_read.sum")
    flags = ["--format", "folded", "--value", "lts__t_sector_hit_rate.pct", "-o", path]
    result = kp.run("export", *flags, trace.path, status=2)
    assert "one of: count, gpu_time, gpu__time_duration.sum, dram__bytes_read.sum" in result.stderr
    assert path.read_text() == "k 64\n"


def test_an_option_of_another_format_is_refused(kp):
    result = kp.run("export", "--format", "perfetto", "--value", "count", "-o", "x", status=2)
    assert "perfetto has no --value" in result.stderr


def test_odd_names_stay_one_frame_each(kp):
    trace = scripted.write(kp, oddly_named())
    names = [*ODD_NAMES.values(), "step 12"]
    stacks = read_pprof(export(trace, "pprof")).sums["gpu_time"]
    assert stacks == {((name, name, 1), (name, "", 0)): 100 for name in names}
    lines = [(len(stack), total) for stack, total in folded(trace).items()]
    assert lines == [(2, 100)] * len(names)


def test_flamegraph_draws_every_line(kp):
    if not FLAME_GRAPH.exists():
        pytest.skip("flamegraph.pl is missing (libdevel-nytprof-perl)")
    path = export(scripted.write(kp, oddly_named()), "folded")
    result = kp.execute("perl", FLAME_GRAPH, "--countname=ns", path)
    assert result.stderr == ""
    drawing = ElementTree.fromstring(result.stdout)
    titles = [title.text for title in drawing.iter("{http://www.w3.org/2000/svg}title")]
    count = len(ODD_NAMES) + 1
    assert f"all ({100 * count} ns, 100%)" in titles
    assert sum("(100 ns, " in title for title in titles) == 2 * count
