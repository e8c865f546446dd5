/*
 * Where each CPython version keeps what a stack needs, in bytes, on 64-bit little-endian Linux.
 * tests/e2e/test_python_layouts.py compares the table with every interpreter's headers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A member that this version does not have. */
#define PYTHON_ABSENT UINT8_MAX

struct python_layout {
    uint8_t minor;
    bool free_threaded;
    struct {
        uint8_t type, size, bytes_data;
    } object;
    struct {
        /* `frame` leads to a _PyCFrame, where `cframe_frame` is present. */
        uint8_t frame, cframe_frame, pthread;
    } thread;
    struct {
        /* `instruction` is an index up to 3.10, and then a pointer. */
        uint8_t previous, code, instruction, owner, is_entry, bytecode_copy;
    } frame;
    struct {
        uint8_t name, file, first_line, line_table;
        uint8_t bytecode, first_traceable, version, bytecode_copies;
    } code;
    struct {
        /* `kind_shift` is a bit number in `state`. The compact and ASCII bits follow the kind. */
        uint8_t length, state, kind_shift, ascii_data, compact_data;
    } text;
};

/* What all versions agree on. */
enum {
    PYTHON_THREAD_PREVIOUS = 0,
    PYTHON_THREAD_NEXT = 8,
    PYTHON_OWNER_GENERATOR = 1,
    /* From this owner on, a frame only marks a native call of the interpreter's loop. */
    PYTHON_OWNER_SHIM = 3,
    PYTHON_CODE_TAG_BITS = 3,
    PYTHON_BYTECODE_COPIES_ITEMS = 8,
    PYTHON_INSTRUCTION_SIZE = 2,
};

/* For Python 3.`minor`; NULL when unknown. */
const struct python_layout *python_layout_find(unsigned minor, bool free_threaded);
