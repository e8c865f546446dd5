#include "trace/sample_sums.h"

#include <stdlib.h>

void sample_sums_add(struct sample_sums *sums, const struct trace_samples *samples)
{
    bool added;
    uint32_t id = intern_add(&sums->keys, &samples->key, sizeof(samples->key), &added);
    if (added)
        ARRAY_PUSH(&sums->rows, (struct trace_samples){.key = samples->key});

    struct trace_samples *row = &sums->rows.items[id - 1];
    bool is_measured = row->not_issued != NONE64 && samples->not_issued != NONE64;
    row->not_issued = is_measured ? row->not_issued + samples->not_issued : NONE64;
    row->count += samples->count;
    sums->total += samples->count;
}

static int compare(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_rows(const void *left, const void *right)
{
    const struct trace_samples_key *a = left, *b = right;
    int order = compare(a->region, b->region);
    order = order ? order : compare(a->path, b->path);
    order = order ? order : compare(a->instruction, b->instruction);
    return order ? order : compare(a->stall, b->stall);
}

void sample_sums_sort(struct sample_sums *sums)
{
    if (sums->rows.count)
        qsort(sums->rows.items, sums->rows.count, sizeof(*sums->rows.items), compare_rows);
}

void sample_sums_clear(struct sample_sums *sums)
{
    intern_deinit(&sums->keys);
    free(sums->rows.items);
    *sums = (struct sample_sums){0};
}
