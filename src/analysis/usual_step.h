/* How long a process's steps take after warm-up, whatever their shapes. */
#pragma once

#include "analysis/step.h"
#include "trace/histogram.h"

/* All is 0 if there were no steps. */
struct usual_step {
    uint64_t count, median_ns, mean_ns;
    /* The part of the median in which the device was busy, as in the steps that are that long. */
    uint64_t busy_ns;
};

/* A row of the summary's part `steps`. */
struct step_row {
    const char *process;
    uint32_t pid, rank;
    uint64_t count, mean_ns, median_ns, busy_ns, idle_ns;
};

/* It starts zeroed. */
struct step_times {
    uint64_t count, total_ns, min_ns, max_ns;
    struct histogram durations;
    /* From a class of durations to the sum of its steps' times, and of their busy times. */
    struct map class_ns, class_busy_ns;
};

/* Leaves out warm-up, steps outside the filter's window, and all of a loop that is not the main. */
void step_times_add(struct step_times *times, const struct run *run, const struct step_plan *plan,
                    const struct step *step);

/* It frees what `times` holds. */
struct usual_step step_times_finish(struct step_times *times);

/* Without a sweep: two scans of the process's work. `region` is --step, or NULL. */
struct usual_step usual_step_find(struct open_process *process, const char *region);

/*
 * The mean of `ns` over the steps, or NONE64 if there are none. Also NONE64 if the mean is above
 * the median step: then the time lies in a few long steps, and says nothing of a usual one.
 */
uint64_t usual_step_part(const struct usual_step *usual, uint64_t ns);
