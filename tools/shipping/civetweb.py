"""CivetWeb for the packages. `kernpath view` opens it at run time, as Debian has no static one.

Debian's build needs a recent glibc, so for an old one Debian's source of it is compiled.
"""

import shutil
import tempfile
from pathlib import Path

import conda_forge

from . import Refusal, licenses, run

NAME = "libcivetweb.so.1"
# The server uses none of these.
LEFT_OUT = ["-DNO_SSL", "-DNO_CGI", "-DNO_FILES", "-DNO_CACHING"]


def fetch_source(name: str, version: str, folder: Path) -> None:
    """From the system's repositories, with lists of its own: that needs no root or deb-src line."""
    line = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT) # $(ORIGIN)"
    lines = run("apt-get", "indextargets", "--format", line).splitlines()
    sources = {line for line in lines if line.endswith(("# Debian", "# Ubuntu"))}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "lists/partial").mkdir(parents=True)
        Path(scratch, "own.list").write_text("\n".join(sorted(sources)))
        places = [f"Etc::SourceList={scratch}/own.list", "Etc::SourceParts=/dev/null"]
        places += [f"State::Lists={scratch}/lists", f"Cache={scratch}"]
        apt = ["apt-get", "-qq", *(f"-oDir::{place}" for place in places)]
        run(*apt, "update")
        run(*apt, "source", f"{name}={version}", folder=Path(scratch))
        (unpacked,) = (path for path in Path(scratch).glob(f"{name}-*") if path.is_dir())
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(unpacked, folder)


def compile_like(installed: Path, flags: list[str]) -> Path:
    """Once for each version of the installed library."""
    package = licenses.source_package(installed)
    if not package:
        raise Refusal(f"{installed} is from no Debian package; install libcivetweb-dev")
    _, name, version = package
    folder = conda_forge.CACHE / f"{name}-{version}"
    with conda_forge.locked(folder):
        if not (folder / NAME).exists():
            fetch_source(name, version, folder)
            command = ["cc", *flags, "-O2", "-s", "-shared", "-fPIC", "-pthread", "-Iinclude"]
            command += [*LEFT_OUT, f"-Wl,-soname,{NAME},-z,defs", "src/civetweb.c", "-ldl"]
            run(*command, "-o", "draft", folder=folder)
            (folder / "draft").rename(folder / NAME)
    return folder / NAME


def bundle(tree: Path, sysroot_flags: list[str]) -> None:
    """With no flags, it takes the system's build."""
    installed = Path(run("cc", f"-print-file-name={NAME}").strip())
    library = compile_like(installed, sysroot_flags) if sysroot_flags else installed
    shutil.copyfile(library, tree / "lib/kernpath" / NAME)
    terms = tree / "share/doc/kernpath/licenses"
    with open(terms / "README", "a") as listing:
        listing.write(licenses.collect(installed, terms))
