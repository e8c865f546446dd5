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

from . import ROOT, Refusal, civetweb, debian, licenses, run

MACHINE = platform.machine()
C_LIBRARY = re.compile(r"lib(c|m|dl|pthread|rt)\.so\.\d|ld-linux.*")


def find_sysroot() -> list[str]:
    """The compiler's flags for the old glibc, or none where it cannot be had."""
    try:
        sysroot = conda_forge.GLIBC_2_28.install() / f"{MACHINE}-conda-linux-gnu/sysroot"
    except conda_forge.Unavailable as reason:
        print(f"{reason}, so the packages are built against this system's glibc.", flush=True)
        return []
    # The system's headers come last, for the other libraries.
    own = ["/usr/include", f"/usr/include/{run('cc', '-print-multiarch').strip()}"]
    return [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", *(f"-idirafter{f}" for f in own)]


def build(folder: Path, options: list[str], sysroot_flags: list[str]) -> list[str]:
    """Returns what CMake says that it left out."""
    if sysroot_flags:
        options = [
            f"-DCMAKE_C_FLAGS={shlex.join(sysroot_flags)}",
            "-DCMAKE_C_FLAGS_RELWITHDEBINFO=-O2 -DNDEBUG",
            # level-zero-check links with this system's loader, and runs with the user's.
            "-DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined",
            *options,
        ]
    said = run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *options)
    if subprocess.run(["cmake", "--build", str(folder), "--target", "product"]).returncode:
        hint = "; DIST_FLAGS=--native builds against this system's glibc" if sysroot_flags else ""
        raise Refusal(f"the build failed{hint}")
    return re.findall(r"^-- kernpath: (.*)", said, re.MULTILINE)


def check(tree: Path) -> None:
    """The packages promise to need the C library alone, and to carry the others' licences."""
    for binary in (tree / "bin/kernpath", *tree.glob("lib/kernpath/*.so*")):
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


def package(built: Path, sysroot_flags: list[str], output: Path) -> str:
    """Returns the glibc that they need. The old packages stay until all the new ones are whole."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output.parent) as name:
        scratch = Path(name)
        tree, packages = scratch / "tree", scratch / "packages"
        packages.mkdir()
        run("cmake", "--install", built, "--prefix", tree, "--strip", environment={"DESTDIR": ""})
        civetweb.bundle(tree, sysroot_flags)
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
    return glibc


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--cmake-flags", type=shlex.split, default=[])
    parser.add_argument("--output", type=Path, help="in place of BUILD/dist")
    parser.add_argument("--native", action="store_true", help="build against this system's glibc")
    arguments = parser.parse_args()

    os.umask(0o022)
    folder = arguments.build.resolve()
    try:
        sysroot_flags = [] if arguments.native else find_sysroot()
        built = folder / "portable" if sysroot_flags else folder
        left_out = build(built, arguments.cmake_flags, sysroot_flags)
        glibc = package(built, sysroot_flags, (arguments.output or folder / "dist").resolve())
    except (Refusal, subprocess.CalledProcessError) as reason:
        print(f"No packages were made: {reason}", file=sys.stderr)
        return 1
    for note in left_out:
        print(f"Note: {note}")
    print(f"These need glibc {glibc} or later.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
