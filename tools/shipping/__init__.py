"""Makes what is shipped around the binaries: pages, completions, licences and the packages."""

import os
import shlex
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Refusal(Exception):
    """Says why no packages were made."""


def run(
    *command: str | Path, folder: Path = ROOT, environment: dict[str, str] | None = None
) -> str:
    """Shows the output only of a command that fails."""
    result = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        raise Refusal(f"{shlex.join(map(str, command))} failed:\n{result.stdout}")
    return result.stdout
