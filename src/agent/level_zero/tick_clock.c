#include "agent/level_zero/tick_clock.h"

#include "base/clock.h"
#include "base/macros.h"

/* How far the two clocks may be thought to disagree. */
#define MAX_ERROR_NS (10 * NS_PER_MS)

/* More bits than these never wrap, and would not fit a double. */
static uint64_t mask_of(uint32_t bits)
{
    return (UINT64_C(1) << MIN_OF(bits, 48)) - 1;
}

void tick_clock_init(struct tick_clock *clock, uint64_t ticks_per_s, uint32_t event_bits,
                     uint32_t global_bits)
{
    *clock = (struct tick_clock){
        .ns_per_tick = ticks_per_s ? (double)NS_PER_S / (double)ticks_per_s : 0,
        .event_mask = mask_of(event_bits),
        .common_mask = mask_of(MIN_OF(event_bits, global_bits)),
    };
}

static uint64_t ns_of(const struct tick_clock *clock, uint64_t ticks)
{
    double ns = (double)ticks * clock->ns_per_tick + 0.5;
    return (uint64_t)MIN_OF(ns, 0x1p62);
}

uint64_t tick_clock_period(const struct tick_clock *clock)
{
    return ns_of(clock, clock->common_mask + 1);
}

bool tick_clock_place(const struct tick_clock *clock, struct interval ticks, struct interval bounds,
                      struct interval *placed)
{
    if (!clock->sample_time || !clock->common_mask || clock->ns_per_tick == 0)
        return false;
    uint64_t period = tick_clock_period(clock), error = MIN_OF(period / 8, MAX_ERROR_NS);
    /* Both count ticks from the sample. */
    int64_t earliest = (int64_t)((double)(int64_t)(bounds.start - error - clock->sample_time) /
                                 clock->ns_per_tick);
    int64_t start = earliest + (int64_t)((ticks.start - clock->sample_ticks - (uint64_t)earliest) &
                                         clock->common_mask);

    uint64_t duration = ns_of(clock, (ticks.end - ticks.start) & clock->event_mask);
    placed->start = clock->sample_time + (uint64_t)(int64_t)((double)start * clock->ns_per_tick);
    placed->end = placed->start + duration;
    return placed->end <= bounds.end + error && placed->end + period > bounds.end;
}
