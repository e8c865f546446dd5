"""Collects the licences of the static libraries that are linked in, from their Debian packages."""

import argparse
import re
import shutil
import subprocess
from pathlib import Path

COMMON = Path("/usr/share/common-licenses")
UNKNOWN = "no licence was found"
INTRODUCTION = """\
kernpath is under the Apache License 2.0, in ../LICENSE. These libraries are linked into it
or lie beside it, each under its own terms. `apt-get source NAME=VERSION` fetches one's
source, and `make` in kernpath's source links it with other builds of them.

Where a file here refers to /usr/share/common-licenses, that text is in this folder too.

"""


def source_package(archive: Path) -> tuple[Path, str, str] | None:
    """Its copyright file, name and version."""
    try:
        search = ["dpkg-query", "--search", str(archive.resolve())]
        owner = subprocess.check_output(search, text=True, stderr=subprocess.DEVNULL).split(": ")[0]
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
    fields = "--showformat=${Package} ${source:Package} ${source:Version}"
    answer = subprocess.check_output(["dpkg-query", "--show", fields, owner], text=True)
    package, name, version = answer.split()
    terms = Path("/usr/share/doc", package, "copyright")
    return (terms, name, version) if terms.exists() else None


def collect(archive: Path, folder: Path) -> str:
    """Returns the archive's line in the list."""
    found = source_package(archive)
    if not found:
        return f"{archive.name:18}{UNKNOWN}\n"
    terms, name, version = found
    shutil.copyfile(terms, folder / f"{name}.txt")
    for common in re.findall(rf"{COMMON}/([\w.-]*\w)", terms.read_text(errors="replace")):
        if (COMMON / common).exists():
            shutil.copyfile(COMMON / common, folder / common)
    return f"{archive.name:18}{name}={version}, see {name}.txt\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("archives", type=Path, nargs="*")
    arguments = parser.parse_args()

    shutil.rmtree(arguments.folder, ignore_errors=True)
    arguments.folder.mkdir(parents=True)
    lines = [collect(archive, arguments.folder) for archive in arguments.archives]
    (arguments.folder / "README").write_text(INTRODUCTION + "".join(lines))


if __name__ == "__main__":
    main()
