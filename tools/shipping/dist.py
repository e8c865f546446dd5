"""Builds the tarball, the .deb and the wheel under BUILD/dist: what `make dist` runs.

All three hold one tree. It is compiled against conda-forge's glibc 2.28 where that can be had, and
linked with this system's static libraries, so that it has the very ones that the tests ran with.
The linker then refuses any function that 2.28 lacks.
"""

import argparse
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import conda_forge

from . import ROOT, debian, licenses

MACHINE = platform.machine()
C_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*")


class Refusal(Exception):
    """Says why no packages were made."""


def run(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    """Shows the output only of a command that fails."""
    result = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if result.returncode:
        raise Refusal(f"{shlex.join(map(str, command))} failed:\n{result.stdout}")
    return result.stdout


def sysroot_flags(sysroot: Path) -> str:
    """The system's headers come last, for the other libraries."""
    multiarch = run("gcc", "-print-multiarch").strip()
    flags = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64"]
    return shlex.join([*flags, "-idirafter/usr/include", f"-idirafter/usr/include/{multiarch}"])


def portable_options() -> list[str]:
    """CMake's options for a build against the old glibc. Raises conda_forge.Unavailable."""
    sysroot = conda_forge.GLIBC_2_28.install() / f"{MACHINE}-conda-linux-gnu/sysroot"
    return [
        f"-DCMAKE_C_FLAGS={sysroot_flags(sysroot)}",
        "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DNDEBUG",
        # level-zero-check links with this system's loader, and runs with the user's.
        "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
    ]


def build(folder: Path, flags: list[str], is_portable: bool) -> Path:
    """Returns the build tree."""
    if is_portable:
        try:
            flags, folder = portable_options() + flags, folder / "portable"
        except conda_forge.Unavailable as reason:
            print(f"{reason}, so the packages are built against this system's glibc.", flush=True)
    configure = ["cmake", "-S", str(ROOT), "-B", str(folder), "-G", "Ninja", *flags]
    subprocess.run(configure, check=True)
    subprocess.run(["cmake", "--build", str(folder), "--target", "product"], check=True)
    return folder


def check(tree: Path) -> None:
    """The packages promise to need the C library alone, and to carry the others' licences."""
    for binary in (tree / "bin/kernpath", *tree.glob("lib/kernpath/*.so")):
        for library in re.findall(r"NEEDED +(\S+)", run("objdump", "--private-headers", binary)):
            if not C_LIBRARY.fullmatch(library):
                raise Refusal(f"{binary.name} needs {library}; install its static library")
    for line in (tree / "share/doc/kernpath/licenses/README").read_text().splitlines():
        if line.endswith(licenses.UNKNOWN):
            raise Refusal(f"{licenses.UNKNOWN} for {line.split()[0]}; link with Debian's build")


def needed_glibc(tree: Path) -> str:
    headers = run("objdump", "--private-headers", *tree.glob("bin/*"), *tree.glob("lib/kernpath/*"))
    return f"2.{max(map(int, re.findall(r'GLIBC_2[.]([0-9]+)', headers)))}"


def write_tarball(tree: Path, name: str, folder: Path) -> None:
    def disown(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = "root"
        return member

    with tarfile.open(folder / f"{name}.tar.gz", "w:gz", format=tarfile.GNU_FORMAT) as archive:
        archive.add(tree, name, filter=disown)


def write_wheel(tree: Path, glibc: str, folder: Path) -> None:
    environment = {
        "KERNPATH_WHEEL_TREE": str(tree),
        "KERNPATH_WHEEL_PLATFORM": f"manylinux_{glibc.replace('.', '_')}_{MACHINE}",
    }
    backend = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    run(*backend, "--directory", folder, environment=environment)


def package(built: Path, output: Path) -> None:
    """The packages that are there stay until all the new ones are whole."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as name:
        scratch = Path(name)
        tree, packages = scratch / "tree", scratch / "packages"
        packages.mkdir()
        run("cmake", "--install", built, "--prefix", tree, "--strip", environment={"DESTDIR": ""})
        check(tree)
        version, glibc = run(tree / "bin/kernpath", "--version").split()[1], needed_glibc(tree)
        write_tarball(tree, f"kernpath-{version}-linux-{MACHINE}", packages)
        debian.build(tree, version, glibc, scratch, packages)
        write_wheel(tree, glibc, packages)
        output.mkdir(exist_ok=True)
        for older in output.glob("kernpath[-_]*.*"):
            if older.suffix in (".gz", ".deb", ".whl"):
                older.unlink()
        for file in sorted(packages.iterdir()):
            file.chmod(0o644)
            print(shutil.move(file, output))
    print(f"These need glibc {glibc} or later.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--cmake-flags", type=shlex.split, default=[])
    parser.add_argument("--output", type=Path, help="in place of BUILD/dist")
    parser.add_argument("--native", action="store_true", help="build against this system's glibc")
    arguments = parser.parse_args()

    os.umask(0o022)
    try:
        built = build(arguments.build.resolve(), arguments.cmake_flags, not arguments.native)
        package(built, (arguments.output or arguments.build / "dist").resolve())
    except Refusal as refusal:
        print(f"No packages were made: {refusal}", file=sys.stderr)
        return 1
    except subprocess.CalledProcessError as error:
        print(f"No packages were made: {error.cmd[0]} failed.", file=sys.stderr)
        if not arguments.native:
            print("For this system's glibc, try: make dist DIST_FLAGS=--native", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
