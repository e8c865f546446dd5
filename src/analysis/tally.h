/* Sums rows of totals under keys of the caller's choice. A tally starts zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/totals.h"

struct tally {
    struct totals_table rows;
};

void tally_deinit(struct tally *tally);
#define AUTO_TALLY CLEANUP(tally_deinit)

/* Adds `row`, whose own key is ignored. Returns the index of the row that it went into. */
size_t tally_add(struct tally *tally, const struct totals_key *key, const struct totals_row *row);

/* NULL for a key that was never added. */
const struct totals_row *tally_find(const struct tally *tally, const struct totals_key *key);

/* A row's times as reports give them: NONE64 when nothing in it was timed. */
struct times {
    uint64_t total_ns, mean_ns, min_ns, median_ns, p99_ns, max_ns;
};

struct times times_of(const struct totals_row *row);

/* A sum that stops below NONE64, so that no file can make it wrap or read as not measured. */
static inline uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + b < a || a + b == NONE64 ? NONE64 - 1 : a + b;
}

/* The same, where NONE64 stands for nothing yet. */
static inline uint64_t sum_of_known(uint64_t a, uint64_t b)
{
    if (a == NONE64 || b == NONE64)
        return MIN_OF(a, b);
    return sum_of(a, b);
}
