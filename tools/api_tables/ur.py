"""Unified Runtime, whose header tells in comments how each parameter is used."""

import re
from pathlib import Path
from typing import Callable, Sequence

from .headers import Headers, enumerators, pointee_of, read_header
from .model import (POINTER_SIZE, Api, Function, Kind, Passing, Reference, Type, choice, constants,
                    hexadecimal, make, pointer)
from .rules import Action, Field, Rules, array, fields_of, sized

HEADER = "ur_api.h"
SOURCE = f"#include <stdbool.h>\n#include <{HEADER}>"

FUNCTION = re.compile(r"UR_APICALL\s+(?P<owner>\w+)\((?P<body>.*?)\);\n", re.DOTALL)
TYPE = re.compile(r"^typedef (?:struct|enum)\s+(?P<owner>\w+) \{(?P<body>.*?)^\}",
                  re.DOTALL | re.M)
# The tags that open a comment, and the name that the following line declares.
TAGGED = re.compile(r"/// (\[.*)\n(?:\s*///.*\n)*[^,;=\[]*?(\w+)\s*(?:[,;=\[]|\Z)")


def read_tags(text: str) -> dict[str, str]:
    """From "owner.name" to its comment's first line, such as "[in][range(0, count)] events"."""
    return {f"{block['owner']}.{name}": tags
            for block in (*FUNCTION.finditer(text), *TYPE.finditer(text))
            for tags, name in TAGGED.findall(block["body"])}


def enum_types(headers: Headers) -> dict[str, Type]:
    """Without the constant that only fixes their size. ur_x_flags_t holds ur_x_flag_t."""
    types = {}
    for name, ctype in headers.typedefs.items():
        values = {key: value for key, value in enumerators(ctype).items()
                  if not key.endswith("_FORCE_UINT32")}
        if values:
            types[name] = constants(Kind.ENUM, 4, values)
        if values and name.endswith("_flag_t"):
            types[name.removesuffix("_t") + "s_t"] = constants(Kind.FLAGS, 4, values)
    return types


def as_written(room: Field, written: Field | None,
               extent: Callable[[tuple[Reference, ...]], Type]) -> Type:
    """As much as a call says that it wrote. Where the program does not ask, all of the room."""
    whole = extent((room.reference(),))
    if not written:
        return whole
    is_null = Reference(written.offset, POINTER_SIZE, written.hops)
    return choice(is_null, {0: whole}, extent((room.reference(), written.reference())))


class Annotations:
    def __init__(self, text: str):
        self.tags = read_tags(text)

    def of(self, field: Field) -> str:
        return self.tags.get(f"{field.owner}.{field.name}", "")

    def passings(self) -> list[tuple[str, Passing]]:
        """Some answers to queries are tagged as inputs too, though nothing reads them."""
        kinds = [(r"\[out\]|\[in,out\].*typename", Passing.OUT),
                 (r"\[in(,|\]\[)out\]", Passing.IN_OUT)]
        return [("|".join(re.escape(path) for path, tags in self.tags.items()
                          if re.match(pattern, tags)), passing) for pattern, passing in kinds
                ] + [(".*", Passing.IN)]

    def ranged(self, rules: Rules, field: Field) -> Type | None:
        match = re.search(r"\[range\(0, \*?(\w+)\)\]", self.of(field))
        room = field.sibling(match[1]) if match else None
        item = pointee_of(field.ctype)
        if not room or item is None:
            return None
        written = field.sibling(r"pNum\w+") if self.of(field).startswith("[out]") else None
        return pointer(as_written(
            room, written, lambda lengths: make(Kind.ARRAY, 0, rules.convert(item), (), lengths)))

    def queried(self, rules: Rules, field: Field) -> Type | None:
        """A value whose type stands in the comment of the constant that asks for it."""
        match = re.search(r"\[typename\((\w+), (\w+)\)\]", self.of(field))
        if not match:
            return None
        query, room = field.siblings[match[1]], field.siblings[match[2]]
        return pointer(as_written(room, field.sibling("pPropSizeRet"),
                                  lambda lengths: self.answer(rules, query, lengths)))

    def answer(self, rules: Rules, query: Field, lengths: tuple[Reference, ...]) -> Type:
        cases = {}
        for constant in rules.convert(query.ctype).members:
            tags = self.tags.get(f"{query.ctype.spelling}.{constant.name}", "")
            answer = re.match(r"\[(?:::)?(\w+)(\[\d*\])?\]", tags)
            if answer and answer[1] == "char":
                cases[constant.value] = make(Kind.TEXT, lengths=lengths)
            elif answer and answer[1] in rules.headers.typedefs:
                value = rules.convert(rules.headers.typedefs[answer[1]])
                cases[constant.value] = value if not answer[2] else make(
                    Kind.ARRAY, 0, value, lengths=lengths, counts_bytes=True)
        return choice(query.reference(), cases, make(Kind.BYTES, lengths=lengths))


def kernel_argument(rules: Rules, field: Field) -> Type | None:
    size = field.sibling("argSize")
    if not size:
        return None
    words = {width: hexadecimal(width) for width in (1, 2, 4, 8)}
    return pointer(choice(size.reference(), words, make(Kind.BYTES, lengths=(size.reference(),))))


def rules_for(headers: Headers, annotations: Annotations) -> Rules:
    actions: list[tuple[str, Action]] = [
        (r".*\.p(New|Suggested)?(Global|Local)Work(Offset|Size)",
         array("workDim|newWorkDim|numWorkDim", count=3)),
        (r".*\.pArgValue", kernel_argument),
        (r".*\.pPattern", sized(Kind.BYTES, "patternSize")),
        # Arrays whose comments lack a range.
        (r".*\.pSyncPointWaitList", array("numSyncPointsInWaitList")),
        (r".*\.pBinaries", array("NumBinaries")),
        (r".*\.pSpecConstants", array("count")),
        (r".*", annotations.ranged),
        (r".*", annotations.queried),
    ]
    return Rules(headers, actions, annotations.passings(), enum_types(headers))


def function_of(rules: Rules, name: str, structure: str) -> Function:
    """The structure holds a pointer to each argument, in their order."""
    arguments = list(rules.headers.functions[name].get_arguments())
    slots = fields_of(name, rules.headers.typedefs[structure])
    return Function(name, rules.parameters([
        Field(name, argument.spelling, argument.type, slot.offset, hops=1)
        for argument, slot in zip(arguments, slots, strict=True)]))


def generate(include_dirs: Sequence[Path]) -> Api:
    text = read_header(include_dirs, HEADER)
    headers = Headers(include_dirs, SOURCE, standard="gnu2x")
    rules = rules_for(headers, Annotations(text))
    structures = re.findall(r"Function parameters for\s+(?:/// )?(\w+).*?typedef struct\s+(\w+)",
                            text, re.DOTALL)
    functions = [function_of(rules, name, structure) for name, structure in structures]
    major, minor = divmod(headers.constants["UR_API_VERSION_CURRENT"], 1 << 16)
    return Api(dict(enumerate(functions, 1)), rules.named["ur_result_t"], is_indirect=True,
               header=f"\n#define UR_MAJOR {major}\n#define UR_MINOR {minor}\n")
