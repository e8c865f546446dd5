/*
 * Finds things by their hash, where the caller keeps the things and numbers them from 1. It takes
 * four bytes a slot and no copy of a key, which counts when a program makes up names without end.
 * An index starts zeroed, has no lock, and reports a failed allocation, so the agent can use it.
 *
 *     struct id_search search = id_index_search(&index, hash);
 *     while ((id = id_index_next(&index, &search)) && !is_equal(things[id - 1], wanted))
 *         continue;
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/macros.h"

struct id_index {
    /* An id is below the capacity, so the bits above it hold the hash's and spare comparisons. */
    uint32_t *slots;
    uint32_t count, capacity;
};

struct id_search {
    uint32_t tag, slot;
};

static inline void id_index_deinit(struct id_index *index)
{
    free(index->slots);
    *index = (struct id_index){0};
}

static inline struct id_search id_index_search(const struct id_index *index, uint64_t hash)
{
    uint32_t mask = index->capacity - 1;
    return (struct id_search){(uint32_t)hash & ~mask, (uint32_t)hash & mask};
}

/* The next id that may have the hash, or 0. */
static inline uint32_t id_index_next(const struct id_index *index, struct id_search *search)
{
    uint32_t mask = index->capacity - 1;
    for (uint32_t found; index->slots && (found = index->slots[search->slot]);) {
        search->slot = (search->slot + 1) & mask;
        if ((found & ~mask) == search->tag)
            return found & mask;
    }
    return 0;
}

/* Returns the new id. There must be room. */
static inline uint32_t id_index_add(struct id_index *index, uint64_t hash)
{
    struct id_search search = id_index_search(index, hash);
    while (id_index_next(index, &search))
        continue;
    index->slots[search.slot] = search.tag | ++index->count;
    return index->count;
}

/* For one more id. To grow, it asks for the hash of each again. False when memory ran out. */
static inline MUST_CHECK bool
id_index_make_room(struct id_index *index, uint64_t (*hash_of)(const void *things, uint32_t id),
                   const void *things)
{
    enum {
        FIRST_CAPACITY = 16
    };
    if (index->count < index->capacity / 2)
        return true;
    if (index->capacity > UINT32_MAX / 2)
        return false;
    struct id_index grown = {.capacity = MAX_OF(index->capacity * 2, FIRST_CAPACITY)};
    grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
    if (!grown.slots)
        return false;
    while (grown.count < index->count)
        id_index_add(&grown, hash_of(things, grown.count + 1));
    free(index->slots);
    *index = grown;
    return true;
}
