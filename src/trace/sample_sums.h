/* PC samples, summed by key. It starts zeroed. */
#pragma once

#include "base/alloc.h"
#include "base/intern.h"
#include "trace/model.h"

struct sample_sums {
    /* A key's id is its row's index plus 1. */
    struct intern keys;
    ARRAY(struct trace_samples) rows;
    uint64_t total;
};

void sample_sums_add(struct sample_sums *sums, const struct trace_samples *samples);

/* Into the order that compresses best. Nothing may be added until it is cleared. */
void sample_sums_sort(struct sample_sums *sums);

/* Frees its memory and leaves it empty. */
void sample_sums_clear(struct sample_sums *sums);
