"""The Python interpreters on this machine, one for each version."""

import functools
import glob
import json
import os
import subprocess
import sys
from dataclasses import dataclass

import pytest

SUPPORTED = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]
DESCRIBE = """
import ctypes, importlib.util, json, os, sys, sysconfig
get, torch = sysconfig.get_config_var, importlib.util.find_spec("torch")
print(json.dumps([
    "%d.%d" % sys.version_info[:2] + ("t" if get("Py_GIL_DISABLED") else ""),
    sysconfig.get_paths()["include"],
    os.path.join(get("LIBDIR"), get("INSTSONAME")),
    torch and os.path.dirname(torch.origin),
]))
"""


@dataclass
class Python:
    executable: str
    version: str
    headers: str
    library: str
    torch: str | None


@functools.cache
def installed():
    """TEST_PYTHONS holds more patterns for executables, with colons between them."""
    patterns = [sys.executable, "/usr/bin/python3", "~/.pyenv/versions/3*/bin/python3"]
    patterns += os.environ.get("TEST_PYTHONS", "").split(":")
    found = []
    for path in (p for pattern in patterns for p in sorted(glob.glob(os.path.expanduser(pattern)))):
        result = subprocess.run([path, "-c", DESCRIBE], capture_output=True, text=True)
        if result.returncode == 0:
            found.append(Python(path, *json.loads(result.stdout)))
    return found


def find(what, test):
    for python in installed():
        if test(python):
            return python
    pytest.skip(f"no {what} was found; name one in TEST_PYTHONS")


def of_version(version):
    return find(f"Python {version}", lambda python: python.version == version)
