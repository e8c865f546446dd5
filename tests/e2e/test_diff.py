"""`kernpath diff` on scripted runs whose difference and noise are known."""

import json
import math
import random
import shutil
import statistics

import pytest

import scripted
from harness import ROOT
from loops import Program, at, line_of
from scripted import D2H, MS, US, write

MODEL = [("embed", 10, 100 * US), ("gemm", 11, 600 * US), ("norm", 12, 300 * US)]


def training(kernels=MODEL, steps=21, speed=lambda step: 1, more=lambda program: None, **device):
    program = Program()
    program.device = device
    for step in range(steps):
        factor = speed(step)
        for name, line, duration in kernels:
            program.launch(name, line, round(duration * factor))
        more(program)
        program.wait(20)
    return program


@pytest.fixture
def run(kp):
    def written(program, **end):
        kp.recordings += 1
        return write(kp, program.end(**end), name=f"{kp.recordings}.kpath").path.name

    return written


def diff(kp, *arguments, status=0):
    return json.loads(kp.run("diff", *arguments, "--format", "json", status=status).stdout)


def verdicts(rows):
    return {row["name"]: row["verdict"] for row in rows}


def warnings(report):
    return {warning["id"] for warning in report["warnings"]}


def test_equal_runs_are_the_same(kp, run):
    report = diff(kp, run(training()), run(training(steps=31)), "--fail-above", "0%")
    expected = dict(verdict="same", metric="step", change=0, interval=[0, 0], comparable=True)
    assert report | expected == report
    assert (report["gate"], report["noise"], report["per"]) == ("passed", "within-runs", "step")
    gemm = next(row for row in report["rows"] if row["name"] == "gemm")
    assert [gemm[key] for key in ("base_ns", "new_ns", "base_count")] == [600 * US, 600 * US, 1]


def test_a_slower_kernel_is_named_and_fails_the_gate(kp, run):
    base, new = run(training()), run(training(MODEL[:2] + [("norm", 12, 400 * US)]))
    report = diff(kp, base, new, "--fail-above", "5%", status=1)
    assert (report["base_ns"], report["new_ns"]) == (1011 * US, 1111 * US)
    assert report["change"] == pytest.approx(100 / 1011, rel=1e-4)
    assert verdicts(report["rows"]) == {"norm": "slower", "gemm": "same", "embed": "same"}
    assert line_of(report["by_line"][0]["stack"]) == 12
    assert diff(kp, base, new, "--fail-above", "10%")["verdict"] == "slower"
    assert diff(kp, new, base, "--fail-above", "5%")["verdict"] == "faster"
    text = kp.run("diff", base, new).stdout
    assert text.startswith("slower: a step went from 1.01 ms to 1.11 ms, +9.9%")
    assert "only the noise within each run" in " ".join(text.split())
    assert "gemm" not in text and "train.py:12" in text


def test_a_large_change_is_written_out(kp, run):
    text = kp.run("diff", run(training()), run(training([("gemm", 11, 18 * MS)]))).stdout
    assert "+2900%" in text


def test_the_rows_add_up_to_the_step(kp, run):
    def log(program):
        program.copy(D2H, 14, 50 * US, to_memory=scripted.PAGEABLE)
        program.sleep(2 * MS)

    report = diff(kp, run(training()), run(training(more=log)))
    rows = report["rows"] + report["copies"] + report["idle"]
    for key in ("base_ns", "new_ns"):
        assert sum(row[key] for row in rows) == report[key]
    assert verdicts(report["copies"]) == {"copy d2h": "added"}
    assert (report["idle"][0]["name"], report["idle"][0]["verdict"]) == ("host", "added")


def test_moved_lines_and_renamed_kernels_pair_up(kp, run):
    def checkout(folder, kernels):
        placed = [(name, at(line, file=f"{folder}/train.py"), time) for name, line, time in kernels]
        return run(training(placed))

    moved = [("embed", 11, 100 * US), ("gemm_v2", 12, 900 * US), ("norm", 13, 300 * US)]
    report = diff(kp, checkout("/main", MODEL), checkout("/head", moved))
    assert verdicts(report["rows"]) == {"gemm_v2": "slower", "embed": "same", "norm": "same"}
    assert report["rows"][0]["base_name"] == "gemm"
    lines = {line_of(row["base_stack"]): line_of(row["stack"]) for row in report["by_line"]}
    assert lines == {10: 11, 11: 12, 12: 13}


def test_a_kernel_that_became_several_is_one_line(kp, run):
    parts = [(f"part_{number}", 12, 100 * US) for number in range(5)]
    report = diff(kp, run(training()), run(training(MODEL[:2] + parts)))
    found = verdicts(report["rows"])
    assert (found["norm"], found["part_0"]) == ("removed", "added")
    top = report["by_line"][0]
    assert (line_of(top["stack"]), top["base_count"], top["new_count"]) == (12, 1, 5)


def test_metrics_and_filters(kp, run):
    base, new = run(training()), run(training(steps=42))
    gpu = diff(kp, base, new, "--metric", "gpu")
    assert (gpu["per"], gpu["base_ns"], gpu["change"]) == ("run", 21 * MS, 1)
    assert (gpu["rows"][0]["base_count"], gpu["rows"][0]["new_count"]) == (21, 42)
    wall = diff(kp, base, new, "--metric", "wall", "--fail-above", "5%", status=1)
    assert wall["interval"] is None
    only = diff(kp, base, new, "--kernel", "norm")
    assert (only["metric"], verdicts(only["rows"])) == ("gpu", {"norm": "slower"})


def test_without_steps_the_metric_is_gpu_time(kp, run):
    base, new = run(training(steps=1)), run(training(steps=1, speed=lambda step: 1.5))
    report = diff(kp, base, new, "--fail-above", "5%", status=1)
    assert (report["metric"], report["change"], report["interval"]) == ("gpu", 0.5, None)
    report = diff(kp, base, new, "--metric", "step", "--fail-above", "5%", status=3)
    assert (report["verdict"], warnings(report)) == (None, {"no-steps"})


def test_sets_of_runs_get_welchs_interval(kp, run):
    sides = [[0.9, 1.0, 1.1], [1.08, 1.2, 1.32]]
    base, new = ([run(training(speed=lambda _: f)) for f in side] for side in sides)
    arguments = ["--metric", "gpu", "--base", *base, "--fail-above", "5%", "--new", *new]
    report = diff(kp, *arguments)
    margin = math.exp(2.776 * math.sqrt(2 * statistics.variance(sides[0]) / 3))
    assert report["interval"] == pytest.approx([1.2 / margin - 1, 1.2 * margin - 1], rel=1e-3)
    assert (report["verdict"], report["noise"]) == ("same", "between-runs")
    assert warnings(report) == {"inconclusive"}
    # Each of these runs is perfectly steady, so one pair alone looks certain.
    assert diff(kp, base[1], new[1])["verdict"] == "slower"


def test_intervals_allow_for_steps_that_drift_together(kp, run):
    """Taken as independent, these steps would give intervals that miss in six cases of ten."""
    chance = random.Random(1)

    def drifting():
        levels = [0]
        for _ in range(300):
            levels.append(0.85 * levels[-1] + chance.gauss(0, 0.03))
        return run(training(MODEL[:1], steps=300, speed=lambda step: 1 + levels[step]))

    runs = [drifting() for _ in range(40)]
    intervals = [diff(kp, base, new)["interval"] for base, new in zip(runs[::2], runs[1::2])]
    assert sum(low <= 0 <= high for low, high in intervals) >= 17
    assert max(high - low for low, high in intervals) < 0.2


def with_property(key, value):
    program = training()
    program.process.property(key, value)
    return program


def rated(clock):
    program = Program()
    program.process.limits["clock"] = clock
    for _ in range(21):
        program.launch("gemm", 11, MS)
    return program


@pytest.mark.parametrize(
    "make, end, warning",
    [
        (Program, {}, "empty"),
        (training, dict(state=scripted.CUT), "incomplete"),
        (lambda: training(name="Another GPU"), {}, "other-gpu"),
        (lambda: with_property("no_results", "1"), {}, "other-mode"),
        (lambda: with_property("api", "args"), {}, "other-mode"),
        (lambda: with_property("pc_period", "18"), {}, "other-mode"),
        (lambda: with_property("light", "1"), {}, "empty"),
    ],
)
def test_the_gate_refuses_runs_that_are_not_comparable(kp, run, make, end, warning):
    good, bad = run(training()), run(make(), **end)
    for pair in ((good, bad), (bad, good), ("--base", good, bad, "--new", good)):
        report = diff(kp, *pair, "--fail-above", "500%", status=3)
        assert not report["comparable"] and warning in warnings(report)
    result = kp.run("diff", good, bad)
    assert result.stdout.startswith("not comparable") and f"[{warning}]" in result.stderr
    assert "[other-steps]" not in result.stderr
    kp.run("diff", good, bad, "--fail-above", "5%", "--allow-mismatch")


def test_ratings_differ_only_if_both_runs_tell_them(kp, run):
    fast, slow, untold = (run(rated(clock)) for clock in (1_980_000_000, 1_410_000_000, None))
    assert warnings(diff(kp, fast, slow, "--fail-above", "5%", status=3)) == {"other-clocks"}
    report = diff(kp, fast, untold, "--fail-above", "5%")
    assert report["comparable"] and not warnings(report)


def test_another_driver_is_named_and_still_judged(kp, run):
    old, new = (run(with_property("driver", release)) for release in ("570.86", "580.95"))
    report = diff(kp, old, new, "--fail-above", "5%")
    assert report["comparable"] and warnings(report) == {"other-driver"}
    assert "570.86" in report["warnings"][0]["message"]
    assert warnings(diff(kp, old, run(training()))) == set()


def test_equal_stretches_of_time_can_be_compared_only_by_their_steps(kp, run):
    def excerpt(factor):
        program = training(steps=40 // factor, speed=lambda step: factor)
        program.process.property("capture", "all")
        program.process.property("schedule", "--duration=40ms")
        program.process.event("window", 0, program.now)
        return run(program)

    base, slower = excerpt(1), excerpt(2)
    assert diff(kp, base, slower, "--fail-above", "5%", status=1)["metric"] == "step"
    report = diff(kp, base, slower, "--fail-above", "5%", "--metric", "gpu", status=3)
    assert (report["change"], warnings(report)) == (0, {"excerpt"})


def test_a_recording_with_torch_is_of_another_mode(kp, double):
    plain, again, other = (double.play("paths", flags=f).path for f in ([], [], ["--torch"]))
    assert "other-mode" not in warnings(diff(kp, plain, again))
    assert "other-mode" in warnings(diff(kp, plain, other))


def test_a_mismatch_that_is_allowed_can_still_fail(kp, run):
    new = run(training(speed=lambda step: 2, name="Another GPU"))
    kp.run("diff", run(training()), new, "--fail-above=5%", "--allow-mismatch", status=1)


def test_runs_that_were_cut_into_other_steps_are_compared_by_gpu_time(kp, run):
    base = run(training(MODEL * 2, steps=20))
    distinct = MODEL + [(name, line + 100, time) for name, line, time in MODEL]
    report = diff(kp, base, run(training(distinct, steps=20)), "--fail-above", "5%")
    assert (report["metric"], report["change"], warnings(report)) == ("gpu", 0, {"other-steps"})


def test_markdown_keeps_names_as_text(kp, run):
    name = "a|`b`\n<img>@all\x1b"
    new = run(training(MODEL + [(name, 13, MS)], name="<b>GPU"))
    text = kp.run("diff", run(training()), new, "--format", "markdown", "--full").stdout
    assert text.startswith("**not comparable: a step")
    assert "| ` a\\x7c\\x60b\\x60\\n<img>@all\\x1b ` |" in text
    assert "&#60;b&#62;GPU" in text
    assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {7}


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("1.kpath", "give two traces"),
        ("1.kpath 1.kpath 1.kpath", "give two traces"),
        ("--base 1.kpath", "give two traces"),
        ("1.kpath --new 1.kpath", "comes before --base"),
        ("--base 1.kpath ./1.kpath --new 1.kpath", "given twice"),
        ("1.kpath missing.kpath", "missing.kpath"),
        ("1.kpath 1.kpath --fail-above 0.05", "such as 5%"),
        ("1.kpath 1.kpath --fail-above=-5%", "such as 5%"),
        ("1.kpath 1.kpath --fail-above nan%", "such as 5%"),
    ],
)
def test_bad_usage_is_told_apart_from_a_regression(kp, run, arguments, message):
    run(training(steps=1))
    assert message in kp.run("diff", *arguments.split(), status=2).stderr


def test_real_traces(kp):
    fixtures = ROOT / "tests" / "fixtures"
    eager, compiled = (fixtures / f"gpt2-{name}.kpath" for name in ("eager", "compiled"))
    shutil.copytree(eager, kp.folder / "copy.kpath")
    report = diff(kp, eager, "copy.kpath", "--fail-above", "1%")
    assert {row["verdict"] for row in report["rows"] + report["by_line"]} == {"same"}
    assert max(map(len, kp.run("diff", eager, compiled).stdout.splitlines())) <= 100
    whole = diff(kp, fixtures / "heat-cuda.kpath", fixtures / "heat-cuda-whole.kpath")
    assert "other-mode" in warnings(whole)


@pytest.mark.parametrize("spread, is_said", [(0.2, True), (0.001, False)])
def test_same_says_how_much_the_noise_could_hide(kp, run, spread, is_said):
    runs = [run(training(speed=lambda step: 1 + n * spread)) for n in (-1, 0, 1)]
    text = kp.run("diff", "--base", *runs, "--new", *runs).stdout
    assert text.startswith("same") and ("noise could hide" in text) == is_said
