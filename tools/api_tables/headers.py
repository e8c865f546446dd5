"""A vendor's headers as libclang sees them, with the sizes and offsets of this machine's ABI."""

import re
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from clang import cindex  # type: ignore[import]

# The bindings carry no annotations.
CType = Any
Cursor = Any

MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+([A-Za-z]\w*)[ \t]+\S", re.MULTILINE)
MACRO_PREFIX = "value_of_"
STAND_IN_FOLDER = "/nonexistent"
# The C compiler's own headers may be GCC's, whose intrinsics clang cannot read.
NO_INTRINSICS = ["-U__MMX__", "-U__SSE__", "-U__SSE2__"]


class HeaderError(Exception):
    pass


def read_header(include_dirs: Sequence[Path], name: str) -> str:
    """The text of a header, for what only its comments tell."""
    for directory in include_dirs:
        if (directory / name).exists():
            return (directory / name).read_text(errors="replace")
    raise HeaderError(f"there is no {name} in {', '.join(map(str, include_dirs))}")


class Headers:
    def __init__(self, include_dirs: Sequence[Path], source: str, macros_from: Iterable[str] = (),
                 standard: str = "gnu17", stand_ins: Mapping[str, str] | None = None):
        """Parses `source`, and evaluates the macros of the named headers that are integers.

        `stand_ins` has the text of headers that the machine may lack.
        """
        macros = [name for header in macros_from
                  for name in MACRO.findall(read_header(include_dirs, header))]
        probes = [f"enum : long long {{ {MACRO_PREFIX}{name} = (long long)({name}) }};"
                  for name in dict.fromkeys(macros)]
        lines = source.splitlines()
        options = ["-xc", f"-std={standard}", "-w", "-ferror-limit=0", *NO_INTRINSICS,
                   *(f"-I{path}" for path in (STAND_IN_FOLDER, *include_dirs))]
        files = [(f"{STAND_IN_FOLDER}/{name}", text) for name, text in (stand_ins or {}).items()]
        self.unit = cindex.Index.create().parse(
            "api.c", options, [("api.c", "\n".join(lines + probes)), *files],
            cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES)

        self.typedefs: dict[str, CType] = {}
        self.functions: dict[str, Cursor] = {}
        # Enumerators and macros, in the order of the headers.
        self.constants: dict[str, int] = {}
        failed_lines = self._failed_lines(first_probe=len(lines) + 1)
        for cursor in self.unit.cursor.get_children():
            self._collect(cursor, failed_lines)

    def _failed_lines(self, first_probe: int) -> set[int]:
        lines = set()
        for diagnostic in self.unit.diagnostics:
            place = diagnostic.location
            if not place.file or place.file.name != "api.c" or place.line < first_probe:
                raise HeaderError(str(diagnostic))
            lines.add(place.line)
        return lines

    def _collect(self, cursor: Cursor, failed_lines: set[int]) -> None:
        kind = cursor.kind
        if kind == cindex.CursorKind.TYPEDEF_DECL:
            self.typedefs[cursor.spelling] = cursor.type
        elif kind == cindex.CursorKind.FUNCTION_DECL:
            self.functions[cursor.spelling] = cursor
        elif kind == cindex.CursorKind.ENUM_DECL:
            for name, value in enumerators(cursor.type).items():
                if not name.startswith(MACRO_PREFIX) or cursor.location.line not in failed_lines:
                    self.constants[name.removeprefix(MACRO_PREFIX)] = value

    def matching(self, pattern: str) -> dict[str, int]:
        matches = re.compile(pattern).fullmatch
        return {name: value for name, value in self.constants.items() if matches(name)}


def enumerators(enum: CType) -> dict[str, int]:
    return {child.spelling: child.enum_value
            for child in enum.get_canonical().get_declaration().get_children()
            if child.kind == cindex.CursorKind.ENUM_CONSTANT_DECL}


def names_of(ctype: CType) -> list[str]:
    """The typedefs that a type goes through, outermost first, and then its tag if it has one."""
    names = []
    while True:
        declaration = ctype.get_declaration()
        if declaration.spelling.isidentifier():
            names.append(declaration.spelling)
        if declaration.kind != cindex.CursorKind.TYPEDEF_DECL:
            return names
        ctype = declaration.underlying_typedef_type


def pointee_of(ctype: CType) -> CType | None:
    """What a pointer points to, with its typedefs. None for a handle, `void *` and the like."""
    while ctype.get_declaration().kind == cindex.CursorKind.TYPEDEF_DECL:
        ctype = ctype.get_declaration().underlying_typedef_type
    if ctype.kind != cindex.TypeKind.POINTER:
        return None
    pointee = ctype.get_pointee()
    kind = pointee.get_canonical().kind
    is_opaque = kind in (cindex.TypeKind.VOID, cindex.TypeKind.FUNCTIONPROTO,
                         cindex.TypeKind.FUNCTIONNOPROTO) or pointee.get_size() <= 0
    return None if is_opaque else pointee
