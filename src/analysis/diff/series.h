/*
 * A figure of one run, with how much it moved during that run.
 *
 * Neighbouring launches and steps are alike: clocks, caches and the host's load change slowly.
 * Taken as independent, a million launches would give an interval of nothing. So a run is cut into
 * a few long batches, and only their means are taken as independent.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    SERIES_BATCHES = 10,
    SLOT_COUNT = 2 * SERIES_BATCHES,
};

/* Consecutive observations, summed in slots of about equal size. It starts zeroed. */
struct slots {
    double sums[SLOT_COUNT];
    uint64_t counts[SLOT_COUNT];
    /* For slots_append(): the slot that is being filled, and how often their size has doubled. */
    uint32_t current, doublings;
};

/* For a number of observations that is not known ahead. */
void slots_append(struct slots *slots, double value);

/* It starts zeroed, as a figure of 0 that never moved. */
struct series {
    double value;
    /* What the figure would be, had all the run been like each tenth of it. */
    double batches[SERIES_BATCHES];
    /* The part of `value` that was observed only once. */
    double blind;
    /* The largest part that was observed more often, and in how many batches. */
    double largest;
    uint32_t support;
};

/* The mean of the observations. */
struct series series_of(const struct slots *slots);

/* Batches add in step, so parts that move together widen the interval. */
void series_add(struct series *into, const struct series *from, double factor);

/* A change as a fraction, with its 95% interval. Any of them can be NAN. */
struct change {
    double value, low, high;
};

/* The mean of the runs' values. */
double series_mean(const struct series *runs, size_t count);

/*
 * From the mean of the base runs to that of the new. Where a side has several runs, the noise is
 * that between them; else it is that within each run, which is only a part of it.
 */
struct change series_compare(const struct series *base, size_t base_count, const struct series *new,
                             size_t new_count);

/* Rounds a time that is not negative, and keeps it in range whatever a trace held. */
static inline uint64_t whole_ns(double ns)
{
    return ns < 0x1p63 ? (uint64_t)(ns + 0.5) : UINT64_C(1) << 63;
}
