/*
 * What the agent's hooks cost the program, from timing a few of them. The time that a vendor's
 * library takes around a hook cannot be seen from inside it; collector/join_overhead.c adds that.
 */
#pragma once

#include <stdint.h>

#include "base/macros.h"

/* One thread's. It starts zeroed. */
struct own_cost {
    uint32_t hooks_since;
    /* Of the hook that is being timed; `start` is 0 otherwise. */
    uint32_t depth;
    uint64_t start;
};

/* A prime, so that a loop is unlikely to have the same hook timed in every round. */
#define OWN_COST_PERIOD 61

void own_cost_start(struct own_cost *cost, uint32_t depth);
void own_cost_stop(struct own_cost *cost, uint32_t depth);

/* Around each hook. `depth` is how many of the thread's calls are open. */
static inline void own_cost_enter(struct own_cost *cost, uint32_t depth)
{
    if (UNLIKELY(++cost->hooks_since == OWN_COST_PERIOD))
        own_cost_start(cost, depth);
}

static inline void own_cost_leave(struct own_cost *cost, uint32_t depth)
{
    if (UNLIKELY(cost->start))
        own_cost_stop(cost, depth);
}

/*
 * Tells the collector the time of all hooks so far. Sets PROPERTY_OWN_CALL_NS, if twice as many
 * hooks have been timed as when it last did.
 */
void own_cost_report(void);

void own_cost_forget_after_fork(void);
