/* One thread's earlier walks, each of which holds for as long as the stack bears out its trail. */
#pragma once

#include <stdint.h>

#include "agent/stack/trail.h"

struct walk_step {
    uint64_t rule : 64 - MACHINE_ADDRESS_BITS;
    uint64_t sp : MACHINE_ADDRESS_BITS;
};

struct walk {
    /* Both have an item for each frame, innermost first. */
    uint64_t *frames;
    struct walk_step *steps;
    uint32_t count;
    bool truncated;
    uint64_t hash;
};

/* What a walk starts from. */
struct walk_start {
    uint64_t sp, frame_pointer;
    /* As rules_refresh() gives it. */
    uint32_t generation;
};

struct walk_cache;

/* NULL when memory ran out. Release it with free(). */
struct walk_cache *walk_cache_create(void);

/* `start` is the calling thread's, of now. The result lasts until the next call on the cache. */
const struct walk *walk_cache_find(struct walk_cache *cache, struct walk_start start);

/* After a miss, and for a trail that is not broken. It may decline. */
void walk_cache_add(struct walk_cache *cache, struct walk_start start, const struct trail *trail,
                    const struct walk *walk);
