/* A set of definition ids, a bit for each. It starts zeroed and ends with free(set.items). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"

typedef ARRAY(uint64_t) id_set;

static inline bool id_set_has(const id_set *set, uint64_t id)
{
    return id / 64 < set->count && (set->items[id / 64] >> (id % 64) & 1);
}

static inline void id_set_add(id_set *set, uint32_t id)
{
    ARRAY_EXTEND(set, id / 64 + 1);
    set->items[id / 64] |= UINT64_C(1) << (id % 64);
}
