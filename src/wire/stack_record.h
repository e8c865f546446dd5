/* WIRE_STACK: a call stack, defined the first time that it is seen. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "wire/records.h"

enum {
    WIRE_MAX_NATIVE_FRAMES = 512,
    WIRE_MAX_PYTHON_FRAMES = 512,
    WIRE_MAX_OPERATORS = 64,
};

/* Set in a native frame that a signal interrupted: it is the instruction, not a return address. */
#define WIRE_FRAME_EXACT (UINT64_C(1) << 63)

enum wire_stack_flag {
    /* A walk ended before the outermost frame. */
    WIRE_STACK_NATIVE_TRUNCATED = 1 << 0,
    WIRE_STACK_PYTHON_TRUNCATED = 1 << 1,
    /* The thread works for another thread, which could not be told with certainty. */
    WIRE_STACK_CALLER_UNKNOWN = 1 << 2,
    /* The caller is the operator whose autograd node this is, and the frames start at that node. */
    WIRE_STACK_BACKWARD = 1 << 3,
    /* It was taken under --torch. */
    WIRE_STACK_TORCH = 1 << 4,
};

struct wire_python_frame {
    /* Strings. */
    uint32_t function, file;
    uint32_t line;
    /* Whether it is the outermost frame of one native call of the interpreter's loop. */
    uint32_t is_entry;
};

struct wire_operator {
    /* A string. */
    uint32_t name;
    /* How many of the native frames are inside it. */
    uint32_t frames_inside;
};

struct wire_stack {
    struct wire_header header;
    uint32_t id, flags;
    /* The stack and the thread that this thread works for, as autograd's does; or 0. */
    uint32_t caller, caller_tid;
    uint32_t native_count, python_count, operator_count, unused;
    /* The address of the Python interpreter's loop, or 0. */
    uint64_t interpreter;
    /* Addresses, and after them the Python frames; both innermost first. Then the operators,
     * outermost first. */
    uint64_t native[];
};

/* Up to the operators. */
static inline size_t wire_stack_size(uint32_t native_count, uint32_t python_count)
{
    return sizeof(struct wire_stack) + native_count * sizeof(uint64_t) +
           python_count * sizeof(struct wire_python_frame);
}

static inline size_t wire_stack_full_size(const struct wire_stack *record)
{
    return wire_stack_size(record->native_count, record->python_count) +
           record->operator_count * sizeof(struct wire_operator);
}
