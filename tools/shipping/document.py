"""Writes the manual pages and the shell completions of a built kernpath."""

import argparse
import shutil
from pathlib import Path

from . import completions, manual, usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("share", type=Path, help="the folder share/ of its tree")
    arguments = parser.parse_args()

    program = usage.read(arguments.program)
    files = completions.scripts(program)
    files |= {f"man/man1/{name}": page for name, page in manual.pages(program).items()}
    shutil.rmtree(arguments.share / "man", ignore_errors=True)
    for name, text in files.items():
        path = arguments.share / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
