#include "analysis/ledger.h"

#include <stdlib.h>

void work_samples_add(struct work_samples *sum, const struct work_samples *more)
{
    sum->is_sampled |= more->is_sampled;
    sum->guesses |= more->guesses;
    sum->count = sum_of(sum->count, more->count);
    sum->estimated_ns = sum_of(sum->estimated_ns, more->estimated_ns);
    stall_counts_merge(&sum->stalls, &more->stalls);
}

void ledger_deinit(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->samples.count; i++)
        stall_counts_deinit(&ledger->samples.items[i].stalls);
    free(ledger->samples.items);
    free(ledger->counters.items);
    tally_deinit(&ledger->tally);
}

size_t ledger_add(struct ledger *ledger, const struct totals_key *key, const struct totals_row *row,
                  const struct work_samples *samples)
{
    static const struct totals_row no_work = {.bytes = NONE64};
    size_t index = tally_add(&ledger->tally, key, row ? row : &no_work);
    ARRAY_EXTEND(&ledger->samples, index + 1);
    ARRAY_EXTEND(&ledger->counters, index + 1);
    if (samples)
        work_samples_add(&ledger->samples.items[index], samples);
    return index;
}

struct counter_sums **ledger_counters(struct ledger *ledger, const struct totals_key *key)
{
    size_t index = ledger_add(ledger, key, NULL, NULL);
    return &ledger->counters.items[index];
}

struct ledger_line ledger_line(const struct ledger *ledger, size_t index)
{
    const struct totals_row *totals = &ledger->tally.rows.items[index];
    const struct work_samples *samples = &ledger->samples.items[index];
    return (struct ledger_line){
        .totals = totals,
        .samples = samples,
        .counters = ledger->counters.items[index],
        .count = totals->count ? totals->count : NONE64,
        .total_ns = sum_of_known(times_of(totals).total_ns,
                                 samples->estimated_ns ? samples->estimated_ns : NONE64),
    };
}
