"""conda-forge's programs (tools/conda_forge.py), for the tests that can do without them."""

import sys

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "tools"))
import conda_forge  # noqa: E402


def installed(environment):
    """The environment's root. Installs it if need be, and skips the test where it cannot."""
    try:
        return environment.install()
    except conda_forge.Unavailable as reason:
        pytest.skip(str(reason))
