/* Finds the address range that holds an address. A table starts zeroed. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

struct range {
    uint64_t start;
    uint32_t size, value;
};

struct range_table {
    ARRAY(struct range) ranges;
};

void range_table_deinit(struct range_table *table);

/* Ignores empty ranges, and those at address 0, where linkers put the code that they discard. */
void range_table_add(struct range_table *table, uint64_t start, uint64_t size, uint32_t value);

/* Ends the adding. A range inside a larger one is dropped; equal ranges become neighbours. */
void range_table_sort(struct range_table *table);

/* Returns the last of equal ranges, or NULL. */
const struct range *range_table_find(const struct range_table *table, uint64_t address);
