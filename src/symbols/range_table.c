#include "symbols/range_table.h"

#include <stdbool.h>
#include <stdlib.h>

void range_table_deinit(struct range_table *table)
{
    free(table->ranges.items);
    *table = (struct range_table){0};
}

void range_table_add(struct range_table *table, uint64_t start, uint64_t size, uint32_t value)
{
    if (start != 0 && size != 0 && size <= UINT32_MAX && start <= UINT64_MAX - size)
        ARRAY_PUSH(&table->ranges, (struct range){start, (uint32_t)size, value});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

static bool is_strictly_inside(const struct range *inner, const struct range *outer)
{
    return inner->size < outer->size && inner->start + inner->size <= outer->start + outer->size;
}

void range_table_sort(struct range_table *table)
{
    struct range *ranges = table->ranges.items;
    if (table->ranges.count == 0)
        return;
    qsort(ranges, table->ranges.count, sizeof(*ranges), compare_ranges);

    size_t kept = 1;
    for (size_t i = 1; i < table->ranges.count; i++) {
        if (!is_strictly_inside(&ranges[i], &ranges[kept - 1]))
            ranges[kept++] = ranges[i];
    }
    table->ranges.count = kept;
}

const struct range *range_table_find(const struct range_table *table, uint64_t address)
{
    size_t low = 0, high = table->ranges.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return NULL;
    const struct range *range = &table->ranges.items[low - 1];
    return address - range->start < range->size ? range : NULL;
}
