/* Turns the agent's stacks into call paths: names the frames, and merges Python's with native. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "collector/ids.h"
#include "trace/definitions.h"
#include "wire/stack_record.h"

struct stacks;

/* `strings` maps the agent's strings to the trace's. Both arguments outlive the result. */
struct stacks *stacks_create(struct definitions *definitions, const struct id_table *strings);
void stacks_destroy(struct stacks *stacks);

/* The record has header.size bytes, at least its fixed part. False if it makes no sense. */
bool stacks_add_module(struct stacks *stacks, const struct wire_module *record);
bool stacks_add(struct stacks *stacks, const struct wire_stack *record);

struct stack_path {
    uint32_t path;
    /* The thread whose open regions enclose this one's, or 0. */
    uint32_t caller_tid;
};

/* All zero for an unknown id. */
struct stack_path stacks_find(const struct stacks *stacks, uint32_t id);
