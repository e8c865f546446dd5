/* One node of a timemory graph, with only what a trace needs of it. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "import/json.h"

/* Texts belong to the table that was given to timemory_node_read(), and may be NULL. */
struct timemory_stall {
    const char *name;
    uint32_t index;
    /* `not_issued` can be NONE64. */
    uint64_t count, not_issued;
};

struct timemory_frame {
    const char *function, *file, *text;
    uint32_t line;
};

struct timemory_node {
    uint64_t depth;
    /* The region's name, or the kernel's. */
    const char *name, *domain;
    /* It says which instruction it is; timemory's own sums do not. */
    bool has_address;
    bool is_measured;
    uint64_t cubin, offset, function_index, dropped;
    /* The kernel's symbol. */
    const char *function;
    /* Those that have samples. */
    ARRAY(struct timemory_stall) stalls;
    /* Outermost first. */
    ARRAY(struct timemory_frame) source;
};

/* `node` starts zeroed. Deinit is due even when it fails. */
struct error *timemory_node_read(const struct json_value *value, struct intern *texts,
                                 struct timemory_node *node);
void timemory_node_deinit(struct timemory_node *node);
