/* A rider that sums one process's steps after warm-up by their shape, and keeps the slowest. */
#pragma once

#include "analysis/bill.h"

/* By the index of the expense; those past the end are 0. */
struct spending {
    ARRAY(uint64_t) ns;
};

struct slow_step {
    struct step step;
    struct spending spending;
};

enum {
    SLOW_STEPS_KEPT = 3,
    /* Steps of further shapes are summed as one more. */
    MAX_SHAPES = 32,
};

struct shape {
    struct step first;
    uint64_t count, total_ns, min_ns, max_ns, busy_ns, work_count;
    struct histogram durations;
    struct spending spending;
    /* The slowest comes first. */
    struct slow_step slowest[SLOW_STEPS_KEPT];
};

struct step_shapes {
    /* In the order in which they first came. */
    ARRAY(struct shape) shapes;
    struct bill bill;
};

/* The functions of a rider whose state is a struct step_shapes. */
void step_shapes_take_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                           const struct host_call *call);
void step_shapes_take_gap(const struct sweep *sweep, void *state, const struct gap *gap);
void step_shapes_take_step(const struct sweep *sweep, void *state, const struct step *step);

void step_shapes_deinit(struct step_shapes *shapes);

static inline uint64_t spending_on(const struct spending *spending, size_t index)
{
    return index < spending->ns.count ? spending->ns.items[index] : 0;
}
