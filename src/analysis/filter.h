/*
 * Which part of a run a report covers.
 *
 * An event belongs to the window in which it starts, with its whole duration. So durations stay
 * true, and the counts and sums of adjacent windows add up. Only busy and wall time are clipped.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vocabulary.h"

/*
 * What the run's totals tell apart. A program that puts the step's number into a region's name has
 * a row for each call path in each step, unless call paths or regions are summed over.
 */
enum detail {
    DETAIL_ALL,
    /* A key's `region` means nothing. */
    DETAIL_PATHS,
    /* The same, except for work that has no call path. */
    DETAIL_PATHS_ELSE_REGIONS,
    /* A key's `path` and `name` mean nothing, nor does a call's `region`. */
    DETAIL_REGIONS,
    /* `path` and `region` mean nothing, and only work is sure to have rows. */
    DETAIL_NAMES_OF_WORK,
};

struct filter {
    /* [from, to) in nanoseconds from the run's base time. */
    uint64_t from, to;
    /* Events inside a region of exactly this name, at any depth; or NULL. */
    const char *region;
    /* Kernels whose whole name holds a match of this extended regular expression; or NULL. */
    const char *kernel;
    /* Processes whose folder has this tag (trace/directory.h); or NULL. */
    const char *tag;
    /* Or NONE32. `device` indexes the run's devices. */
    uint32_t rank, device;
    /* With a count, only the processes whose number leaves `share` when it is divided by that. */
    uint32_t share, share_count;
    enum detail detail;
};

#define FILTER_NONE ((struct filter){.to = NONE64, .rank = NONE32, .device = NONE32})

static inline bool filter_selects_work(const struct filter *filter)
{
    return filter->kernel || filter->device != NONE32;
}

static inline bool filter_keeps_rank(const struct filter *filter, uint32_t rank)
{
    return filter->rank == NONE32 || rank == filter->rank;
}
