/*
 * Where some launches stand under the roofs of their GPU: the peak of each precision's arithmetic,
 * and the peak of its memory. Every peak is measured, at the clock rate that the launches had.
 */
#pragma once

#include "analysis/counter_sums.h"
#include "base/metrics/presets.h"

/* Every member is NAN if it was not measured. */
struct roofline_load {
    /* Operations or bytes. */
    double total, per_second;
    /* The part of the time that they would take at the peak. */
    double share;
};

struct roofline {
    struct roofline_load precisions[PRECISION_COUNT], memory;
    /* The part of the time that the nearest roof explains, or NAN unless all roofs are known. */
    double share;
    /* That roof is the memory's. */
    bool is_under_memory;
};

/* `sums` may be NULL. */
struct roofline roofline_of(const struct counter_sums *sums);

/* The precision with the greatest share, or PRECISION_COUNT if no operation was counted. */
enum precision roofline_main_precision(const struct roofline *roofline);

/* "memory", "compute", "neither" when both roofs are far away, or NULL. */
const char *roofline_bound(const struct roofline *roofline);

/*
 * Several kernels, one after another. Each has its own roof, so their sums alone would show a
 * memory-bound and a compute-bound kernel as half of each. It starts zeroed.
 */
struct roofline_mix {
    struct counter_sums sums;
    /* The measured time; what it would be at the roofs; and how much of that is at the memory's. */
    double total_ns, least_ns, memory_ns;
};

void roofline_mix_add(struct roofline_mix *mix, const struct counter_sums *kernel);
struct roofline roofline_of_mix(const struct roofline_mix *mix);
