/* Stretches of time in rising order, none of which overlap. A list starts zeroed. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct interval {
    uint64_t start, end;
};

struct intervals {
    ARRAY(struct interval) list;
};

/* Starts must not fall. It joins the last one if less than `slack` lies between them. */
void intervals_add(struct intervals *intervals, struct interval interval, uint64_t slack);

/* The index of the first that ends after `time`, or their count. */
size_t intervals_find(const struct intervals *intervals, uint64_t time);

/* How many start at or before `time`. */
size_t intervals_begun(const struct intervals *intervals, uint64_t time);
