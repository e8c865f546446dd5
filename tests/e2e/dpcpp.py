"""Real SYCL: the `dpcpp` fixture runs a test once for each toolchain (tools/toolchains.py)."""

import sys

import pytest

from environments import installed
from harness import ROOT, line_of

sys.path.append(str(ROOT / "tools"))
import toolchains  # noqa: E402

PROGRAMS = ROOT / "tests/programs/sycl"
# Keeps a machine's GPUs out of the known answers.
ON_CPU = {"ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}


def toolchain(year):
    """Installs it if need be, and skips the test where that is impossible."""
    found = toolchains.Toolchain(year)
    installed(found.environment)
    return found


@pytest.fixture(params=toolchains.VERSIONS)
def dpcpp(request):
    return toolchain(request.param)


def work(toolchain, flags=("-O1", "-g", "-DNDEBUG")):
    """tests/programs/sycl/work.cpp. NDEBUG takes the source lines out of the runtime's streams."""
    return toolchain.compile(PROGRAMS / "work.cpp", flags)


def line(marker):
    """The line of work.cpp that has this comment."""
    return line_of(PROGRAMS / "work.cpp", f"// {marker}")
