/*
 * A hash map from any 64-bit key to a 64-bit value that is not 0. It starts zeroed and has no
 * lock. It reports a failed allocation, so the agent can use it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct map_entry {
    uint64_t key, value;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

void map_deinit(struct map *map);

/* For a map whose values are pointers from malloc(): frees each of them too. */
void map_deinit_freeing(struct map *map);

/* Returns 0 for an absent key. */
uint64_t map_get(const struct map *map, uint64_t key);

/* Adds or replaces. Returns false when memory ran out. */
MUST_CHECK bool map_try_put(struct map *map, uint64_t key, uint64_t value);

/* Returns the value that was removed, or 0. */
uint64_t map_remove(struct map *map, uint64_t key);

/* Visits every entry, from *position = 0 until NULL. The map must not change meanwhile. */
const struct map_entry *map_next(const struct map *map, size_t *position);

static inline uint64_t map_value_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

static inline void *map_pointer_of(uint64_t value)
{
    return (void *)(uintptr_t)value;
}

_Noreturn void out_of_memory(void);

/* Not for the agent. */
static inline void map_put(struct map *map, uint64_t key, uint64_t value)
{
    if (!map_try_put(map, key, value))
        out_of_memory();
}
