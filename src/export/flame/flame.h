/*
 * A run as flame graph tools want it: stacks, each with a sum for every kind of value. The sums are
 * those of the tree and idle views. Every text is printable.
 */
#pragma once

#include "base/intern.h"
#include "export/export.h"

struct flame_type {
    /* They last as long as the run. */
    const char *name, *unit;
};

/* Its texts are ids in `texts`. It has no padding. */
struct flame_frame {
    /* `title` has the place too. `file` may be 0, and `line` NONE32. */
    uint32_t name, title, file, line;
};

struct flame_stack {
    /* By the index of a type. Those beyond the end are 0. */
    ARRAY(uint64_t) sums;
};

struct flame {
    /* Only what was measured. */
    ARRAY(struct flame_type) types;
    /* The index of --value's type, or of the default. */
    size_t chosen;
    /* Of bytes, of struct flame_frame, and of frames' ids as uint32_t, outermost first. */
    struct intern texts, frames, paths;
    /* By the id of a path, less 1. */
    ARRAY(struct flame_stack) stacks;
};

/* Unless `wants_all`, it may leave out other types than the chosen one. `flame` starts zeroed. */
struct error *flame_init(struct flame *flame, struct run *run, const struct export_options *options,
                         bool wants_all);
void flame_deinit(struct flame *flame);
#define AUTO_FLAME CLEANUP(flame_deinit)

/* A stack's frames, outermost first. The last is the work, or the cause of idle time. */
const uint32_t *flame_path(const struct flame *flame, size_t stack, size_t *depth);

/* At most INT64_MAX. */
uint64_t flame_sum(const struct flame *flame, size_t stack, size_t type);
