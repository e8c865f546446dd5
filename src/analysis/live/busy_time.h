/*
 * The union of a device's work, which comes only roughly in order: a long kernel is heard of after
 * the short ones that ran beside it. The latest intervals are held, and older ones only summed. It
 * starts zeroed.
 */
#pragma once

#include <stdbool.h>

#include "analysis/intervals.h"

struct busy_time {
    struct intervals held;
    /* Not yet in `held`, and in any order. */
    ARRAY(struct interval) fresh;
    /* How many were added. */
    uint64_t count;
    /* Of what is no longer held: its sum, and its last end. */
    uint64_t summed_ns, summed_until;
    /* Work came that began among those, and only its later part counts. */
    bool is_too_low;
};

void busy_time_deinit(struct busy_time *busy);

/* Intervals that end before `hold_from` may be summed. */
void busy_time_add(struct busy_time *busy, struct interval interval, uint64_t hold_from);

/* `from` is 0, or no earlier than any `hold_from`. */
uint64_t busy_time_between(struct busy_time *busy, uint64_t from, uint64_t to);
