"""The DPC++ toolchains that tests and benchmarks use, and the programs compiled with them.

They come from conda-forge under Intel's own licence, 3 GB each, and are never shipped.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kernpath"
VERSIONS = {2025: "2025.3.2", 2024: "2024.2"}


class Unavailable(Exception):
    """Says why a toolchain is not there."""


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Several checkouts share the cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Toolchain:
    year: int

    @property
    def root(self) -> Path:
        return CACHE / f"dpcpp-{self.year}"

    @property
    def is_installed(self) -> bool:
        return (self.root / ".done").exists()

    def install(self) -> None:
        """Does nothing the second time. Raises Unavailable, or CalledProcessError."""
        if self.is_installed:
            return
        if not shutil.which("micromamba"):
            raise Unavailable(f"DPC++ {self.year} is not in {CACHE}, and micromamba is missing")
        with locked(self.root):
            if self.is_installed:
                return
            shutil.rmtree(self.root, ignore_errors=True)
            command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(self.root)]
            channel = ["--override-channels", "--channel", "conda-forge"]
            compiler = f"dpcpp_impl_linux-64={VERSIONS[self.year]}"
            runtimes = ["intel-sycl-rt", "intel-opencl-rt"]
            subprocess.run([*command, *channel, compiler, *runtimes], check=True)
            (self.root / ".done").touch()

    def compile(self, source: Path, flags: Sequence[str] = ("-O1", "-g")) -> Path:
        """Builds a program of one file, once for each content, path and flags."""
        command = [str(self.root / "bin/icpx"), "-fsycl", *flags, str(source)]
        command.append(f"-Wl,-rpath,{self.root}/lib")
        key = hashlib.sha256(repr(command).encode() + source.read_bytes()).hexdigest()
        program = CACHE / "programs" / key[:16] / source.stem
        with locked(program):
            if not program.exists():
                partial = program.with_suffix(".partial")
                subprocess.run([*command, "-o", str(partial)], check=True)
                partial.rename(program)
        return program

    def sycl_trace(self, *arguments: str | Path) -> list[str]:
        """The command that runs the toolchain's own tracer, which has no rpath."""
        tracer = self.root / "bin/sycl-trace"
        return ["env", f"LD_LIBRARY_PATH={self.root}/lib", str(tracer), *map(str, arguments)]


TOOLCHAINS = [Toolchain(year) for year in VERSIONS]
