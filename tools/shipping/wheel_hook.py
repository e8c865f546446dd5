"""Hatchling's hook, which puts the installed tree in the wheel as data.

pip unpacks data into the environment's prefix, so `bin/kernpath` there is the program itself and
finds its agent as in any other tree. `make dist` hands in its own tree through KERNPATH_WHEEL_TREE.
Otherwise one is built, with CMAKE_FLAGS from the environment.
"""

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def build_tree(source: str, scratch: Path) -> Path:
    build, tree = str(scratch / "build"), scratch / "tree"
    flags = shlex.split(os.environ.get("CMAKE_FLAGS", ""))
    # Through PYTHONPATH, pip hides the system's packages, of which the build needs libclang's.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        for arguments in (
            ["-S", source, "-B", build, "-G", "Ninja", *flags],
            ["--build", build, "--target", "product"],
            ["--install", build, "--prefix", str(tree), "--strip"],
        ):
            subprocess.run(["cmake", *arguments], env=environment, check=True)
    except (FileNotFoundError, subprocess.CalledProcessError):
        raise SystemExit(
            "kernpath: cannot build the program with CMake. It needs the packages under [build] in "
            "tools/packages.txt, which `make setup` installs. A wheel from `make dist` needs none."
        )
    return tree


class TreeHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="kernpath-wheel-")
        scratch = Path(self.scratch.name)
        tree = os.environ.get("KERNPATH_WHEEL_TREE") or build_tree(self.root, scratch)
        # The wheel has the Python package in its usual place.
        shutil.copytree(tree, scratch / "data", ignore=shutil.ignore_patterns("python3"))
        data = f"kernpath-{self.metadata.version}.data/data"
        build_data["force_include"][str(scratch / "data")] = data
        build_data["pure_python"] = False
        system = os.environ.get("KERNPATH_WHEEL_PLATFORM") or f"linux_{platform.machine()}"
        build_data["tag"] = f"py3-none-{system}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
