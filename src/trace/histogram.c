/*
 * Values below 128 have a bucket each. Above, every power of two is split into 64 buckets, so a
 * bucket's middle is within 1/128 of all its values. Only buckets in use are kept, sorted,
 * until so many are that the empty ones between them cost little, and save the search.
 */
#include "trace/histogram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/vocabulary.h"

enum {
    SPLIT_BITS = 6,
    SPLIT = 1 << SPLIT_BITS,
    /* The empty ones are filled in from so many buckets on, if one in so many is in use. */
    DENSE_COUNT = 128,
    DENSE_FACTOR = 3,
    BUCKET_LIMIT = (64 - SPLIT_BITS + 1) * SPLIT,
};

/* One word, so that a search touches few cache lines. */
struct histogram_bucket {
    uint64_t number : 12, count : 52;
};

static uint64_t bucket_of(uint64_t value)
{
    uint64_t shift = (uint64_t)(63 - __builtin_clzll(value | SPLIT) - SPLIT_BITS);
    return shift * SPLIT + (value >> shift);
}

static uint64_t middle_of(uint64_t number)
{
    if (number < 2 * SPLIT)
        return number;
    uint64_t shift = number / SPLIT - 1;
    return ((number - shift * SPLIT) << shift) + (UINT64_C(1) << (shift - 1));
}

void histogram_deinit(struct histogram *histogram)
{
    free(histogram->buckets);
    *histogram = (struct histogram){0};
}

/* The first bucket whose number is not lower. */
static uint32_t place_of(const struct histogram *histogram, uint64_t number)
{
    uint32_t count = histogram->bucket_count;
    if (!count || number <= histogram->buckets[0].number)
        return 0;
    if (number > histogram->buckets[count - 1].number)
        return count;
    /* Numbers rise by at least 1, so only as many places are in question as numbers are unused. */
    uint64_t above_first = number - histogram->buckets[0].number;
    uint64_t below_last = histogram->buckets[count - 1].number - number;
    uint32_t low = count - 1 - (uint32_t)MIN_OF(below_last, count - 1);
    uint32_t left = (uint32_t)MIN_OF(above_first, count - 1) - low + 1;
    for (; left > 1; left -= left / 2)
        low += (histogram->buckets[low + left / 2 - 1].number < number) * (left / 2);
    return low + (histogram->buckets[low].number < number);
}

static void fill_holes(struct histogram *histogram)
{
    uint32_t count = histogram->bucket_count, first = histogram->buckets[0].number;
    uint32_t span = histogram->buckets[count - 1].number - first + 1;
    if (count < DENSE_COUNT || span == count || span > count * DENSE_FACTOR)
        return;
    struct histogram_bucket *dense = xreallocarray(NULL, span, sizeof(*dense));
    for (uint32_t i = 0; i < span; i++)
        dense[i] = (struct histogram_bucket){.number = first + i};
    for (uint32_t i = 0; i < count; i++)
        dense[histogram->buckets[i].number - first] = histogram->buckets[i];
    free(histogram->buckets);
    *histogram = (struct histogram){dense, span, span};
}

static void add_to_bucket(struct histogram *histogram, uint64_t number, uint64_t count)
{
    if (!count)
        return;
    uint32_t place = place_of(histogram, number);
    if (place < histogram->bucket_count && histogram->buckets[place].number == number) {
        histogram->buckets[place].count += count;
        return;
    }
    if (histogram->bucket_count == histogram->capacity) {
        histogram->capacity = MAX_OF(histogram->capacity * 2, 2);
        histogram->buckets =
            xreallocarray(histogram->buckets, histogram->capacity, sizeof(*histogram->buckets));
    }
    struct histogram_bucket *bucket = &histogram->buckets[place];
    memmove(bucket + 1, bucket, (histogram->bucket_count++ - place) * sizeof(*bucket));
    *bucket = (struct histogram_bucket){number, count};
    fill_holes(histogram);
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    add_to_bucket(histogram, bucket_of(value), 1);
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    for (uint32_t i = 0; i < from->bucket_count; i++)
        add_to_bucket(into, from->buckets[i].number, from->buckets[i].count);
}

uint64_t histogram_quantile(const struct histogram *histogram, double fraction)
{
    if (histogram->bucket_count == 0)
        return NONE64;
    double total = 0;
    for (uint32_t i = 0; i < histogram->bucket_count; i++)
        total += (double)histogram->buckets[i].count;

    /* 0.07 * 100 is a hair above 7 in binary, and must not become rank 8. */
    double rank = ceil(fraction * total * (1 - 1e-15));
    uint32_t place = 0;
    for (double seen = 0; place + 1 < histogram->bucket_count; place++) {
        seen += (double)histogram->buckets[place].count;
        if (seen >= rank)
            break;
    }
    return middle_of(histogram->buckets[place].number);
}

void histogram_encode(const struct histogram *histogram, struct buffer *out)
{
    uint64_t previous = 0;
    for (uint32_t i = 0; i < histogram->bucket_count; i++) {
        if (!histogram->buckets[i].count)
            continue;
        buffer_append_uleb(out, histogram->buckets[i].number - previous);
        buffer_append_uleb(out, histogram->buckets[i].count);
        previous = histogram->buckets[i].number;
    }
}

bool histogram_decode(struct histogram *histogram, struct cursor bytes)
{
    for (uint64_t number = 0; cursor_left(&bytes);) {
        uint64_t distance = cursor_uleb(&bytes);
        uint64_t count = cursor_uleb(&bytes);
        if (bytes.failed || distance >= BUCKET_LIMIT - number)
            return false;
        number += distance;
        add_to_bucket(histogram, number, count);
    }
    return true;
}
