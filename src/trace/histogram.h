/* A sparse, mergeable histogram of durations whose quantiles are within 1%. It starts zeroed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/cursor.h"

struct histogram_bucket;

struct histogram {
    struct histogram_bucket *buckets;
    uint32_t bucket_count, capacity;
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t value);
void histogram_merge(struct histogram *into, const struct histogram *from);

/* By nearest rank, with `fraction` from 0 to 1; NONE64 when empty. Clamp it to known extremes. */
uint64_t histogram_quantile(const struct histogram *histogram, double fraction);

/* The stored form. Decoding adds to `histogram`, and gives false for malformed bytes. */
void histogram_encode(const struct histogram *histogram, struct buffer *out);
bool histogram_decode(struct histogram *histogram, struct cursor bytes);
