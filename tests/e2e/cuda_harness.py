"""Runs the CUDA test programs on the double, or on a GPU."""

import fcntl
import json
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, line_of

SOURCES = ROOT / "tests" / "programs" / "cuda"
NO_CUDA = "the CUDA headers are missing"
MS = 1_000_000


class Cuda:
    def __init__(self, kp, is_double):
        self.kp = kp
        self.is_double = is_double
        self.scenes = kp.built("bin/cuda_scenes", NO_CUDA)
        if is_double:
            self.libraries = kp.built("cuda-double/lib64", NO_CUDA)
            for variable in ("VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_PATH"):
                kp.env.pop(variable, None)
            kp.env["CUDA_HOME"] = str(self.libraries.parent)
            kp.env["LD_LIBRARY_PATH"] = str(self.libraries)

    def play(self, *scene, **options):
        """Records a scene, which must run to its end whatever became of the recording."""
        trace = self.kp.record(self.scenes, *scene, **options)
        assert trace.stdout.endswith("done\n")
        return trace

    def play_whole(self, *scene, **options):
        trace = self.play(*scene, **options)
        trace.assert_complete()
        return trace

    def assert_lasted(self, measured_ns, spun_ns):
        """The double's times are exact. A GPU adds a launch's start, and may be shared."""
        if self.is_double:
            assert measured_ns == spun_ns
        else:
            assert 0.99 * spun_ns <= measured_ns <= 1.2 * spun_ns + MS


@pytest.fixture(params=["double", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request, kp):
    return Cuda(kp, request.param == "double")


@pytest.fixture(params=["double", pytest.param("gpu", marks=pytest.mark.gpu)])
def alone(request, kp):
    """The same for tests that need a GPU's counters, which serve one at a time."""
    with open(Path(tempfile.gettempdir()) / "kernpath-sampler.lock", "a") as lock:
        if request.param == "gpu":
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield Cuda(kp, request.param == "double")


@pytest.fixture
def double(kp):
    return Cuda(kp, True)


def counts(trace, view="kernels"):
    return {row["name"]: row["count"] for row in trace.rows(view)}


def summary(trace):
    (row,) = trace.rows("summary")
    return row


def events(trace, *kinds):
    """Events that no view shows, as tests/programs/cuda/print_events.c lists them."""
    folder = trace.path / summary(trace)["process"]
    lines = trace.kp.execute(trace.kp.built("bin/cuda_print_events"), folder).stdout.splitlines()
    return [tuple(event) for event in map(json.loads, lines) if event[0] in kinds]


def passes(frames, source, marker):
    """Whether a frame is at the line of a test program that is marked `line: MARKER`."""
    line = line_of(SOURCES / source, f"line: {marker}")
    return any(f["line"] == line and f["file"].endswith(f"/{source}") for f in frames)


def row_at(trace, source, marker):
    (row,) = (r for r in trace.rows("tree", "--full") if passes(r["stack"], source, marker))
    return row
