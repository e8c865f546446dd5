"""A wrapper for each OpenCL function, on the support in src/agent/opencl/wrapped.h.

OpenCL has no structures of parameters, so a wrapper makes one. Where a function fills an array,
that structure ends in one more member: a pointer to how much it wrote, which the wrapper asks for
even if the program did not.
"""

import re
from dataclasses import dataclass
from typing import Iterator, Sequence

from .headers import CType, Cursor, HeaderError, Headers

WRITTEN = "written"
# An array that a function fills, and where it says how much it wrote.
FILLED = {
    "param_value": "param_value_size_ret",
    "platforms": "num_platforms",
    "devices": "num_devices",
    "out_devices": "num_devices_ret|num_devices",
    "kernels": "num_kernels_ret",
    "image_formats": "num_image_formats",
    "gl_formats": "num_texture_formats",
}
# The handles that start with their vendor's dispatch table.
DISPATCHABLE = re.compile(
    r"cl_(platform_id|device_id|context|command_queue|mem|program|kernel|event|sampler)")
OBJECTS = {
    "clCreateContext": "opencl_context_vendor(properties, num_devices, devices)",
    "clCreateContextFromType": "opencl_context_vendor(properties, 0, NULL)",
    "clGetGLContextInfoKHR": "opencl_context_vendor(properties, 0, NULL)",
    "clCreateCommandBufferKHR": "num_queues && queues ? queues[0] : NULL",
}


@dataclass
class Prototype:
    name: str
    result: str
    parameters: dict[str, CType]

    @property
    def returns_value(self) -> bool:
        return self.result not in ("cl_int", "void")

    @property
    def filled(self) -> tuple[str, str] | None:
        for array, counts in FILLED.items():
            for count in counts.split("|"):
                if array in self.parameters and "*" in self.spelling(count):
                    return array, count
        return None

    def spelling(self, name: str) -> str:
        return str(self.parameters[name].spelling) if name in self.parameters else ""

    def members(self) -> dict[str, CType]:
        return self.parameters | ({WRITTEN: self.parameters[self.filled[1]]} if self.filled else {})

    def layout(self) -> Iterator[tuple[str, CType, int]]:
        """Every parameter is a scalar, and so is aligned to its size."""
        offset = 0
        for name, ctype in self.members().items():
            offset += -offset % ctype.get_size()
            yield name, ctype, offset
            offset += ctype.get_size()


def prototype_of(function: Cursor) -> Prototype:
    # The function's own type has arrays as pointers.
    decayed = function.type.get_canonical().argument_types()
    parameters = {parameter.spelling: adjusted if "[" in parameter.type.spelling else parameter.type
                  for parameter, adjusted in zip(function.get_arguments(), decayed)}
    if "" in parameters:
        raise HeaderError(f"a parameter of {function.spelling} has no name")
    return Prototype(function.spelling, function.result_type.spelling, parameters)


def read_prototypes(headers: Headers, slots: Sequence[str]) -> dict[int, Prototype]:
    """The slots of functions that exist only on Windows stay empty."""
    extensions = [name for name in headers.functions
                  if re.match("cl[A-Z]", name) and name not in slots]
    return {number: prototype_of(headers.functions[name])
            for number, name in enumerate([*slots, *extensions]) if name in headers.functions}


def object_of(prototype: Prototype) -> str:
    """What tells the vendor that a call is for."""
    first = next(iter(prototype.parameters), "")
    usual = first if DISPATCHABLE.fullmatch(prototype.spelling(first)) else "NULL"
    return OBJECTS.get(prototype.name, usual)


def result_of(prototype: Prototype) -> str:
    if "errcode_ret" in prototype.parameters:
        return "*errcode_ret"
    if prototype.result == "cl_int":
        return "returned"
    return "returned ? CL_SUCCESS : OPENCL_RETURNED_NULL" if "Alloc" in prototype.name else "0"


def declarations(members: dict[str, CType]) -> list[str]:
    return [f"__typeof__({ctype.spelling}) {name}" for name, ctype in members.items()]


def wrapper_text(number: int, prototype: Prototype) -> str:
    name, arguments = prototype.name, ", ".join(prototype.parameters)
    members = "".join(f"{text}; " for text in declarations(prototype.members()))
    initializers = ", ".join(f".{name} = {name}" for name in prototype.parameters)
    lines = [f"struct {{ {members or 'char none; '}}} parameters = {{{initializers or 0}}};"]
    if "errcode_ret" in prototype.parameters:
        lines.append("errcode_ret = OPENCL_ERROR_SLOT(errcode_ret);")
    if prototype.filled:
        array, count = prototype.filled
        lines += [f"__typeof__(*{count}) own_count = 0;",
                  f"parameters.{WRITTEN} = {count} = {array} && !{count} ? &own_count : {count};"]
    kernel = next((name for name in prototype.parameters
                   if prototype.spelling(name) == "cl_kernel"), "NULL")
    lines += ["struct opencl_wrapped wrapped;",
              f"__typeof__(wrap_{name}) *inner = opencl_wrapped_begin(&wrapped, {number}, "
              f"&parameters, {object_of(prototype)}, {kernel});"]
    if prototype.result == "void":
        lines += [f"inner({arguments});", "opencl_wrapped_end(&wrapped, CL_SUCCESS, NULL);"]
    else:
        lines += [f"{prototype.result} returned = inner({arguments});",
                  f"opencl_wrapped_end(&wrapped, {result_of(prototype)}, &returned);",
                  "return returned;"]
    signature = ", ".join(declarations(prototype.parameters)) or "void"
    body = "".join(f"    {line}\n" for line in lines)
    return f"static {prototype.result} wrap_{name}({signature})\n{{\n{body}}}\n"


def wrappers_header(prototypes: dict[int, Prototype]) -> str:
    return (f"\nenum {{ OPENCL_TABLE_SIZE = {max(prototypes) + 1} }};\n\n"
            "/* The wrapper of the table's function with this number, or NULL. */\n"
            "void *opencl_wrapper(uint32_t number);\n\n"
            "/* Whether its arguments tell which vendor a call is for. */\n"
            "bool opencl_wrapper_knows_vendor(uint32_t number);\n")


def wrappers_source(prototypes: dict[int, Prototype]) -> str:
    """A switch, unlike an array of pointers, needs no relocations."""
    return "\n".join([
        '\n#include "agent/opencl/wrapped.h"\n',
        *(wrapper_text(number, prototype) for number, prototype in prototypes.items()),
        "void *opencl_wrapper(uint32_t number)\n{\n    switch (number) {",
        *(f"    case {number}: return (void *)wrap_{prototype.name};"
          for number, prototype in prototypes.items()),
        "    default: return NULL;\n    }\n}\n",
        "bool opencl_wrapper_knows_vendor(uint32_t number)\n{\n    switch (number) {",
        *(f"    case {number}:" for number, prototype in prototypes.items()
          if object_of(prototype) == "NULL"),
        "        return false;\n    default: return true;\n    }\n}\n",
    ])
