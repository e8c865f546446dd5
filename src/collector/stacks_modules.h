/* The traced process's modules, and the frames at each address in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "collector/stacks_names.h"
#include "trace/definitions.h"
#include "wire/records.h"

/* What one address of a stack stands for. */
struct site {
    /* Where its module starts, or 0. */
    uint64_t module_start;
    enum code_role role;
    /* Whether a symbol covers it. */
    bool is_named;
    /* Outermost first, and at least one; all but the first were inlined. */
    size_t frame_count;
    struct trace_frame frames[];
};

struct module;

/* Zeroed, but for `definitions`. */
struct modules {
    struct definitions *definitions;
    ARRAY(struct module *) loaded;
    struct site *nowhere;
};

void modules_deinit(struct modules *modules);

/* `path` is a string of the trace. False if the record makes no sense. */
bool modules_add(struct modules *modules, const struct wire_module *record, uint32_t path);

/* The start of the module that holds an address, or 0. */
uint64_t modules_start_of(const struct modules *modules, uint64_t address);

/* For a native frame of a WIRE_STACK. The result is valid until the next modules_add(). */
const struct site *modules_find_site(struct modules *modules, uint64_t frame);
