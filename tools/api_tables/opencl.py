"""OpenCL: the dispatch table's functions by their slots, and the extensions' after them."""

import re
from pathlib import Path
from typing import Sequence

from .headers import Headers, pointee_of
from .model import (ADDRESS, KERNEL, POINTER_SIZE, STRING, Api, Function, Kind, Member, Passing,
                    Reference, Type, choice, constants, hexadecimal, make, pointer)
from .opencl_constants import ERRORS, EXECUTION_STATUS, FILES, Groups, named_types, read_groups
from .opencl_wrappers import WRITTEN, Prototype, read_prototypes, wrappers_header, wrappers_source
from .rules import HIDDEN, Action, Field, Rules, always, array, fields_of, sized

SOURCE = """
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <CL/cl_icd.h>
"""

SIZE = make(Kind.UNSIGNED, 8)
TEXT, SIZES, HANDLES = "text", "sizes", "handles"

# What a query answers, or a property holds: one of the three words above, or a type's name. The
# rest are numbers of the size that the runtime reports.
VALUE_TYPES = [
    (r"\w+_(NUMERIC_VERSION|WITH_VERSION)(_KHR)?", None),
    (r"\w+_(NAMES?|VENDOR|PROFILE|EXTENSIONS|BUILT_IN_KERNELS|SOURCE|BUILD_LOG|BUILD_OPTIONS"
     r"|ATTRIBUTES|ICD_SUFFIX_KHR|SPIR_VERSIONS|CONFORMANCE_VERSION_PASSED)"
     r"|CL_(PLATFORM|DEVICE|DRIVER)_(OPENCL_C_|IL_)?VERSION(_KHR)?", TEXT),
    (r"\w+_(WORK_ITEM_SIZES|BINARY_SIZES|COMPILE_WORK_GROUP_SIZE|GLOBAL_WORK_SIZE)", SIZES),
    (r"CL_(CONTEXT|PROGRAM)_DEVICES|CL_PROGRAM_BINARIES", HANDLES),
    (r"\w+_(PLATFORM|CONTEXT|PROGRAM|COMMAND_QUEUE|HOST_PTR|MEMOBJECT|PARENT_DEVICE)"
     r"|CL_QUEUE_DEVICE(_DEFAULT)?|CL_IMAGE_BUFFER|CL_MEM_ALLOC_(BASE_PTR|DEVICE)_INTEL",
     "cl_context"),
    (r"\w+_(SUPPORT|AVAILABLE|ENDIAN_LITTLE|UNIFIED_MEMORY|NORMALIZED_COORDS|USES_SVM_POINTER"
     r"|INTEROP_USER_SYNC)", "cl_bool"),
    (r"CL_DEVICE_TYPE", "cl_device_type"),
    (r"CL_DEVICE_\w+_FP_CONFIG", "cl_device_fp_config"),
    (r"CL_DEVICE_GLOBAL_MEM_CACHE_TYPE", "cl_device_mem_cache_type"),
    (r"CL_DEVICE_LOCAL_MEM_TYPE", "cl_device_local_mem_type"),
    (r"CL_DEVICE_EXECUTION_CAPABILITIES", "cl_device_exec_capabilities"),
    (r"CL_DEVICE_SVM_CAPABILITIES", "cl_device_svm_capabilities"),
    (r"CL_DEVICE_ATOMIC_\w+_CAPABILITIES", "cl_device_atomic_capabilities"),
    (r"CL_(DEVICE_)?QUEUE_(ON_HOST_|ON_DEVICE_)?PROPERTIES", "cl_command_queue_properties"),
    (r"CL_QUEUE_PRIORITY_KHR", "cl_queue_priority_khr"),
    (r"CL_MEM_TYPE", "cl_mem_object_type"),
    (r"CL_MEM_FLAGS", "cl_mem_flags"),
    (r"CL_MEM_ALLOC_TYPE_INTEL", "cl_unified_shared_memory_type_intel"),
    (r"CL_IMAGE_FORMAT", "cl_image_format"),
    (r"CL_SAMPLER_ADDRESSING_MODE", "cl_addressing_mode"),
    (r"CL_SAMPLER_(MIP_)?FILTER_MODE", "cl_filter_mode"),
    (r"CL_SAMPLER_LOD_M\w+", "cl_float"),
    (r"CL_PROGRAM_BUILD_STATUS", "cl_build_status"),
    (r"CL_PROGRAM_BINARY_TYPE", "cl_program_binary_type"),
    (r"CL_KERNEL_ARG_ADDRESS_QUALIFIER", "cl_kernel_arg_address_qualifier"),
    (r"CL_KERNEL_ARG_ACCESS_QUALIFIER", "cl_kernel_arg_access_qualifier"),
    (r"CL_KERNEL_ARG_TYPE_QUALIFIER", "cl_kernel_arg_type_qualifier"),
    (r"CL_EVENT_COMMAND_TYPE", "cl_command_type"),
    (r"CL_EVENT_COMMAND_EXECUTION_STATUS", EXECUTION_STATUS),
]


def value_type_name(constant: str) -> str | None:
    return next((name for pattern, name in VALUE_TYPES if re.fullmatch(pattern, constant)), None)


def type_named(rules: Rules, name: str | None) -> Type | None:
    if name in rules.headers.typedefs:
        return rules.convert(rules.headers.typedefs[name])
    return rules.named.get(name or "")


def answer(rules: Rules, field: Field) -> Type | None:
    """The value that a clGet*Info function writes."""
    query, room, written = (field.sibling(name)
                            for name in ("param_name", "param_value_size", WRITTEN))
    if not query or not room or not written:
        return None
    lengths = (room.reference(), written.reference())
    unknown = make(Kind.BYTES, lengths=lengths)
    number = choice(written.reference(), {4: make(Kind.UNSIGNED, 4), 8: SIZE}, unknown)
    runs = {TEXT: make(Kind.TEXT, lengths=lengths),
            SIZES: make(Kind.ARRAY, 0, SIZE, lengths=lengths, counts_bytes=True),
            HANDLES: make(Kind.ARRAY, 0, ADDRESS, lengths=lengths, counts_bytes=True)}
    cases = {}
    for constant in rules.convert(query.ctype).members:
        name = value_type_name(constant.name)
        cases[constant.value] = runs.get(name or "") or type_named(rules, name) or number
    return pointer(choice(query.reference(), cases, unknown))


def raw_value(size_name: str) -> Action:
    """Bytes of no known type. Those of a word's size may be a handle, and read best as one."""
    def action(rules: Rules, field: Field) -> Type | None:
        size = field.sibling(size_name)
        if not size:
            return None
        words = {width: hexadecimal(width) for width in (1, 2, 4, 8)}
        return pointer(choice(size.reference(), words,
                              make(Kind.BYTES, lengths=(size.reference(),))))
    return action


def properties(groups: Groups) -> Action:
    def action(rules: Rules, field: Field) -> Type | None:
        word = pointee_of(field.ctype)
        if word is None:
            return None
        keys = rules.convert(word)
        if "partition" in word.spelling:
            return pointer(make(Kind.LIST, 0, keys))
        values = groups.get(word.get_declaration().spelling, {})
        members = [Member(name, value, type_named(rules, value_type_name(name)) or SIZE)
                   for name, value in values.items()]
        return pointer(make(Kind.PROPERTIES, 0, hexadecimal(8), tuple(members)))
    return action


def sources(rules: Rules, field: Field) -> Type:
    """With `lengths` the strings need not end in a zero, so only their addresses are safe."""
    lengths, count = field.siblings["lengths"], field.siblings["count"].reference()
    is_null = Reference(lengths.offset, POINTER_SIZE, hops=0)
    return pointer(choice(is_null, {0: make(Kind.ARRAY, 0, STRING, lengths=(count,))},
                          make(Kind.ARRAY, 0, ADDRESS, lengths=(count,))))


def rules_for(headers: Headers, groups: Groups) -> Rules:
    named = named_types(headers, groups)
    named[ERRORS] = result = constants(Kind.ENUM, 4, groups[ERRORS])
    named[EXECUTION_STATUS] = constants(Kind.ENUM, 4, groups[EXECUTION_STATUS] | groups[ERRORS])
    actions: list[tuple[str, Action]] = [
        (rf".*\.{WRITTEN}", always(HIDDEN)),
        (r".*\.errcode_ret", always(pointer(result))),
        (r".*\.(source_)?kernel", always(KERNEL)),
        (r".*\.(execution_status|command_exec_callback_type)", always(named[EXECUTION_STATUS])),
        (r"clGet.*\.param_value", answer),
        (r".*\.properties", properties(groups)),
        (r".*\.arg_value", raw_value("arg_size")),
        (r"clSet.*\.param_value", raw_value("param_value_size")),
        (r".*\.spec_value", raw_value("spec_size")),
        (r".*\.pattern", sized(Kind.BYTES, "pattern_size")),
        (r"clCreateSubBuffer\.buffer_create_info",
         lambda rules, field: pointer(rules.convert(headers.typedefs["cl_buffer_region"]))),
        (r"clCreateProgramWithSource\.strings", sources),
        (r".*\.binary_status", array("num_devices", element=result)),
        (r".*\.(platforms|devices|out_devices|kernels|image_formats|gl_formats)",
         array("num_entries|num_devices|num_kernels", WRITTEN)),
        (r".*\.(devices|device_list)", array("num_devices")),
        (r".*\.(lengths|binaries)", array("count|num_devices")),
        (r".*\.(input_headers|header_include_names)", array("num_input_headers")),
        (r".*\.input_programs", array("num_input_programs")),
        (r".*\.event_wait_list", array("num_events_in_wait_list")),
        (r".*\.event_list", array("num_events")),
        (r".*\.sync_point_wait_list", array("num_sync_points_in_wait_list")),
        (r".*\.(mem_objects|mem_list|args_mem_loc)", array("num_mem_objects|num_objects")),
        (r".*\.(svm_pointers|sizes)", array("num_svm_pointers")),
        (r".*\.sema_(objects|payload_list)", array("num_sema_objects")),
        (r".*\.queues", array("num_queues")),
        (r".*\.\w*(global|local)_work_(offset|size)", array("work_dim", count=3)),
        (r".*\.\w*(origin|region)", array(count=3)),
    ]
    passings = [
        (r".*\.errcode_ret", Passing.OUT_ALWAYS),
        (r".*\.(strings|binaries|header_include_names|args_mem_loc|svm_pointers|queues)",
         Passing.IN),
    ]
    return Rules(headers, actions, passings, named)


def function_of(rules: Rules, prototype: Prototype) -> Function:
    fields = [Field(prototype.name, name, ctype, offset)
              for name, ctype, offset in prototype.layout()]
    return Function(prototype.name,
                    rules.parameters(fields, ADDRESS if prototype.returns_value else None))


def generate(include_dirs: Sequence[Path]) -> Api:
    headers = Headers(include_dirs, SOURCE, FILES)
    rules = rules_for(headers, read_groups(headers, include_dirs))
    slots = [field.name for field in fields_of("", headers.typedefs["cl_icd_dispatch"])]
    prototypes = read_prototypes(headers, slots)
    return Api({number: function_of(rules, prototype) for number, prototype in prototypes.items()},
               rules.named[ERRORS], header=wrappers_header(prototypes),
               source=wrappers_source(prototypes))
