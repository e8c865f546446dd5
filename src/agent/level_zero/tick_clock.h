/*
 * Puts a device's ticks on the host clock.
 *
 * An event's timestamps have few bits: 32 of them wrap every few minutes. A command began after a
 * known time and had ended by another, so it is placed where its ticks first fit after the one. If
 * a whole period more would fit as well, its length is unknown too, and it gets no times.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct tick_clock {
    double ns_per_tick;
    /* The bits that an event's timestamps have, and those that the global timer has as well. */
    uint64_t event_mask, common_mask;
    /* The global timer at a host time, which is 0 until it has been read. */
    uint64_t sample_ticks, sample_time;
};

struct interval {
    uint64_t start, end;
};

void tick_clock_init(struct tick_clock *clock, uint64_t ticks_per_s, uint32_t event_bits,
                     uint32_t global_bits);

/* The time after which the ticks repeat. */
uint64_t tick_clock_period(const struct tick_clock *clock);

/* Returns false unless there is just one place for `ticks` within `bounds`. */
bool tick_clock_place(const struct tick_clock *clock, struct interval ticks, struct interval bounds,
                      struct interval *placed);
