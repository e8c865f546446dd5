"""Runs tests/programs/regions, which does what its words say, on each GPU API."""

import fcntl
import tempfile
from pathlib import Path

import pytest

from cuda_harness import Cuda
from harness import ROOT, line_of
from level_zero import LevelZero

CUDA_SOURCE = ROOT / "tests/programs/regions/cuda.c"
ON_CUDA = ["double", pytest.param("gpu", marks=pytest.mark.gpu)]


class Player:
    def __init__(self, kp, device):
        self.kp = kp
        self.is_double = device == "double"
        api = device if device in ("opencl", "level_zero") else "cuda"
        if api == "cuda":
            Cuda(kp, self.is_double)
        elif api == "level_zero":
            LevelZero(kp, is_new=False)
        self.program = kp.built(f"bin/regions_{api}")

    def play(self, script, *flags):
        if "nvtx" in script:
            self.kp.built("bin/nvtx_ranges", "the NVTX headers are missing")
        trace = self.kp.record(self.program, *script.split(), flags=flags)
        assert trace.stdout == "done\n"
        trace.assert_complete()
        return trace


@pytest.fixture(params=["opencl", *ON_CUDA])
def player(request, kp):
    return Player(kp, request.param)


@pytest.fixture(params=["opencl", "level_zero", *ON_CUDA])
def any_player(request, kp):
    return Player(kp, request.param)


@pytest.fixture
def double_player(kp):
    return Player(kp, "double")


@pytest.fixture(params=ON_CUDA)
def cuda_player(request, kp):
    """A GPU serves one sampler at a time, so tests that run in parallel take turns."""
    with open(Path(tempfile.gettempdir()) / "kernpath-sampler.lock", "a") as lock:
        if request.param == "gpu":
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield Player(kp, request.param)


def by_region(trace, *flags):
    return {"/".join(row["path"]): row for row in trace.rows("regions", *flags)}


def is_at(row, marker):
    line = line_of(CUDA_SOURCE, f"line: {marker}")
    return any(f["line"] == line and f["file"].endswith("regions/cuda.c") for f in row["stack"])
