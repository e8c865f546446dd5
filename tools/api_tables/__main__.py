"""python3 -m api_tables NAME FOLDER INCLUDE_DIR... writes NAME.c and NAME.h into FOLDER."""

import importlib
import sys
from pathlib import Path

from .headers import HeaderError
from .output import header_text, source_text


def main(name: str, folder: str, *include_dirs: str) -> None:
    module = importlib.import_module(f".{name}", __package__)
    try:
        api = module.generate([Path(directory) for directory in include_dirs])
        source = source_text(name, api)
    except HeaderError as error:
        sys.exit(f"cannot generate the {name} table: {error}")
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, f"{name}.h").write_text(header_text(name, api))
    Path(folder, f"{name}.c").write_text(source)


main(*sys.argv[1:])
