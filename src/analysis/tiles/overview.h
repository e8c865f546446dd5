/* The GPU time of every process in a few equal buckets, from the stored totals if no filter is set.
 */
#pragma once

#include "analysis/intervals.h"
#include "analysis/pass.h"
#include "analysis/tiles/tile.h"

struct overview {
    /* On the trace's clock. A bucket is `1 << shift` wide. */
    uint64_t from;
    unsigned shift;
    size_t bucket_count;
    /* `bucket_count` for each of the run's processes. Work that overlaps adds up. */
    uint64_t *busy_ns;
    /* About when half of all that time had passed. */
    uint64_t middle;
};

/* The buckets cover `time`. */
void overview_init(struct overview *overview, struct run *run, struct interval time);
void overview_deinit(struct overview *overview);

/* Whether the stored totals can answer for the run's filter, so that no event is read. */
bool overview_is_stored(const struct run *run);

/* Initializes a tile with the overview's buckets for each stream. Needs overview_is_stored(). */
void overview_sketch(const struct overview *overview, struct open_process *process,
                     struct tile *tile);
