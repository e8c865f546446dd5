"""The views of counters, on traces with exactly known values."""

import csv
import io
import json
import math

import pytest

from scripted import MS, US, Process, python, write

BYTES, HITS = "dram__bytes_read.sum", "lts__t_sector_hit_rate.pct"
PEAK = ".sum.peak_sustained_elapsed.per_second"
LOAD = [python("main", "train.py", 5), python("load", "train.py", 11)]
STEP = [python("main", "train.py", 6), python("step", "train.py", 22)]


def counted(**more):
    process = Process(**more)
    process.property("counters", "scripted")
    return process


def two_paths(**more):
    process = counted(**more)
    process.measured("copy", 0, 1 * US, {BYTES: 1000, HITS: 10}, LOAD, ["load"])
    process.measured("copy", 1 * MS, 3 * US, {BYTES: 3000, HITS: 50}, STEP, ["step"])
    process.measured("copy", 2 * MS, 4 * US, {BYTES: 4000, HITS: 85}, STEP, ["step"])
    process.kernel("copy", 3 * MS, None, STEP)
    process.kernel("skipped", 4 * MS, None, STEP)
    return process


def timed():
    process = Process(run="timed", pid=7)
    for i in range(10):
        process.kernel("copy", i * MS, 2 * US, STEP if i else LOAD)
    return process


def values(row):
    return row["counters"] and (row["counters"].get(BYTES), row["counters"].get(HITS))


def by_line(rows):
    return {(row["stack"][-1]["line"], row["name"]): row for row in rows}


def test_sums_add_up_and_ratios_are_weighted_by_time(kp):
    trace = write(kp, two_paths())
    rows = trace.by("name", "counters")
    assert values(rows["copy"]) == (8000, (10 + 150 + 340) / 8)
    assert [rows["copy"][key] for key in ("count", "measured", "measured_ns")] == [4, 3, 8 * US]
    assert [rows["skipped"][key] for key in ("count", "measured", "counters")] == [1, 0, None]
    paths = {key: values(row) for key, row in by_line(trace.rows("tree")).items()}
    assert paths == {(11, "copy"): (1000, 10), (22, "copy"): (7000, 70), (22, "skipped"): None}


def test_filters_and_ranks(kp):
    trace = write(kp, two_paths(rank=0), two_paths(rank=1, pid=101))
    for flags, expected in [
        ([], (16000, 62.5)),
        (["--rank", "1"], (8000, 62.5)),
        (["--region", "load"], (2000, 10)),
        (["--from", "500us", "--to", "1500us"], (6000, 50)),
    ]:
        assert values(trace.by("name", "counters", *flags)["copy"]) == expected
    assert list(trace.by("name", "counters", "--kernel", "skip")) == ["skipped"]
    rows = trace.rows("tree", "--regions", "--kernel", "copy")
    assert {row["stack"][0]["function"]: values(row) for row in rows if row["counters"]} == {
        "load": (2000, 10),
        "step": (14000, 70),
    }


def test_text_and_csv(kp):
    trace = write(kp, two_paths())
    text = " ".join(trace.text("counters").split())
    assert "3 of 4 launches measured 8.00 us 2.67 us gpu__time" in text.replace("µ", "u")
    assert f"7.81 KiB 2.60 KiB {BYTES} 62.5% {HITS}" in text
    assert "skipped 0 of 1 launches measured" in text
    assert f"6.84 KiB {BYTES}" in trace.text("tree")
    for view in ("counters", "tree"):
        assert "warm caches and free clocks" in " ".join(trace.text(view).split())
        assert "warm caches and free clocks" in trace.report(view)["note"]
    table = list(csv.DictReader(io.StringIO(trace.text("counters", "--format", "csv"))))
    assert json.loads(table[0]["counters"])[BYTES] == 8000 and table[1]["counters"] == ""


def test_odd_values_and_names_stay_valid(kp):
    process, odd = counted(), 'a"\n\x1b[31m.sum'
    process.measured("k", 0, US, {BYTES: math.nan, odd: 2**53, "huge.sum": 1.7e308})
    process.measured("k", MS, US, {BYTES: 5, odd: -2, "huge.sum": 1.7e308})
    trace = write(kp, process)
    (row,) = trace.rows("counters")
    assert [row["counters"][name] for name in (BYTES, odd, "huge.sum")] == [5, 2**53 - 2, None]
    assert row["measured_by_counter"] == {BYTES: 1}
    assert "\x1b" not in trace.text("counters") + trace.text("tree")


def test_a_trace_without_counters_says_how_to_get_them(kp):
    trace = write(kp, timed())
    assert [row["counters"] for row in trace.rows("counters")] == [None]
    assert [row["bound"] for row in trace.rows("roofline")] == [None]
    assert "-e roofline" in trace.report("roofline")["note"]
    assert {(row["counters"], row["measured"]) for row in trace.rows("tree")} == {(None, None)}
    assert "note" not in trace.report("tree")


def test_later_runs_add_their_counters_and_nothing_else(kp):
    trace = write(kp, timed())
    first = write(kp, two_paths(), name="first.kpath").path
    other = counted(run="other", pid=9)
    other.measured("copy", 0, 9 * US, {BYTES: 1, "sm__inst_executed.sum": 64}, STEP)
    second = write(kp, other, name="second.kpath").path

    report = trace.report("counters", first, second)
    (row,) = report["rows"]
    assert [row[key] for key in ("count", "total_ns", "measured")] == [10, 20 * US, 3]
    assert values(row) == (8000, 62.5) and row["counters"]["sm__inst_executed.sum"] == 64
    assert row["measured_by_counter"] == {"sm__inst_executed.sum": 1}
    assert report["complete"] and report["warnings"] == []
    paths = by_line(trace.rows("tree", first))
    assert [(r["count"], values(r)) for r in paths.values()] == [(9, (7000, 70)), (1, (1000, 10))]
    assert values(trace.rows("counters", first, "--region", "load")[0]) == (1000, 10)
    assert trace.rows("kernels", first) == trace.rows("kernels")


def test_a_join_that_does_not_fit_says_so(kp):
    def warnings(*words):
        return [warning["id"] for warning in trace.report("counters", *words)["warnings"]]

    trace, other = write(kp, timed()), counted()
    other.measured("stranger", 0, US, {BYTES: 1})
    other.say("notice", id="counters-failed", message="It failed.", severity=1)
    stranger = write(kp, other, name="stranger.kpath").path
    assert sorted(warnings(stranger)) == ["joined-incomplete", "unmatched-counters"]
    assert trace.by("name", "counters", stranger)["stranger"]["count"] is None
    fitting = write(kp, two_paths(), name="fitting.kpath").path
    assert warnings(fitting, "--from", "1ms") == ["counters-not-joined"]


def test_values_that_a_joined_run_lost_are_missed(kp):
    counters_missing = 13
    other = two_paths()
    other.say("loss", count=128, cause=counters_missing)
    lossy = write(kp, other, name="lossy.kpath").path
    report = write(kp, timed()).report("counters", lossy)
    assert [warning["id"] for warning in report["warnings"]] == ["joined-incomplete"]


def roofline_values(read=0, written=0, bf16=0, **instructions):
    """In a microsecond it can move 1,000 bytes, do 1,000 of each multiply-add, or 100,000 bf16."""
    result = {BYTES: read, "dram__bytes_write.sum": written, f"dram__bytes{PEAK}": 1e9}
    for letter in "dfh":
        result[f"sm__sass_thread_inst_executed_op_{letter}fma_pred_on{PEAK}"] = 1e9
        for kind in (f"{letter}add", f"{letter}mul", f"{letter}fma"):
            name = f"smsp__sass_thread_inst_executed_op_{kind}_pred_on.sum"
            result[name] = instructions.get(kind, 0)
    result["sm__ops_path_tensor_src_bf16_dst_fp32.sum"] = bf16
    result[f"sm__ops_path_tensor_op_hgmma_src_bf16_dst_fp32_sparsity_off{PEAK}"] = 1e11
    return result


def test_roofline(kp):
    process = counted()
    process.measured("stream", 0, US, roofline_values(600, 200, fadd=10, fmul=30, ffma=20), STEP)
    process.measured("gemm", MS, 3 * US, roofline_values(300, bf16=180_000, hfma=300), STEP)
    process.measured("tiny", 2 * MS, US, roofline_values(dfma=1), LOAD)
    process.measured("move", 3 * MS, US, roofline_values(500), LOAD)
    process.kernel("skipped", 4 * MS, None, LOAD)
    trace = write(kp, process)
    report = trace.report("roofline")
    keys = "bound peak_share precision flops flops_per_second bytes_per_second intensity".split()
    assert {row["name"]: [row[key] for key in keys] for row in report["rows"]} == {
        "stream": ["memory", 0.8, "fp32", 80, 8e7, 8e8, 0.1],
        "gemm": ["compute", 0.6, "tensor_bf16", 180_000, pytest.approx(6e10), 1e8, 600],
        "tiny": ["neither", 0.001, "fp64", 2, 2e6, 0, None],
        "move": ["memory", 0.5, None, 0, 0, 5e8, 0],
        "skipped": [None] * 7,
    }
    half = report["rows"][0]["by_precision"]["fp16"]
    assert list(half.values()) == pytest.approx([1200, 4e8, 4e9])
    # Each kernel of a line is judged by its own roof.
    step = report["lines"][0]
    assert (step["stack"][0]["line"], step["bound"], step["peak_share"]) == (22, "compute", 0.65)
    text = " ".join(trace.text("roofline", "--full").split())
    assert "60.0 G tensor_bf16 100 MB/s 600 1 400 M fp16 gemm" in text and "train.py:22" in text
    assert "skipped" not in text


def test_part_of_the_counters_give_no_bound_and_no_partial_count(kp):
    process, partial = counted(), roofline_values(600, ffma=20)
    del partial["smsp__sass_thread_inst_executed_op_fadd_pred_on.sum"]
    process.measured("stream", 0, US, partial)
    (row,) = write(kp, process).rows("roofline")
    assert [row[key] for key in ("bound", "peak_share", "flops")] == [None] * 3
    assert row["bytes"] == 600
