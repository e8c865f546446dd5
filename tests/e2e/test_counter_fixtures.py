"""The views of counters on traces from an H200. tools/record-fixtures made them."""

import pytest

import known_counts
from harness import FIXTURES

COUNTED, TIMED = FIXTURES / "roofline.kpath", FIXTURES / "roofline-timed.kpath"
TRAINING = FIXTURES / "mlp-roofline.kpath"


def test_known_counts_are_on_each_path(kp):
    known_counts.check_example(kp.open(COUNTED))


def test_a_counted_run_joins_a_timed_one_by_path(kp):
    timed = kp.open(TIMED)
    known_counts.check_example(timed, COUNTED)
    alone, joined = timed.report("tree"), timed.report("tree", COUNTED)
    assert joined["complete"] and joined["warnings"] == []
    assert [row | {"counters": None, "measured": None} for row in joined["rows"]] == alone["rows"]


def test_a_training_step_has_a_roofline_by_line(kp):
    known_counts.check_training_step(kp.open(TRAINING))


def test_peaks_are_an_h200s(kp):
    """Each of 132 multiprocessors does this much in a cycle, at 1.7 to 1.98 GHz."""
    per_cycle = {"fp64": 128, "fp32": 256, "tensor_fp16": 4096}
    for row in kp.open(COUNTED).rows("roofline"):
        peak = row["by_precision"][row["precision"]]["peak_flops_per_second"]
        assert 1.7e9 < peak / per_cycle[row["precision"]] / 132 < 1.99e9
        assert row["peak_bytes_per_second"] == pytest.approx(4.8e12, rel=0.01)


def test_occupancy_is_the_same_with_and_without_counters(kp):
    counted, timed = (
        {row["name"]: (row["occupancy"], row["blocks_per_unit"]) for row in rows}
        for rows in (kp.open(COUNTED).rows("kernels"), kp.open(TIMED).rows("kernels"))
    )
    assert counted == timed and set(timed.values()) == {(1, 8)}


@pytest.mark.parametrize("view", ["roofline", "tree", "kernels", "summary"])
def test_text_fits_a_narrow_terminal(kp, view):
    text = kp.run("report", view, TRAINING, "--strict", env={"COLUMNS": 80}).stdout
    assert text.startswith("complete: ") and max(map(len, text.splitlines())) <= 80
