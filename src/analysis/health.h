/* Whether a run's trace is complete, and why not. */
#pragma once

#include "analysis/run.h"

struct health {
    bool complete;
    /* No call, work, region or sample was recorded. */
    bool empty;
    /* Of the run's processes, whatever else the filter says. */
    uint64_t launches, kernels, dropped;
};

/* Adds the reasons to the run's warnings. Call it last, since a scan can come upon damage. */
struct health health_check(struct run *run);

bool process_is_complete(const struct run_process *process);

/* Records that never reached the trace. Work with no times or no call is a loss but is stored. */
uint64_t process_dropped(const struct run_process *process);

/* As "records dropped because memory ran out"; NULL for a loss that is stored. */
const char *dropped_records_text(enum loss_cause cause);

/* False when the process has no GPU time because none could be measured, rather than none spent. */
bool process_measured_gpu(const struct run_process *process);

const char *process_state_name(enum process_state state);
