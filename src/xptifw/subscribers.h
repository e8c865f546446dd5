/* The libraries that XPTI_SUBSCRIBERS names. They load at first need and are never unloaded. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "base/macros.h"

enum tracing {
    TRACING_UNDECIDED,
    TRACING_OFF,
    TRACING_ON,
};

extern _Atomic enum tracing subscribers_tracing;

/* Loads the subscribers, and returns whether tracing is on. */
bool subscribers_decide(void);

static inline bool subscribers_are_tracing(void)
{
    enum tracing state = atomic_load_explicit(&subscribers_tracing, memory_order_acquire);
    return LIKELY(state == TRACING_ON) || (state == TRACING_UNDECIDED && subscribers_decide());
}

void subscribers_announce(const char *stream, unsigned major, unsigned minor, const char *version);
void subscribers_finish(const char *stream);
