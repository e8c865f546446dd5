/* Gives stacks their ids, and defines each the first time that any thread sees it. */
#pragma once

#include <stdint.h>

#include "agent/stack/python_stack.h"
#include "agent/stack/unwind.h"
#include "base/map.h"

struct operators;

/* Whom a thread works for; see struct wire_stack. All zero for a thread that works for itself. */
struct stack_caller {
    uint32_t stack, tid;
    bool is_unknown;
    /* `stack` is not where `tid` waits, but where the running autograd node was made. */
    bool is_origin;
};

struct stack_parts {
    struct native_stack native;
    /* With `python` NULL there are no Python frames. */
    const struct python *python;
    const struct python_stack *python_stack;
    uint64_t python_hash;
    /* For another thread's Python frames, else NULL. */
    struct peeker *peeker;
    struct stack_caller caller;
    /* With --torch, the innermost `operator_count` of these belong to it. See operators.h. */
    bool is_torch;
    const struct operators *operators;
    uint32_t operator_count;
    uint64_t operator_hash;
};

/*
 * `seen` is the calling thread's own, and a stack that is in it costs one look-up and no lock.
 * Returns 0 for a stack that is empty or could not be defined.
 */
uint32_t stack_table_id(struct map *seen, const struct stack_parts *parts);
