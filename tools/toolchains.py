"""Vendors' toolchains that tests and benchmarks use, and the programs compiled with them.

They come from conda-forge under the vendors' own licences, and are never shipped. A DPC++ is 3 GB.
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


def is_installed(root: Path) -> bool:
    return (root / ".done").exists()


def install(root: Path, title: str, *arguments: str) -> None:
    """Does nothing the second time. Raises Unavailable, or CalledProcessError."""
    if is_installed(root):
        return
    if not shutil.which("micromamba"):
        raise Unavailable(f"{title} is not in {CACHE}, and micromamba is missing")
    with locked(root):
        if is_installed(root):
            return
        shutil.rmtree(root, ignore_errors=True)
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(root)]
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run([*command, *channel, *arguments], check=True)
        (root / ".done").touch()


def nvidia_opencl_loader() -> Path:
    """The CUDA toolkit's, which ignores layers. Its dependencies would bring another loader."""
    installed = Path("/usr/local/cuda/lib64/libOpenCL.so.1")
    if installed.exists():
        return installed
    root = CACHE / "cuda-opencl"
    install(root, "NVIDIA's OpenCL loader", "--no-deps", "cuda-opencl=13.0")
    return root / "targets/x86_64-linux/lib/libOpenCL.so.1"


def nvdisasm() -> Path:
    if installed := shutil.which("nvdisasm"):
        return Path(installed)
    root = CACHE / "cuda-nvdisasm"
    install(root, "nvdisasm", "--no-deps", "cuda-nvdisasm=13.0")
    return root / "bin/nvdisasm"


@dataclass(frozen=True)
class Toolchain:
    year: int

    @property
    def root(self) -> Path:
        return CACHE / f"dpcpp-{self.year}"

    @property
    def is_installed(self) -> bool:
        return is_installed(self.root)

    def install(self) -> None:
        compiler = f"dpcpp_impl_linux-64={VERSIONS[self.year]}"
        install(self.root, f"DPC++ {self.year}", compiler, "intel-sycl-rt", "intel-opencl-rt")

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
