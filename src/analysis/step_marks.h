/*
 * Where the steps after warm-up begin on the host. The host can be many steps ahead of the device,
 * so a mark is the id of a call and not a time. A list starts zeroed, and stays short: a long run
 * keeps every second mark, then every fourth.
 */
#pragma once

#include "analysis/sweep.h"

struct step_mark {
    /* The call that issued the step's first work. */
    uint64_t call;
    /* How many steps after warm-up precede it. */
    uint64_t step;
};

struct step_marks {
    ARRAY(struct step_mark) list;
    /* Marks are 2^shift steps apart. */
    uint32_t shift;
    /* How many steps have begun, and the index of the latest. */
    uint64_t steps, index;
};

void step_marks_deinit(struct step_marks *marks);

/* For a rider's work(). */
void step_marks_see(struct step_marks *marks, const struct sweep *sweep,
                    const struct trace_work *work);
