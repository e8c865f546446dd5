"""Runs kernpath as a user does, in a folder of the test's own."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TIMEOUT_S = 180


class Kernpath:
    def __init__(self, prefix, build, folder):
        self.prefix = prefix
        self.build = build
        self.folder = folder
        self.executable = prefix / "bin" / "kernpath"
        self.agent = prefix / "lib" / "kernpath" / "libkernpath-agent.so"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("KERNPATH_")}
        self.recordings = 0

    def built(self, name, why="its compiler or headers are missing"):
        """A file under the build's tests/, such as "bin/launcher"; skips when it was not built."""
        path = self.build / "tests" / name
        if not path.exists():
            pytest.skip(f"{name} was not built: {why}")
        return path

    def execute(self, *command, env=None, status=0, **options):
        """Runs any command. `status=None` accepts every exit status."""
        result = subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env=self.env | {k: str(v) for k, v in (env or {}).items()},
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=TIMEOUT_S,
            **options,
        )
        assert status is None or result.returncode == status, (result.returncode, result.stderr)
        return result

    def run(self, *arguments, **options):
        return self.execute(self.executable, *arguments, **options)

    def record(self, *command, flags=(), **options):
        self.recordings += 1
        trace = self.folder / f"run-{self.recordings}.kpath"
        result = self.run("record", "-o", trace, *flags, "--", *command, **options)
        return Trace(self, trace, result.stdout, result.stderr)

    def open(self, path):
        return Trace(self, Path(path))


@dataclass
class Trace:
    kp: Kernpath
    path: Path
    stdout: str = ""
    stderr: str = ""

    def text(self, view, *flags):
        return self.kp.run("report", view, self.path, *flags).stdout

    def report(self, view, *flags):
        return json.loads(self.text(view, "--format", "json", *flags))

    def rows(self, view, *flags):
        return self.report(view, *flags)["rows"]

    def by(self, key, view, *flags):
        return {row[key]: row for row in self.rows(view, *flags)}

    def warnings(self):
        return {w["id"]: w["message"] for w in self.report("summary")["warnings"]}

    def assert_complete(self):
        summary = self.report("summary")
        assert summary["complete"], summary["warnings"]


def functions(row):
    return [frame["function"] for frame in row["stack"]]


def line_of(source, marker):
    """The number of the one line of a file that holds `marker`."""
    lines = Path(source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if marker in line)
    return number
