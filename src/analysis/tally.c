#include "analysis/tally.h"

void tally_deinit(struct tally *tally)
{
    totals_table_deinit(&tally->rows);
}

size_t tally_add(struct tally *tally, const struct totals_key *key, const struct totals_row *row)
{
    struct totals_row *sum = totals_table_row(&tally->rows, key);
    size_t index = (size_t)(sum - tally->rows.items);
    sum->count = sum_of(sum->count, row->count);
    sum->bytes = sum_of_known(sum->bytes, row->bytes);
    if (!row->timed)
        return index;
    sum->timed = sum_of(sum->timed, row->timed);
    sum->total_ns = sum_of(sum->total_ns, row->total_ns);
    sum->min_ns = MIN_OF(sum->min_ns, row->min_ns);
    sum->max_ns = MAX_OF(sum->max_ns, row->max_ns);
    histogram_merge(&sum->durations, &row->durations);
    return index;
}

const struct totals_row *tally_find(const struct tally *tally, const struct totals_key *key)
{
    return totals_table_find(&tally->rows, key);
}

uint64_t quantile_within(const struct histogram *histogram, double fraction, uint64_t min,
                         uint64_t max)
{
    uint64_t value = histogram_quantile(histogram, fraction);
    return value == NONE64 ? NONE64 : MIN_OF(MAX_OF(value, min), max);
}

static uint64_t quantile(const struct totals_row *row, double fraction)
{
    return quantile_within(&row->durations, fraction, row->min_ns, row->max_ns);
}

struct times times_of(const struct totals_row *row)
{
    if (!row->timed)
        return (struct times){NONE64, NONE64, NONE64, NONE64, NONE64, NONE64};
    return (struct times){
        .total_ns = row->total_ns,
        .mean_ns = row->total_ns / row->timed,
        .min_ns = row->min_ns,
        .median_ns = quantile(row, 0.5),
        .p99_ns = quantile(row, 0.99),
        .max_ns = row->max_ns,
    };
}
