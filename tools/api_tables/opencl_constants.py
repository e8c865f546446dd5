"""OpenCL's constants are macros. Only the comment above a run of them says which type they have."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Sequence

from .headers import Headers, names_of, read_header
from .model import Kind, Type, constants

FILES = ["CL/cl.h", "CL/cl_ext.h", "CL/cl_gl.h", "CL/cl_egl.h"]
# Comments in the middle of a run.
REMARK = re.compile(r"/\* (reserved|0x|These enumerants)")
ERRORS = "Error"
EXECUTION_STATUS = "command"
# The first of the values that are unique over all types.
FIRST_ENUMERANT = 0x900
FIRST_EXTENSION_ERROR = -1000

Groups = dict[str, dict[str, int]]


def read_groups(headers: Headers, include_dirs: Sequence[Path]) -> Groups:
    groups: Groups = defaultdict(dict)
    for file in FILES:
        current: list[str] = []
        for line in read_header(include_dirs, file).splitlines():
            if line.startswith("/*") and not REMARK.match(line):
                title = re.match(r"/\* (\w+)(?: (?:and|or) (cl_\w+))?", line)
                current = [name for name in title.groups() if name] if title else []
            macro = re.match(r"#define (CL_\w+)", line)
            if macro and macro[1] in headers.constants:
                for group in current:
                    groups[group][macro[1]] = headers.constants[macro[1]]

    # Older extensions have no such comments.
    for name, value in headers.matching(r"CL_\w+").items():
        if name.startswith("CL_DEVICE_") and FIRST_ENUMERANT <= value < 0x10000:
            if not any(name in groups[group] for group in groups if group in headers.typedefs):
                groups["cl_device_info"][name] = value
        elif value <= FIRST_EXTENSION_ERROR:
            groups[ERRORS][name] = value
    groups["cl_mem_properties"] |= headers.matching("CL_MEM_FLAGS")
    groups["cl_queue_properties"] |= headers.matching("CL_QUEUE_(PROPERTIES|SIZE)")
    groups["cl_queue_properties_khr"] = groups["cl_queue_properties"]
    groups["cl_sampler_properties"] |= groups["cl_sampler_info"]
    return groups


def named_types(headers: Headers, groups: Groups) -> dict[str, Type]:
    types = {}
    for name, values in groups.items():
        if name in headers.typedefs and values:
            ctype = headers.typedefs[name]
            kind = Kind.FLAGS if "cl_bitfield" in names_of(ctype) else Kind.ENUM
            types[name] = constants(kind, ctype.get_size(), values)
    return types
