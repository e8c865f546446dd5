"""Runs kernpath as a user does, in a folder of the test's own."""

import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
TIMEOUT_S = 180
MEASURE_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Kernpath:
    def __init__(self, prefix, build, folder):
        self.prefix = prefix
        self.build = build
        self.folder = folder
        self.executable = prefix / "bin" / "kernpath"
        self.agent = prefix / "lib" / "kernpath" / "libkernpath-agent.so"
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("KERNPATH_")}
        self.recordings = 0

    @property
    def is_sanitized(self):
        return b"libasan" in self.agent.read_bytes()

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

    def peak_kib(self, *arguments):
        """The resident size of a command of kernpath's. ASan would hold freed memory back."""
        env = {"ASAN_OPTIONS": self.env["ASAN_OPTIONS"] + ":quarantine_size_mb=0"}
        command = sys.executable, "-c", MEASURE_PEAK, self.executable, *arguments
        return int(self.execute(*command, env=env).stdout)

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


def sanitizer_libraries(kp):
    """An instrumented library corrupts the heap of a Python that did not start with these."""
    needed = kp.execute("ldd", kp.agent).stdout
    return ":".join(re.findall(r"=> (\S+/lib(?:asan|stdc\+\+)\.so\S*)", needed))


def require_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def require_modules(*modules):
    for module in modules:
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is not installed")


def functions(row):
    return [frame["function"] for frame in row["stack"]]


def line_of(source, marker):
    """The number of the one line of a file that holds `marker`."""
    lines = Path(source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if marker in line)
    return number
