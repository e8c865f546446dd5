/*
 * The repeating step of a process, on the device's clock.
 *
 * Without --step, a step runs from where the device finished the step before to the same point one
 * round later. So steps tile the loop, and the wait for a step's first work is part of it.
 */
#pragma once

#include "analysis/intervals.h"
#include "analysis/pass.h"
#include "analysis/work_key.h"

/* What is known of the steps before a sweep begins. */
struct step_plan {
    /* The name of the region that is a step, or NULL to go by `anchor`. */
    const char *region;
    /* The step_key() of the work that opens each step, and the index of its device. */
    uint64_t anchor;
    uint32_t device;
    /* Only call paths repeat, as when each round compiles a kernel of its own. */
    bool ignores_names;
    /* How many steps begin, at most; 0 if nothing repeats. The first `warm_up` are warm-up. */
    uint64_t count, warm_up;
    /* The end of the main loop's warm-up; without one, of the set-up that opens the run; or 0. */
    uint64_t start_up_until;
    /* The steps hold most of the process's work, so what precedes them is its start-up. */
    bool is_main_loop;
};

struct step {
    /* Counts from 0, warm-up included. A step that a window or the end cuts is skipped. */
    uint64_t index;
    uint64_t start, end;
    /* The union of its work on `device`, and the sum. */
    uint64_t busy_ns, gpu_ns;
    /* Kernels, copies and fills. */
    uint64_t work_count;
    /* Equal for steps that ran the same kernels and copies from the same call paths. */
    uint64_t shape;
    /* The work_key() of its first work. */
    struct totals_key opener;
    /* The index of the run's device, or NONE32. */
    uint32_t device;
    bool is_warm_up;
};

static inline uint64_t step_duration(const struct step *step)
{
    return step->end - step->start;
}

/* Scans the process's work. `region` may be NULL, and `windows` if it recorded all the time. */
struct step_plan step_plan_make(struct open_process *process, const char *region,
                                const struct intervals *windows);
