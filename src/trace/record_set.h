/*
 * Gives equal structures of one size one id, counting from 1. It is base/intern.h without the
 * allocation for each, which would take five times the memory of a path.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/id_index.h"

enum {
    RECORD_SET_BLOCK = 64,
};

/* Zeroed, but for `size`. */
struct record_set {
    size_t size;
    ARRAY(uint8_t *) blocks;
    struct id_index index;
};

void record_set_deinit(struct record_set *set);

uint32_t record_set_add(struct record_set *set, const void *record);

/* NULL for an id that was never given. A record never moves. */
static inline void *record_set_get(const struct record_set *set, uint32_t id)
{
    uint32_t place = id - 1;
    if (place >= set->index.count)
        return NULL;
    return set->blocks.items[place / RECORD_SET_BLOCK] + place % RECORD_SET_BLOCK * set->size;
}
