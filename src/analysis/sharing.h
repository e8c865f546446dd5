/* When other processes of the run kept a device busy. */
#pragma once

#include "analysis/intervals.h"
#include "analysis/pass.h"

struct sharing;

/* Scans the work of those processes that have a device in common, which usually are none. */
struct sharing *sharing_create(struct run *run);
void sharing_destroy(struct sharing *sharing);

struct foreign_work {
    /* Both are NONE64 when there is none. */
    struct interval busy;
    /* It holds short pauses too, since there were too many to keep. */
    bool is_coarse;
};

/* The earliest stretch that ends after `time` in which a process other than `own` ran work. */
struct foreign_work sharing_next(const struct sharing *sharing, const struct run_process *own,
                                 uint32_t device, uint64_t time);
