/*
 * A thread's Python frames, read without the GIL. `peeker` is NULL for the calling thread: it is
 * inside our hook, so its frames stand still and keep their code objects alive.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/peek.h"
#include "agent/stack/python_runtime.h"
#include "wire/stack_record.h"

struct python_site {
    uintptr_t code;
    /* Of the instruction, in bytes; negative before the first. */
    int32_t offset;
    bool is_entry, is_generator;
};

struct python_stack {
    /* The PyThreadState of the last python_stack_walk_own(), or 0. */
    uintptr_t own_state;
    uint32_t count;
    bool truncated;
    /* Innermost first. */
    struct python_site sites[WIRE_MAX_PYTHON_FRAMES];
};

/* The code of the outermost frame, or 0. */
static inline uintptr_t python_stack_root(const struct python_stack *stack)
{
    return stack->count ? stack->sites[stack->count - 1].code : 0;
}

/* Walks the calling thread, which may have no frames. Returns python_stack_hash(). */
uint64_t python_stack_walk_own(const struct python *python, struct python_stack *stack);

/* Walks a PyThreadState. False when it did not read as a stack, as a running thread may not. */
bool python_stack_walk_other(const struct python *python, struct peeker *peeker,
                             uintptr_t thread_state, struct python_stack *stack);

/* Stacks with equal hashes have equal frames. */
uint64_t python_stack_hash(const struct python *python, struct peeker *peeker,
                           const struct python_stack *stack);

/* Names up to stack->count frames, those that Python itself shows. False if a name was lost. */
bool python_stack_describe(const struct python *python, struct peeker *peeker,
                           const struct python_stack *stack, struct wire_python_frame *frames,
                           uint32_t *count);
