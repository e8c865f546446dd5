"""`doctor` and `list devices`, with libraries that work and with ones that do not."""

import csv
import io
import json
import subprocess

import pytest

from cuda_harness import Cuda


def devices(kp, **options):
    return json.loads(kp.run("list", "devices", "--format=json", **options).stdout)


def ready(text):
    return text.splitlines()[-1].removeprefix("Ready to record: ").split(", ")


def faulty(kp, name, fault):
    """The environment in which the library `name` misbehaves."""
    (kp.folder / name).symlink_to(kp.built("lib/libfaulty_vendor.so"))
    return {"LD_LIBRARY_PATH": kp.folder, "FAULT": fault}


@pytest.fixture
def opencl_devices():
    cl = pytest.importorskip("pyopencl")
    return [device for platform in cl.get_platforms() for device in platform.get_devices()]


def test_lists_what_opencl_says(kp, opencl_devices):
    rows = [row for row in devices(kp)["rows"] if row["source"] == "opencl"]
    assert rows
    assert [(row["name"], row["platform"], row["units"], row["uuid"]) for row in rows] == [
        (device.name, device.platform.name, device.max_compute_units, None)
        for device in opencl_devices
    ]
    table = csv.DictReader(io.StringIO(kp.run("list", "devices", "--format=csv").stdout))
    assert rows[0]["name"] in [row["name"] for row in table]
    assert rows[0]["name"] in kp.run("list", "devices", env={"COLUMNS": 300}).stdout


def test_doctor_finds_opencl_ready(kp, opencl_devices):
    text = kp.run("doctor").stdout
    assert str(kp.agent) in text and opencl_devices[0].name in text
    assert {"opencl", "nvtx"} <= set(ready(text))


def test_no_opencl_platform(kp, opencl_devices):
    text = kp.run("doctor", env={"OCL_ICD_VENDORS": kp.folder}).stdout
    assert "pocl-opencl-icd" in text and "opencl" not in ready(text)


def test_asking_records_nothing(kp):
    trace = kp.record(kp.executable, "doctor")
    assert "KERNPATH_OUTPUT is set" in trace.stdout
    assert trace.rows("summary") == []


def test_a_hook_that_another_tool_holds(kp):
    text = kp.run("doctor", env={"NVTX_INJECTION64_PATH": "/opt/\x1b[2Jother.so"}).stdout
    assert "other.so" in text and "\x1b" not in text
    assert "nvtx" not in ready(text)


@pytest.mark.parametrize(
    "library, source", [("libcuda.so.1", "cuda"), ("libOpenCL.so.1", "opencl")]
)
@pytest.mark.parametrize(
    "fault, says", [("crash", "crashed"), ("exit", "status 3")]
)
def test_a_faulty_driver_is_reported(kp, library, source, fault, says):
    env = faulty(kp, library, fault)
    text = kp.run("doctor", env=env).stdout
    assert says in text and "fix:" in text and "vendor noise" not in text
    assert source not in ready(text)
    listing = devices(kp, env=env)
    assert not listing["complete"]
    assert says in {w["id"]: w["message"] for w in listing["warnings"]}[source]


def test_a_driver_that_hangs_is_given_up(kp):
    env = faulty(kp, "libcuda.so.1", "hang") | {"KERNPATH_PROBE_TIMEOUT": "200ms"}
    assert "cuda: it did not answer in 0.2 s" in kp.run("list", "devices", env=env).stderr


def test_a_cupti_that_crashes_is_reported(kp):
    env = faulty(kp, "libcupti.so.12", "crash")
    text = kp.run("doctor", "--cupti", kp.folder / "libcupti.so.12", env=env).stdout
    assert "libcupti.so.12 does not work: it crashed" in text


def test_cuda_devices_of_the_double(kp):
    Cuda(kp, is_double=True)
    rows = devices(kp, env={"CUDA_DOUBLE_DEVICES": 2})["rows"]
    assert [(row["ordinal"], row["name"]) for row in rows if row["source"] == "cuda"] == [
        (0, "CUDA double 0"),
        (1, "CUDA double 1"),
    ]
    assert (rows[1]["units"], rows[1]["compute_capability"]) == (4, "9.0")
    assert rows[1]["uuid"] == "d1d1d1d1-d1d1-d1d1-d1d1-d1d1d1d1d1d1"


def test_doctor_passes_over_a_cupti_that_is_too_new(kp):
    libraries = Cuda(kp, is_double=True).libraries
    env = {"CUDA_DOUBLE_DRIVER": 12040}
    text = kp.run("doctor", env=env).stdout
    assert f"{libraries}/libcupti.so.13 is for CUDA 13, too new" in text
    assert text.count("libcupti.so.12 works") == text.count("first choice") == 1
    assert "cuda" in ready(text)

    text = kp.run("doctor", "--cupti", libraries / "libcupti.so.13", env=env).stdout
    assert "no CUPTI that was found works" in text and "cuda" not in ready(text)


@pytest.mark.gpu
def test_on_a_gpu(kp):
    query = ["nvidia-smi", "--query-gpu=name,compute_cap,uuid", "--format=csv,noheader"]
    known = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    row = devices(kp)["rows"][0]
    assert f"{row['name']}, {row['compute_capability']}, GPU-{row['uuid']}" in known
    assert "cuda" in ready(kp.run("doctor").stdout)
