"""Counters and occupancy on a real GPU: against known counts, Nsight Compute and the runtime."""

import csv
import importlib.util
import shutil
import sys

import pytest

import known_counts
from known_counts import KERNELS, MLP, READ, SCALES, WRITTEN

pytestmark = pytest.mark.gpu


@pytest.fixture
def example(kp):
    return kp.built("../examples/roofline-cuda", "nvcc is missing")


def measure_with_ncu(kp, example, metrics):
    """The values of each launch, in their order."""
    as_we_run = ["--clock-control", "none", "--cache-control", "none"]
    output = ["--csv", "--page", "raw", "--print-units", "base"]
    result = kp.execute("ncu", *as_we_run, *output, "--metrics", ",".join(metrics), example)
    _units, *rows = csv.DictReader(x for x in result.stdout.splitlines() if x.startswith('"'))
    return [{name: float(row[name].replace(",", "")) for name in metrics} for row in rows]


def test_known_counts_are_measured_on_each_path_and_agree_with_ncu(kp, example):
    trace = kp.record(example, flags=["-e", "roofline", "-e", "inst_executed"])
    trace.assert_complete()
    assert "passes on" in trace.stderr
    known_counts.check_example(trace)
    for line in trace.stdout.splitlines():
        caller, kernel, count, *_ = line.split()
        assert int(count) == SCALES[caller] * KERNELS[kernel][1]

    if not shutil.which("ncu"):
        pytest.skip("the counts are right, but there is no ncu to compare with")
    ours = known_counts.by_caller(trace)
    launches = [(caller, kernel) for caller in SCALES for kernel in KERNELS]
    theirs = measure_with_ncu(kp, example, list(ours[launches[0]]))
    assert len(theirs) == len(launches)
    for launch, expected in zip(launches, theirs):
        for name, value in expected.items():
            if "peak" in name or name == "gpu__time_duration.sum":
                assert ours[launch][name] == pytest.approx(value, rel=0.2), (launch, name)
            elif name not in (READ, WRITTEN):
                assert ours[launch][name] == value, (launch, name)
            elif launch[1] == "axpy":
                assert ours[launch][name] == pytest.approx(value, rel=0.05), (launch, name)


def test_every_other_preset_gives_all_its_values(kp, example):
    flags = ["-e", "memory,occupancy,instructions,tensor"]
    listed = kp.run("list", "counters", "--format", "csv", *flags).stdout.splitlines()
    trace = kp.record(example, flags=[*flags, "--kernel", "axpy", "--launch-count", "1"])
    (row,) = trace.rows("counters", "--kernel", "axpy")
    assert (row["count"], row["measured"]) == (2, 1)
    values = row["counters"]
    assert list(values) == [counter["name"] for counter in csv.DictReader(listed)]
    assert values["smsp__sass_data_bytes_mem_global_op_ld.sum"] == 8 * known_counts.LONG
    assert values["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == 8 * known_counts.LONG / 32
    assert values["smsp__thread_inst_executed.sum"] == 32 * values["smsp__inst_executed.sum"]


def test_a_bad_counter_is_refused_before_the_program_starts(kp):
    result = kp.run("record", "-e", "dram__byte_read.sum", "touch", "ran", status=125)
    assert "unknown counter 'dram__byte_read.sum'" in result.stderr
    assert list(kp.folder.iterdir()) == []
    assert kp.run("record", "-L").stdout.splitlines()[-1].startswith("Total CUDA events: ")


def test_a_training_step_has_a_roofline_by_line_and_the_same_loss(kp):
    if importlib.util.find_spec("torch") is None:
        pytest.skip("torch is not installed")
    trace = kp.record(sys.executable, MLP, flags=["-e", "roofline", "--capture=api"])
    trace.assert_complete()
    assert trace.stdout == kp.execute(sys.executable, MLP).stdout
    assert len({line.split()[-1] for line in trace.stdout.splitlines()}) == 3
    known_counts.check_training_step(trace)


@pytest.mark.parametrize("flags", [[], ["-e", "sm__ctas_launched"]], ids=["timed", "counted"])
def test_occupancy_is_the_runtimes(kp, flags):
    trace = kp.record(kp.built("bin/cuda_shapes"), flags=flags)
    rows = {row["name"].removeprefix("void ").split()[0]: row for row in trace.rows("kernels")}
    expected = {name: int(blocks) for name, blocks in map(str.split, trace.stdout.splitlines())}
    assert {name: row["blocks_per_unit"] for name, row in rows.items()} == expected
    limits = {row["occupancy_limit"] for row in rows.values()}
    assert limits >= {"none", "blocks", "registers", "shared"}
