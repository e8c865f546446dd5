#include "agent/thread_clock.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"

#define RATE_BASELINE_NS (10 * NS_PER_MS)
#define FIXED_ONE 4294967296.0

enum {
    TRUSTED_TICKS = 1 << 14,
    /* A true reading that took longer was interrupted, and says little about the counter. */
    LONGEST_READING_TICKS = 1 << 10,
    TOLERANCE_NS = 200,
    /* The rate may be off by one part in this many. */
    TOLERANCE_PARTS = 2000,
};

static double ticks_between(struct clock_reading from, struct clock_reading to)
{
    return (double)(int64_t)(to.ticks - from.ticks);
}

static bool agrees(const struct thread_clock *clock, struct clock_reading reading)
{
    double elapsed = (double)(reading.time - clock->anchor.time);
    double error =
        ticks_between(clock->anchor, reading) * (double)clock->rate / FIXED_ONE - elapsed;
    return clock->rate && MAX_OF(error, -error) < TOLERANCE_NS + elapsed / TOLERANCE_PARTS;
}

void thread_clock_anchor(struct thread_clock *clock, uint64_t ticks_before, uint64_t time,
                         uint64_t ticks_after)
{
    clock->trusted_ticks = 0;
    uint64_t width = ticks_after - ticks_before;
    if (width > LONGEST_READING_TICKS)
        return;

    struct clock_reading reading = {ticks_before + width / 2, time};
    bool is_trusted = agrees(clock, reading);
    if (time - clock->base.time >= RATE_BASELINE_NS) {
        double ticks = ticks_between(clock->base, reading), ns = (double)(time - clock->base.time);
        /* A counter slower than 100 MHz is too coarse. */
        uint64_t rate =
            clock->base.time && ticks * 10 > ns ? (uint64_t)(ns / ticks * FIXED_ONE) : 0;
        is_trusted &= (uint64_t)llabs((int64_t)(rate - clock->rate)) < rate / TOLERANCE_PARTS;
        clock->rate = rate;
        clock->base = reading;
    }
    clock->anchor = reading;
    clock->trusted_ticks = is_trusted ? TRUSTED_TICKS : 0;
}

uint64_t thread_clock_read_true(struct thread_clock *clock, uint64_t ticks_before)
{
    uint64_t time = clock_now();
    thread_clock_anchor(clock, ticks_before, time, machine_ticks());
    return time;
}
