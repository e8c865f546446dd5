#include "analysis/intervals.h"

void intervals_add(struct intervals *intervals, struct interval interval, uint64_t slack)
{
    size_t count = intervals->list.count;
    struct interval *last = count ? &intervals->list.items[count - 1] : NULL;
    if (last && (interval.start < last->end || interval.start - last->end < slack))
        last->end = MAX_OF(last->end, interval.end);
    else
        ARRAY_PUSH(&intervals->list, interval);
}

size_t intervals_find(const struct intervals *intervals, uint64_t time)
{
    size_t low = 0, high = intervals->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (intervals->list.items[middle].end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t intervals_begun(const struct intervals *intervals, uint64_t time)
{
    size_t index = intervals_find(intervals, time);
    return index + (index < intervals->list.count && intervals->list.items[index].start <= time);
}
