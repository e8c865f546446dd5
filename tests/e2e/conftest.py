import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from behaviours import device, pocl  # noqa: F401 (fixtures)
from cuda_harness import alone, cuda, double  # noqa: F401 (fixtures)
from dpcpp import dpcpp  # noqa: F401 (fixture)
from harness import ROOT, Kernpath
from level_zero import new_ze, ze  # noqa: F401 (fixtures)
from region_scripts import any_player, cuda_player, double_player, player  # noqa: F401 (fixtures)
from steered import job  # noqa: F401 (a fixture)
from tracing import tracing  # noqa: F401 (a fixture)

FORKING_TESTS = re.compile(r"test_processes\.py|::.*(fork|worker|child)")

COUNT_GPUS = """
import ctypes
cuda, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
exit(cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count)) or not count.value)
"""


class SanitizerReports:
    """Sanitizers write to files, because the collector has no stderr and nobody sees it exit."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="kernpath-sanitizers-"))
        self.folder.chmod(0o777)
        # Traced programs load an instrumented agent late, crash on purpose, and leak in their
        # vendors' libraries. The kernpath program (%b is a program's name) gets every check.
        (self.folder / "kernpath.options").write_text(
            "detect_leaks=1 handle_segv=1 handle_sigbus=1 handle_abort=1"
        )
        os.environ["ASAN_OPTIONS"] = (
            f"log_path={self.folder}/report:verify_asan_link_order=0:detect_leaks=0"
            f":handle_segv=0:handle_sigbus=0:include_if_exists={self.folder}/%b.options"
        )
        # gcc's UBSan ignores log_path beside ASan, which does report the abort.
        os.environ["UBSAN_OPTIONS"] = (
            f"log_path={self.folder}/report:print_stacktrace=1:abort_on_error=1"
        )

    def fail_if_any(self):
        files = sorted(self.folder.glob("report.*"))
        text = "\n".join(file.read_text(errors="replace") for file in files)
        for file in files:
            file.unlink()
        if files:
            pytest.fail(f"a sanitizer reported:\n{text}", pytrace=False)


def pytest_addoption(parser):
    parser.addoption("--prefix", default=str(ROOT / "build"), help="the kernpath tree under test")
    parser.addoption("--build", default=str(ROOT / "build"), help="the tree with test programs")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a real NVIDIA GPU, and is skipped without one")
    config.addinivalue_line("markers", "packaging: tests no code that sanitizers could watch")


def pytest_collection_modifyitems(items):
    needy = [item for item in items if item.get_closest_marker("gpu")]
    if needy and subprocess.run([sys.executable, "-c", COUNT_GPUS], capture_output=True).returncode:
        for item in needy:
            item.add_marker(pytest.mark.skip(reason="no NVIDIA GPU with a working driver"))


@pytest.fixture(scope="session", autouse=True)
def sanitizer_reports():
    reports = SanitizerReports()
    yield reports
    reports.fail_if_any()
    shutil.rmtree(reports.folder)


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_reports):
    yield
    sanitizer_reports.fail_if_any()


@pytest.fixture
def kp(request, tmp_path):
    prefix, build = (Path(request.config.getoption(o)).resolve() for o in ("prefix", "build"))
    kp = Kernpath(prefix, build, tmp_path)
    # A child hangs in ASan's allocator if the host sampler's thread was in it during the fork.
    if FORKING_TESTS.search(request.node.nodeid) and kp.is_sanitized:
        kp.env["KERNPATH_HOST_SAMPLING"] = "0"
    return kp
