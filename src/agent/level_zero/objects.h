/* Maps from the program's handles to what we know of them. */
#pragma once

#include <stdlib.h>

#include "agent/agent.h"
#include "base/map.h"

static inline void *l0_object_find(const struct map *map, const void *handle)
{
    return map_pointer_of(map_get(map, (uintptr_t)handle));
}

/* The caller owns the result, which may be NULL. */
static inline void *l0_object_take(struct map *map, const void *handle)
{
    return map_pointer_of(map_remove(map, (uintptr_t)handle));
}

/* Zeroed. NULL when memory ran out, which is counted. */
static inline void *l0_object_add(struct map *map, const void *handle, size_t size)
{
    void *object = calloc(1, size);
    if (object && map_try_put(map, (uintptr_t)handle, map_value_of(object)))
        return object;
    free(object);
    agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    return NULL;
}
