"""What `export` and `view` do alike: several traces, recordings that still run, and privacy."""

import os
import pty
import stat
import subprocess

import pytest

from export_readers import export, read_folded
from harness import FIXTURES, TIMEOUT_S
from page_data import File, served
from scripted import Process, write
from sql import Database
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


@pytest.mark.parametrize(
    "outer, inner, mode",
    [(0o700, 0o700, 0o600), (0o750, 0o750, 0o640), (0o755, 0o700, 0o600), (0o777, 0o777, 0o644)],
)
def test_an_export_is_no_more_open_than_its_trace(kp, outer, inner, mode):
    trace = write(kp, one_kernel())
    trace.path.chmod(outer)
    (trace.path / "node-100").chmod(inner)
    for name in ("folded", "sqlite", "parquet"):
        command = [kp.executable, "export", "--format", name, "-o", kp.folder / name, trace.path]
        subprocess.run(command, env=kp.env, umask=0o022, check=True, timeout=TIMEOUT_S)
    for path in ("folded", "sqlite", "parquet/kernels/process-00000.parquet"):
        assert stat.S_IMODE((kp.folder / path).stat().st_mode) == mode
    assert (kp.folder / "parquet").stat().st_mode & 0o666 == mode


def test_a_file_behind_standard_output_is_appended_to(kp):
    trace, log = write(kp, one_kernel()), kp.folder / "log"
    log.write_text("before\n")
    with log.open("a") as output:
        command = [kp.executable, "export", "--format=folded", "-o", "/dev/stdout", trace.path]
        subprocess.run(command, env=kp.env, stdout=output, check=True, timeout=TIMEOUT_S)
    assert log.read_text() == "before\n" + export(trace, "folded").read_text()


@pytest.mark.parametrize("name", ["perfetto", "pprof"])
def test_binary_output_is_kept_from_a_terminal(kp, name):
    ours, theirs = pty.openpty()
    command = [kp.executable, "export", "--format", name, "-o-", write(kp, one_kernel()).path]
    result = subprocess.run(
        command, env=kp.env, stdout=theirs, stderr=subprocess.PIPE, timeout=TIMEOUT_S
    )
    os.close(ours)
    os.close(theirs)
    assert result.returncode == 2 and b"name a file with -o" in result.stderr


def launches(page):
    return sum(row["count"] for row in page["report/kernels"]["rows"]), len(page.spans("work"))


def test_a_running_recording_is_shown_as_far_as_it_has_come(double_player, job):
    job.record(double_player).do("launch=3 wait")
    wait_until(lambda: sum(row["count"] for row in job.trace.rows("kernels")) == 3)
    with served(job.trace) as server:
        for page in (server, File(job.trace)):
            assert [warning["id"] for warning in page["manifest"]["warnings"]] == ["running"]
            assert launches(page) == (3, 3) and page.spans("gaps")


def test_the_page_keeps_what_a_flight_recorder_deletes_meanwhile(kp, double_player, job):
    job.record(double_player, "--ring-size=128K").do("launch=3 wait")
    wait_until(lambda: sum(row["count"] for row in job.trace.rows("kernels")) == 3)
    temporary = kp.folder / "temporary"
    temporary.mkdir()
    assert Database.of(job.trace)("SELECT state FROM processes") == [("running",)]
    with served(job.trace, env={"TMPDIR": temporary}) as server:
        first = min(job.trace.path.glob("*/*.segment"))
        wait_until(lambda: job.do("launch=5000 wait") or not first.exists())
        assert launches(server) == (3, 3) and server["manifest"]["trace"] == "job.kpath"
        assert [warning["id"] for warning in server["report/summary"]["warnings"]] == ["running"]
    assert not list(temporary.iterdir())


def test_a_region_name_costs_the_page_under_a_kilobyte(kp):
    """So that 200,000 of them, as from a step's number in each, take under 200 MB."""
    if kp.is_sanitized:
        pytest.skip("resident sizes mean nothing under AddressSanitizer")

    def peak_kib(count):
        process = Process()
        for step in range(count):
            process.region([f"step {step}"], step * 1000, 900)
            process.kernel("gemm", step * 1000, 500, regions=[f"step {step}"])
        trace = write(kp, process, name=f"{count}.kpath")
        return kp.peak_kib("export", "--format=html", "-o", "page.html", trace.path)

    assert peak_kib(30_000) - peak_kib(10_000) < 20_000
