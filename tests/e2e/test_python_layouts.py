"""The agent's table of CPython's offsets, against each version's own headers."""

import shutil
from pathlib import Path

import pytest

import pythons
from harness import ROOT


@pytest.mark.parametrize("version", pythons.SUPPORTED)
def test_offsets_equal_the_headers(kp, version):
    python = pythons.find(
        f"Python {version} with its headers",
        lambda python: python.version == version and Path(python.headers, "Python.h").exists(),
    )
    if not shutil.which("cc"):
        pytest.skip("no C compiler")
    sources = [ROOT / "tests/programs/stacks/layout.c", ROOT / "src/agent/stack/python_layout.c"]
    kp.execute("cc", "-o", "layout", f"-I{ROOT / 'src'}", f"-I{python.headers}", *sources)
    assert kp.execute("./layout").stdout == ""
