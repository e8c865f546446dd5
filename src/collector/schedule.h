/* When a process may record, by --delay, --duration, --paused and `kernpath ctl`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "trace/control.h"

/* All times are trace times. */
struct schedule {
    /* Of each window; 0 for no limit. */
    uint64_t duration;
    /* --paused: a window that runs out is not the last. */
    bool is_on_demand;
    /* Of the present or the next window; NONE64 while none is due. */
    uint64_t start;
    bool is_over;
};

/* The order holds from `time`. */
void schedule_take_order(struct schedule *schedule, enum control_order order, uint64_t time);

/* Moves on to `now`, and returns whether that is in a window. */
bool schedule_advance(struct schedule *schedule, uint64_t now);

/* When it next changes by itself, after advancing to `now`; or NONE64. */
uint64_t schedule_next_change(const struct schedule *schedule, uint64_t now);
