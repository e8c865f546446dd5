#include "agent/own_cost.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/define.h"
#include "agent/link.h"
#include "base/clock.h"

/* A longer hook lost its processor, or did something for the first time. Neither is typical. */
#define LONGEST_HOOK_NS 200000
#define LEAST_CALLS 8

/* Of the timed hooks: their time, the part of it that was for calls, and the calls they began. */
static _Atomic uint64_t hook_ns, call_hook_ns, calls;
static _Atomic uint64_t reported_calls;

COLD void own_cost_start(struct own_cost *cost, uint32_t depth)
{
    *cost = (struct own_cost){.depth = depth, .start = clock_now()};
}

COLD void own_cost_stop(struct own_cost *cost, uint32_t depth)
{
    uint64_t elapsed = clock_now() - cost->start;
    cost->start = 0;
    if (elapsed > LONGEST_HOOK_NS)
        return;
    atomic_fetch_add_explicit(&hook_ns, elapsed, memory_order_relaxed);
    /* Outside any call, it was the edge of a region or of an operator. */
    if (!cost->depth && !depth)
        return;
    atomic_fetch_add_explicit(&call_hook_ns, elapsed, memory_order_relaxed);
    atomic_fetch_add_explicit(&calls, depth > cost->depth, memory_order_relaxed);
}

void own_cost_report(void)
{
    atomic_store(&agent_shared->hook_ns, atomic_load(&hook_ns) * OWN_COST_PERIOD);
    uint64_t count = atomic_load(&calls);
    if (count < MAX_OF(LEAST_CALLS, 2 * atomic_load(&reported_calls)))
        return;
    atomic_store(&reported_calls, count);
    char text[sizeof("18446744073709551615")];
    snprintf(text, sizeof(text), "%" PRIu64, atomic_load(&call_hook_ns) / count);
    define_property(PROPERTY_OWN_CALL_NS, text);
}

void own_cost_forget_after_fork(void)
{
    hook_ns = call_hook_ns = calls = reported_calls = 0;
}
