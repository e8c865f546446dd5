/* A tally of work whose rows also have PC samples and counters. A ledger starts zeroed. */
#pragma once

#include <stdbool.h>

#include "analysis/counter_sums.h"
#include "analysis/stalls.h"
#include "analysis/tally.h"

/* What is not measured about some samples. */
enum guess {
    /* How many of a kernel's samples pass the filter. */
    GUESSED_AMOUNT = 1 << 0,
    GUESSED_REGION = 1 << 1,
    GUESSED_PATH = 1 << 2,
};

struct work_samples {
    /* False when nothing here was sampled, so that 0 is no measurement. */
    bool is_sampled;
    /* Bits of enum guess. */
    uint32_t guesses;
    uint64_t count;
    /* The time that the samples stand for where none was measured, or 0. */
    uint64_t estimated_ns;
    struct stall_counts stalls;
};

void work_samples_add(struct work_samples *sum, const struct work_samples *more);

/* `count`, or NONE64. */
static inline uint64_t work_samples_count(const struct work_samples *sum)
{
    return sum->is_sampled ? sum->count : NONE64;
}

struct ledger {
    struct tally tally;
    /* One for each of the tally's rows. */
    ARRAY(struct work_samples) samples;
    /* The same, or NULL; they are the run's. See counters.h. */
    ARRAY(struct counter_sums *) counters;
};

void ledger_deinit(struct ledger *ledger);
#define AUTO_LEDGER CLEANUP(ledger_deinit)

/* `row` or `samples` may be NULL. Returns the index of the line. */
size_t ledger_add(struct ledger *ledger, const struct totals_key *key, const struct totals_row *row,
                  const struct work_samples *samples);

/* Adds the line if it is new. The result is valid until the next change. */
struct counter_sums **ledger_counters(struct ledger *ledger, const struct totals_key *key);

/* A row as reports give it. NONE64 is not known: a graph's kernels can be sampled and not counted.
 */
struct ledger_line {
    const struct totals_row *totals;
    const struct work_samples *samples;
    /* NULL if no launch was measured. */
    const struct counter_sums *counters;
    uint64_t count;
    /* Measured and estimated time together. */
    uint64_t total_ns;
};

struct ledger_line ledger_line(const struct ledger *ledger, size_t index);
