"""What `export` and `view` do alike: several traces, recordings that still run, and privacy."""

import os
import pty
import shutil
import stat
import subprocess

import pytest

from export_readers import export, read_folded
from harness import TIMEOUT_S
from page_data import File, served
from scripted import Process, write
from sql import FIXTURES, Database
from steered import wait_until


def one_kernel(**identity):
    process = Process(**identity)
    process.kernel("gemm", 0, 700)
    return process


def test_the_page_joins_another_runs_counters_as_report_does(kp):
    timed, counted = kp.open(FIXTURES / "roofline-timed.kpath"), FIXTURES / "roofline.kpath"
    file = File(timed, counted)
    joined, alone = timed.rows("roofline", counted), kp.open(counted).rows("roofline")
    times = [[row["total_ns"] for row in rows] for rows in (joined, alone)]
    assert [row["total_ns"] for row in file["report/roofline"]["rows"]] == times[0] != times[1]
    with served(timed, counted) as server:
        assert all(server[name] == file[name] for name in file.blocks)
    assert file.spans("work") and len(file["manifest"]["processes"]) == 1


def test_samples_of_another_run_are_joined_or_refused(kp):
    sampled = one_kernel(pid=200, run="another")
    sampled.samples("gemm", "wait", 9)
    trace, other = write(kp, one_kernel()), write(kp, sampled, name="sampled.kpath").path
    assert sum(read_folded(export(trace, "folded", other, "--value=samples")).values()) == 9
    assert [row["samples"] for row in File(trace, other)["report/lines"]["rows"]] == [9]
    for name in ("perfetto", "chrome", "sqlite", "parquet", "timemory"):
        result = kp.run("export", "--format", name, "-o", "out", trace.path, other, status=2)
        assert "sampled.kpath holds another run" in result.stderr
        assert not (kp.folder / "out").exists()


def test_parts_of_one_run_are_merged(kp):
    first, second = (write(kp, one_kernel(pid=1 + n, rank=n), name=f"{n}.kpath") for n in (0, 1))
    assert Database.of(first, second.path)("SELECT rank FROM kernels") == [(0,), (1,)]
    file = File(first, second.path)
    assert len(file.spans("work", 1)) == 1 and file.spans("gaps", 1)
