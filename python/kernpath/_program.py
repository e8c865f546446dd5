"""Finds and runs the `kernpath` program, which does all the analysis."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path


class Error(Exception):
    """kernpath refused a request or could not run. The text names the cause and the fix."""


def find() -> str:
    """The program that was installed with this package, which need not be on the PATH."""
    site, folders = Path(__file__).resolve().parents[1], os.get_exec_path()
    if site.match("lib*/python3*/*-packages"):
        folders.insert(0, str(site.parents[2] / "bin"))
    program = shutil.which("kernpath", path=os.pathsep.join(folders))
    if not program:
        raise Error("the kernpath program is not installed with this package; put it on the PATH")
    return program


def run(arguments: list[str]) -> bytes:
    """Returns the program's output."""
    program = find()
    result = subprocess.run([program, *arguments], stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        lines = result.stderr.decode(errors="replace").splitlines()
        message = "\n".join(line.removeprefix("kernpath: ") for line in lines)
        raise Error(message or f"{program} ended with status {result.returncode}")
    return result.stdout
