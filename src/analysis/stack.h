/* The frames of one of the run's paths, as a list. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"
#include "trace/definitions.h"

/* `function`, `file` and `module` are NULL when unknown. */
struct stack_frame {
    const char *function, *file, *module;
    /* As in struct trace_frame. */
    uint64_t offset;
    uint32_t line, kind, flags;
    uint32_t id;
};

/* Outermost first. It starts zeroed and can be read into again. */
struct stack {
    ARRAY(struct stack_frame) frames;
};

void stack_deinit(struct stack *stack);
#define AUTO_STACK CLEANUP(stack_deinit)

void stack_read(struct stack *stack, const struct definitions *definitions, uint32_t path);

/* The path that is the stack's frames under `parent`. */
uint32_t stack_store(const struct stack *stack, struct definitions *definitions, uint32_t parent);

/* 0 for a path of one frame, and for 0. */
uint32_t path_parent(const struct definitions *definitions, uint32_t path);

/* The innermost frame of a path that is not 0. */
struct stack_frame path_frame(const struct definitions *definitions, uint32_t path);

bool path_has_python(const struct definitions *definitions, uint32_t path);

/* A native or Python function, as opposed to an operator, a region or a note. */
bool frame_is_code(const struct stack_frame *frame);

/* NULL for a kind from a later version. */
const char *frame_kind_name(uint32_t kind);

/* What follows the last slash. */
const char *base_name(const char *file);
