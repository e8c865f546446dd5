"""Each way into an OpenCL program, and each runtime, gives the same trace and stays unseen."""

from pathlib import Path

import pytest

from dpcpp import toolchain
from environments import conda_forge, installed
from events import events
from harness import line_of
from test_opencl import (
    PROGRAMS,
    TRANSFERS,
    assert_timed_like_the_program,
    counts,
    lives,
    transfers,
)

# NVIDIA's loader needs the last slash.
VENDORS = "OCL_ICD_VENDORS=/etc/OpenCL/vendors/"


def nvidia_loader():
    """The CUDA toolkit's, which ignores layers."""
    loader = Path("/usr/local/cuda/lib64/libOpenCL.so.1")
    if not loader.exists():
        loader = installed(conda_forge.NVIDIA_OPENCL) / "targets/x86_64-linux/lib/libOpenCL.so.1"
    return f"LD_PRELOAD={loader}"


def probe(kp):
    return kp.built("lib/libopencl_driver_probe.so")


def intel_runtime(preload=""):
    prefix = toolchain(2025).root
    # It needs a newer libstdc++ than the system's, which a sanitizer would load first.
    return [
        f"OCL_ICD_VENDORS={prefix}/etc/OpenCL/vendors",
        f"LD_PRELOAD={prefix}/lib/libstdc++.so.6 {preload}",
    ]


# Arguments of env(1).
ROUTES = {
    "layer": lambda kp: ["-u", "OCL_ICD_FILENAMES"],
    "driver": lambda kp: ["-u", "OPENCL_LAYERS", f"LD_PRELOAD={probe(kp)}"],
    "both": lambda kp: [f"LD_PRELOAD={probe(kp)}"],
    "nvidia-loader": lambda kp: [nvidia_loader(), VENDORS],
    "intel-layer": lambda kp: intel_runtime(),
    "intel-driver": lambda kp: ["-u", "OPENCL_LAYERS", *intel_runtime(probe(kp))],
}


def record(kp, route, program, *arguments):
    return kp.record("env", *route, kp.built(f"bin/opencl_{program}"), *arguments)


def assert_each_call_is_seen_once(kp, route):
    trace = record(kp, route, "launch", 300)
    assert trace.stdout == "300\n"
    trace.assert_complete()
    assert counts(trace, "api")["clEnqueueNDRangeKernel"] == 300
    (row,) = trace.rows("tree", "--kernel", "increment")
    assert row["count"] == 300
    assert row["stack"][-1]["line"] == line_of(PROGRAMS / "launch.c", "the launch")


def assert_unseen(kp, route):
    untraced = kp.execute("env", *route, kp.built("bin/opencl_observer"))
    trace = record(kp, route, "observer")
    assert trace.stdout == untraced.stdout
    assert counts(trace, "kernels") == {"increment": 7}


@pytest.mark.parametrize("route", ROUTES)
def test_each_call_is_seen_once(kp, route):
    assert_each_call_is_seen_once(kp, ROUTES[route](kp))


@pytest.mark.parametrize("route", ROUTES)
def test_the_program_sees_the_same_platforms_queues_events_and_errors(kp, route):
    assert_unseen(kp, ROUTES[route](kp))


@pytest.mark.parametrize("names", ["none.so:libpocl.so.2:{}", "{}:none.so:libpocl.so.2"])
def test_a_driver_that_is_not_first_in_the_loaders_list(kp, names):
    listed = f"OCL_ICD_FILENAMES={names.format(kp.agent)}"
    assert_each_call_is_seen_once(kp, [nvidia_loader(), f"OCL_ICD_VENDORS={kp.folder}/", listed])


def test_failed_calls_are_counted(kp):
    api = record(kp, [], "observer").by("name", "api")
    launches = api["clEnqueueNDRangeKernel"]
    assert (launches["count"], launches["errors"]) == (9, 2)


def test_intels_clock(kp):
    assert_timed_like_the_program(record(kp, intel_runtime(), "kernels", "timed"))


@pytest.mark.parametrize("route", ["intel-layer", "intel-driver"])
def test_intels_unified_shared_memory(kp, route):
    trace = record(kp, ROUTES[route](kp), "memory", "usm")
    assert transfers(trace) == [
        ("clEnqueueMemcpyINTEL", "h2h", 10),
        ("clEnqueueMemcpyINTEL", "h2d", 20),
        ("clEnqueueMemcpyINTEL", "d2d", 30),
        ("clEnqueueMemcpyINTEL", "d2h", 40),
        ("clEnqueueMemFillINTEL", "set", 80),
    ]
    assert lives(trace) == [
        ("allocation", 1000, "pinned"),
        ("allocation", 2000, "device"),
        ("allocation", 3000, "managed"),
        ("free", 2000, "device"),
        ("free", 1000, "pinned"),
    ]


@pytest.mark.gpu
def test_nvidias_driver_behind_the_toolkits_loader(kp):
    vendors = kp.folder / "vendors"
    vendors.mkdir()
    (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    route = [nvidia_loader(), f"OCL_ICD_VENDORS={vendors}/"]
    kp.env.pop("OCL_ICD_FILENAMES", None)  # The machine's own may put another driver first.
    assert_each_call_is_seen_once(kp, route)
    timed = record(kp, route, "kernels", "timed")
    assert "NVIDIA" in events(timed, "work")[0].device.name
    assert_timed_like_the_program(timed)
    assert transfers(record(kp, route, "memory", "buffers"))[:7] == TRANSFERS["buffers"][:7]
    assert counts(record(kp, route, "endings", "polled"), "kernels") == {"increment": 10}
    assert_unseen(kp, route)
