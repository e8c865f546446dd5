/* Sums rows of totals under keys of the caller's choice. A tally starts zeroed. */
#pragma once

#include "analysis/sums.h"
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

/* As histogram_quantile(), but within the extremes of its values. */
uint64_t quantile_within(const struct histogram *histogram, double fraction, uint64_t min,
                         uint64_t max);
