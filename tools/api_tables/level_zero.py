"""Level Zero's core API. Its headers' comments say which way each pointer passes, and how far."""

import re
from functools import cache
from pathlib import Path
from typing import Sequence

from .headers import Cursor, Headers, enumerators, names_of, pointee_of, read_header
from .model import (ADDRESS, KERNEL, POINTER_SIZE, Api, Function, Kind, Member, Passing, Type,
                    constants, make, pointer)
from .opencl import raw_value
from .rules import Action, Field, Rules, always, array, sized

HEADER = "level_zero/ze_api.h"
SOURCE = '#include "agent/level_zero/newer.h"\n'
NEWER = "newer_"
# Prologues for the functions that a loader has and the headers lack.
SPARE_PROLOGUES = 256

# DPC++ 2024 numbers the members of the headers' structures of callbacks, which its own headers
# have in this order. Its script skips the device's, because a member of that has a digit in it.
NUMBERED_GROUPS = ("global driver context command_queue command_list image mem fence event_pool "
                   "event module module_build_log kernel sampler physical_mem virtual_mem").split()

PROLOGUE = """
static void prologue_{0}(void *parameters, ze_result_t result, void *data, void **call)
{{
    (void)result;
    (void)data;
    l0_tracer_prologue({0}, parameters, call);
}}
"""


@cache
def lines_of(path: str) -> list[str]:
    return Path(path).read_text(errors="replace").splitlines()


def note_on(cursor: Cursor) -> str:
    """The comment after a parameter or a member, as "[in][optional][range(0, count)] ..."."""
    return lines_of(cursor.location.file.name)[int(cursor.location.line) - 1].partition("///<")[2]


def values_of(headers: Headers, prefix: str) -> dict[str, int]:
    return {name.removeprefix(NEWER.upper()): value
            for name, value in headers.matching(f"({NEWER.upper()})?{prefix}\\w+").items()
            if not name.endswith("FORCE_UINT32")}


def named_types(headers: Headers) -> dict[str, Type]:
    """A typedef `ze_x_flags_t` is a plain number, whose bits are the constants `ZE_X_FLAG_*`."""
    named = {"ze_kernel_handle_t": KERNEL}
    for name, ctype in headers.typedefs.items():
        flags = re.fullmatch(f"(?:{NEWER})?(ze_\\w+_flag)s_t", name)
        if flags and ctype.get_size() == 4:
            named[name] = constants(Kind.FLAGS, 4, values_of(headers, f"{flags[1].upper()}_"))
    for name in "ze_result_", "ze_structure_type_":
        named[f"{name}t"] = constants(Kind.ENUM, 4, values_of(headers, name.upper()))
    return named


def extensions_of(headers: Headers, text: str) -> dict[int, str]:
    """The structures that can follow another in a chain, by their `stype`."""
    tags = enumerators(headers.typedefs["ze_structure_type_t"])
    pairs = re.findall(r"^ *(ZE_STRUCTURE_TYPE_\w+) = \w+, */+< ::(\w+)", text, re.MULTILINE)
    return {tags[tag]: name for tag, name in pairs if name in headers.typedefs
            and (tags[tag] > 0xffff or re.search("_EXTERNAL_MEMORY_[EI]|_PREFERRED_", tag))}


def is_answer(struct: str) -> bool:
    return bool(re.search("properties|export_fd|export_win32|eu_count", struct))


def followed(rules: Rules, field: Field) -> Type:
    return pointer(rules.convert(pointee_of(field.ctype)))


def address_if_appended(rules: Rules, field: Field) -> Type | None:
    return ADDRESS if "Append" in field.owner else None


class Reader:
    def __init__(self, headers: Headers) -> None:
        self.headers = headers
        self.notes: dict[str, str] = {}
        # What a driver fills in has one kind of chain, and what it reads has another.
        self.chains = {answer: Type(Kind.UNION) for answer in (False, True)}
        self.functions = {name.removeprefix(NEWER): cursor
                          for name, cursor in headers.functions.items()
                          if name.startswith("ze") or name.startswith(NEWER)
                          and name.removeprefix(NEWER) not in headers.functions}
        for name, cursor in self.functions.items():
            self.notes |= {f"{name}.{each.spelling}": note_on(each)
                           for each in cursor.get_arguments()}
        for name, ctype in headers.typedefs.items():
            if name.startswith("ze_"):
                self.notes |= {f"{names_of(ctype)[-1]}.{each.spelling}": note_on(each)
                               for each in ctype.get_canonical().get_fields()}
        self.rules = Rules(headers, self.actions(), self.passings(), named_types(headers))

    def actions(self) -> list[tuple[str, Action]]:
        return [
            (r".*\.pNext", lambda rules, field: pointer(self.chains[is_answer(field.owner)])),
            (r"zeKernelSetArgumentValue\.pArgValue", raw_value("argSize")),
            (r".*\.pattern", sized(Kind.BYTES, "pattern_size")),
            (r"zeKernelGetName\.pName|zeModuleBuildLogGetString\.pBuildLog",
             sized(Kind.TEXT, "pSize")),
            # A device reads or writes these later, and the host may not be able to.
            (r".*\.(pLaunchArgumentsBuffer|pCountBuffer|dstptr|pOffsets)", address_if_appended),
            (r".*\.(pModuleNativeBinary|pString)", always(ADDRESS)),
            (r".*\.pConstants", followed),
            (r".*", self.ranged),
            (r".*\.phWaitEvents", array("numWaitEvents")),
            (r".*\.phCommandLists", array("numCommandLists")),
            (r"zeInitDrivers\.phDrivers", array("pCount")),
        ]

    def ranged(self, rules: Rules, field: Field) -> Type | None:
        length = re.search(r"\[range\(0, *\*?(\w+)\)\]",
                           self.notes.get(f"{field.owner}.{field.name}", ""))
        return array(length[1])(rules, field) if length else None

    def passings(self) -> list[tuple[str, Passing]]:
        """Of an [in,out] structure only the type and the chain are set before the call."""
        inputs = [path for path, note in self.notes.items()
                  if path.startswith("ze") and note.lstrip().startswith("[in]")]
        return [(r".*\.(pCount|pSize)", Passing.IN_OUT),
                ("|".join(map(re.escape, inputs)), Passing.IN)]

    def link_chains(self, extensions: dict[int, str]) -> None:
        typedefs = self.headers.typedefs
        for answer, chain in self.chains.items():
            chain.element = self.rules.convert(
                typedefs["ze_base_properties_t" if answer else "ze_base_desc_t"])
            chain.size = chain.element.size
            chain.members = tuple(Member("", tag, self.rules.convert(typedefs[name]))
                                  for tag, name in extensions.items() if is_answer(name) == answer)

    def function(self, name: str) -> Function:
        fields = [Field(name, cursor.spelling, cursor.type, POINTER_SIZE * index, hops=1)
                  for index, cursor in enumerate(self.functions[name].get_arguments())]
        return Function(name, self.rules.parameters(fields) if fields else make(Kind.STRUCT))


def numbered_names(headers: Headers) -> list[str]:
    return [re.sub(r"ze_pfn(\w+)Cb_t", r"ze\1", member.type.spelling)
            for group in NUMBERED_GROUPS
            for member in headers.typedefs[f"ze_{group}_callbacks_t"].get_canonical().get_fields()]


def prologues_header(count: int) -> str:
    return (f"\n#include <{HEADER}>\n\nenum {{ L0_PROLOGUE_COUNT = {count} }};\n\n"
            "typedef void l0_callback(void *parameters, ze_result_t result, void *data, "
            "void **call);\n\n"
            "/* The prologue of the function with this number. */\n"
            "l0_callback *l0_prologue_of(uint32_t number);\n")


def prologues_source(count: int) -> str:
    """A switch, unlike an array of pointers, needs no relocations."""
    return "\n".join([
        '\n#include "agent/level_zero/tracer.h"\n',
        *(PROLOGUE.format(number) for number in range(count)),
        "l0_callback *l0_prologue_of(uint32_t number)\n{\n    switch (number) {",
        *(f"    case {number}: return prologue_{number};" for number in range(count)),
        "    default: return NULL;\n    }\n}\n",
    ])


def generate(include_dirs: Sequence[Path]) -> Api:
    headers = Headers(include_dirs, SOURCE)
    reader = Reader(headers)
    reader.link_chains(extensions_of(headers, read_header(include_dirs, HEADER)))
    names = list(dict.fromkeys([*numbered_names(headers), *reader.functions]))
    count = len(names) + SPARE_PROLOGUES
    return Api(dict(enumerate(map(reader.function, names))), reader.rules.named["ze_result_t"],
               is_indirect=True, header=prologues_header(count), source=prologues_source(count))
