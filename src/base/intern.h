/*
 * Gives equal byte strings one id, counting from 1. A table starts zeroed and has no lock. It
 * reports a failed allocation, so the agent can use it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/id_index.h"
#include "base/map.h"

struct intern_item;

struct intern {
    struct id_index index;
    struct intern_item **items;
    uint32_t count, capacity;
};

void intern_deinit(struct intern *table);

/* Returns 0 for bytes that were never added. */
uint32_t intern_find(const struct intern *table, const void *data, size_t size);

/* Returns 0 when memory ran out. `added` may be NULL. */
uint32_t intern_try_add(struct intern *table, const void *data, size_t size, bool *added);

/* The bytes of a valid id: 8-byte aligned, followed by a NUL, never moved. `size` may be NULL. */
const void *intern_get(const struct intern *table, uint32_t id, size_t *size);

/* Not for the agent. */
static inline uint32_t intern_add(struct intern *table, const void *data, size_t size, bool *added)
{
    uint32_t id = intern_try_add(table, data, size, added);
    if (!id)
        out_of_memory();
    return id;
}
