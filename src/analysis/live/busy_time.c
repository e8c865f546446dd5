#include "analysis/live/busy_time.h"

#include <stdlib.h>
#include <string.h>

/* Old intervals are summed each time that so many have come. */
#define SUMMING_PERIOD 65536

void busy_time_deinit(struct busy_time *busy)
{
    free(busy->held.list.items);
    free(busy->fresh.items);
}

static int compare_starts(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* The held intervals that the fresh ones reach back to are sorted anew with them. */
static void take_in_fresh(struct busy_time *busy)
{
    if (!busy->fresh.count)
        return;
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < busy->fresh.count; i++)
        earliest = MIN_OF(earliest, busy->fresh.items[i].start);
    size_t untouched = intervals_find(&busy->held, earliest);
    for (size_t i = untouched; i < busy->held.list.count; i++)
        ARRAY_PUSH(&busy->fresh, busy->held.list.items[i]);
    busy->held.list.count = untouched;

    qsort(busy->fresh.items, busy->fresh.count, sizeof(struct interval), compare_starts);
    for (size_t i = 0; i < busy->fresh.count; i++)
        intervals_add(&busy->held, busy->fresh.items[i], 0);
    busy->fresh.count = 0;
}

static void sum_before(struct busy_time *busy, uint64_t time)
{
    struct interval *held = busy->held.list.items;
    size_t count = intervals_find(&busy->held, time);
    for (size_t i = 0; i < count; i++) {
        busy->summed_ns += held[i].end - held[i].start;
        busy->summed_until = held[i].end;
    }
    busy->held.list.count -= count;
    memmove(held, held + count, busy->held.list.count * sizeof(*held));
}

void busy_time_add(struct busy_time *busy, struct interval interval, uint64_t hold_from)
{
    busy->is_too_low |= interval.start < busy->summed_until;
    interval.start = MAX_OF(interval.start, busy->summed_until);
    if (interval.end <= interval.start)
        return;
    ARRAY_PUSH(&busy->fresh, interval);
    if (++busy->count % SUMMING_PERIOD)
        return;
    take_in_fresh(busy);
    sum_before(busy, hold_from);
}

uint64_t busy_time_between(struct busy_time *busy, uint64_t from, uint64_t to)
{
    take_in_fresh(busy);
    uint64_t total = from ? 0 : busy->summed_ns;
    const struct interval *held = busy->held.list.items;
    for (size_t i = intervals_find(&busy->held, from);
         i < busy->held.list.count && held[i].start < to; i++)
        total += MIN_OF(held[i].end, to) - MAX_OF(held[i].start, from);
    return total;
}
