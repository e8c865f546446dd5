/* The GPU time of every process in a few equal buckets, from the stored totals if no filter is set.
 */
#pragma once

#include "analysis/intervals.h"
#include "analysis/run.h"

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
