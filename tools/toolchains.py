"""The DPC++ toolchains that tests and benchmarks use, and the programs compiled with them.

They come from conda-forge under Intel's own licence, and are never shipped. Each is 3 GB.
"""

import hashlib
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from conda_forge import CACHE, Environment, locked

VERSIONS = {2025: "2025.3.2", 2024: "2024.2"}


@dataclass(frozen=True)
class Toolchain:
    year: int

    @property
    def environment(self) -> Environment:
        compiler = f"dpcpp_impl_linux-64={VERSIONS[self.year]}"
        packages = (compiler, "intel-sycl-rt", "intel-opencl-rt")
        return Environment(f"DPC++ {self.year}", f"dpcpp-{self.year}", packages)

    @property
    def root(self) -> Path:
        return self.environment.root

    @property
    def is_installed(self) -> bool:
        return self.environment.is_installed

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
