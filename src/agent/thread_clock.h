/*
 * The host clock, for a thread that reads it in quick succession.
 *
 * clock_gettime() waits for all earlier instructions, and two such readings cost as much as the
 * rest of a recorded call. So for a few microseconds after a true reading, time is carried on by
 * the processor's counter. Its rate is learned from true readings, and used only while each new one
 * agrees with it, so a counter that drifts, jumps or differs between cores turns itself off.
 */
#pragma once

#include <stdint.h>

#include "agent/stack/machine.h"
#include "base/macros.h"

struct clock_reading {
    uint64_t ticks, time;
};

/* Starts zeroed. */
struct thread_clock {
    struct clock_reading anchor;
    /* For how many ticks after the anchor the counter is trusted. */
    uint64_t trusted_ticks;
    /* Nanoseconds a tick, times 2^32; 0 until it is known. */
    uint64_t rate;
    uint64_t latest;
    /* Where the next rate is measured from. */
    struct clock_reading base;
};

/* Takes a true reading, made between two of the counter. */
void thread_clock_anchor(struct thread_clock *clock, uint64_t ticks_before, uint64_t time,
                         uint64_t ticks_after);
uint64_t thread_clock_read_true(struct thread_clock *clock, uint64_t ticks_before);

/* It never goes back. */
static inline uint64_t thread_clock_at(struct thread_clock *clock, uint64_t ticks)
{
    uint64_t elapsed = ticks - clock->anchor.ticks;
    uint64_t time = LIKELY(elapsed < clock->trusted_ticks)
                        ? clock->anchor.time + (elapsed * clock->rate >> 32)
                        : thread_clock_read_true(clock, ticks);
    return clock->latest = MAX_OF(clock->latest, time);
}

static inline uint64_t thread_clock_now(struct thread_clock *clock)
{
    return thread_clock_at(clock, machine_ticks());
}
