/* WIRE_STACK: a call stack, defined the first time that it is seen. */
#pragma once

#include <stdint.h>

#include "wire/records.h"

enum {
    WIRE_MAX_NATIVE_FRAMES = 512,
    WIRE_MAX_PYTHON_FRAMES = 512,
};

/* Set in a native frame that a signal interrupted: it is the instruction, not a return address. */
#define WIRE_FRAME_EXACT (UINT64_C(1) << 63)

enum wire_stack_flag {
    /* The walk ended before the outermost frame. */
    WIRE_STACK_TRUNCATED = 1 << 0,
    /* The thread works for another thread, which could not be told with certainty. */
    WIRE_STACK_CALLER_UNKNOWN = 1 << 1,
};

struct wire_python_frame {
    /* Strings. */
    uint32_t function, file;
    uint32_t line;
    /* Whether it is the outermost frame of one native call of the interpreter's loop. */
    uint32_t is_entry;
};

/* Followed by `native_count` addresses of 64 bits, then the Python frames; both innermost first. */
struct wire_stack {
    struct wire_header header;
    uint32_t id, flags;
    /* The stack and the thread that this thread works for, as autograd's does; or 0. */
    uint32_t caller, caller_tid;
    uint32_t native_count, python_count;
};
