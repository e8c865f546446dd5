"""One run of the benchmark: its options, what the machine offers, and its results."""

import contextlib
import json
import shutil
import subprocess
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Optional

from results import Results

ROOT = Path(__file__).resolve().parents[1]


class Failure(Exception):
    """A program did not do what the benchmark asked of it."""


def output_of(*command: str) -> str:
    """Empty if the command is missing or fails."""
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return result.stdout.strip() if result.returncode == 0 else ""


def find_gpu() -> str:
    query = "--query-gpu=name,driver_version"
    return output_of("nvidia-smi", query, "--format=csv,noheader").partition("\n")[0]


def find_nsys() -> Optional[str]:
    inside_ncu = Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys")
    return shutil.which("nsys") or max(map(str, inside_ncu), default=None)


@dataclass
class Session:
    tree: Path
    scratch: Path
    # The name and driver of the NVIDIA GPU; empty means that PoCL stands in.
    gpu: str
    python: str
    nsys: Optional[str]
    processes: int
    is_judged_only: bool
    rounds: int
    launches: int
    soak_s: int
    kills: int
    results: Results

    @property
    def kernpath(self) -> str:
        return str(self.tree / "bin" / "kernpath")

    @contextlib.contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Notes a failure and goes on: the rest of a run is still worth its time."""
        try:
            yield
        except Failure as failure:
            self.results.fail(f"{what}: {failure}")
        except Exception:
            self.results.fail(f"{what}: {traceback.format_exc()}")

    def built(self, name: str) -> str:
        path = self.tree / "bench" / name
        if not path.exists():
            raise Failure(f"{path} was not built: run `make bench`")
        return str(path)

    def launch_program(self) -> list[str]:
        return [self.built("launch-cuda" if self.gpu else "launch-opencl")]

    def train_program(self, name: str = "train.py") -> list[str]:
        return [self.python, str(ROOT / "bench" / "programs" / name)]

    def package_folders(self, name: str) -> list[Path]:
        """Where the workers' Python has a package. It is not imported, which would take long."""
        code = (
            "import importlib.util;"
            f"print(*importlib.util.find_spec('{name}').submodule_search_locations, sep='\\n')"
        )
        return [Path(line) for line in output_of(self.python, "-c", code).splitlines()]

    def why_no_training(self) -> str:
        """Empty if GPT-2 can be trained on a GPU."""
        if not self.gpu:
            return "no NVIDIA GPU"
        return "" if self.package_folders("torch") else f"{self.python} has no PyTorch"

    def report(self, view: str, trace: Path) -> Any:
        command = [self.kernpath, "report", view, str(trace), "--format=json"]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        if result.returncode:
            raise Failure(f"report {view}: {result.stderr.strip()}")
        return json.loads(result.stdout)

    def count_samples(self, trace: Path) -> int:
        return sum(row["samples"] or 0 for row in self.report("summary", trace)["rows"])


@dataclass(frozen=True)
class TraceSummary:
    launches: int
    kernels: int
    dropped: int
    bytes: int
    # Empty if the trace is complete.
    doubt: str

    @staticmethod
    def read(session: Session, trace: Path) -> "TraceSummary":
        summary = session.report("summary", trace)
        launches, kernels, dropped = (
            sum(row[key] or 0 for row in summary["rows"])
            for key in ("launches", "kernels", "dropped")
        )
        size = sum(path.stat().st_size for path in trace.rglob("*") if path.is_file())
        doubt = ""
        if not summary["complete"] or not kernels:
            warnings = "; ".join(warning["message"] for warning in summary["warnings"])
            session.results.fail(f"{trace.parent.name}: incomplete trace: {warnings}")
            doubt = "the trace is incomplete"
        return TraceSummary(launches, kernels, dropped, size, doubt)
