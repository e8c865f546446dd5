"""Runs the programs of tests/programs/processes on PoCL, on the CUDA double or on a GPU."""

import subprocess

import pytest

from cuda_harness import NO_CUDA, Cuda
from harness import ROOT

SCRIPTS = ROOT / "tests" / "programs" / "processes"


class Device:
    def __init__(self, kp, name):
        self.kp = kp
        self.name = name
        if name == "pocl":
            self.plug_in = kp.built("lib/libwork_opencl.so", "OpenCL's headers are missing")
        else:
            Cuda(kp, is_double=name == "double")
            self.plug_in = kp.built("lib/libwork_cuda.so", NO_CUDA)

    def command(self, way, number=10):
        return [self.kp.built("bin/behave"), self.plug_in, way, str(number)]

    def record(self, way, number=10, under=(), **options):
        """The program must run to its end."""
        trace = self.kp.record(*under, *self.command(way, number), **options)
        assert trace.stdout.endswith("done\n")
        return trace


@pytest.fixture(params=["pocl", "double", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, kp):
    return Device(kp, request.param)


@pytest.fixture
def pocl(kp):
    return Device(kp, "pocl")


def unshare(*flags):
    """The start of a command that runs in new namespaces."""
    command = ["unshare", "--map-root-user", "--fork", "--kill-child", *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip(f"this machine does not allow {' '.join(command)}")
    return command


def timed_kernels(trace, key=None):
    """Of each process in a trace with no warning: sorted, or by a column of the summary."""
    summary = trace.report("summary")
    assert summary["complete"] and not summary["warnings"], summary["warnings"]
    if key:
        assert len({row[key] for row in summary["rows"]}) == len(summary["rows"])
        return {row[key]: row["kernels"] for row in summary["rows"]}
    return sorted(row["kernels"] for row in summary["rows"])
