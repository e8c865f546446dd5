from pathlib import Path

import pytest

from harness import Kernpath

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser):
    parser.addoption("--prefix", default=str(ROOT / "build"), help="the kernpath tree under test")
    parser.addoption("--build", default=str(ROOT / "build"), help="the tree with test programs")


@pytest.fixture
def kp(request, tmp_path):
    prefix, build = (Path(request.config.getoption(o)).resolve() for o in ("prefix", "build"))
    return Kernpath(prefix, build, tmp_path)
