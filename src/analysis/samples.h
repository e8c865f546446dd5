/* The PC samples that pass a run's filter, by instruction and by call path. Ids are the run's. */
#pragma once

#include "analysis/launch_sites.h"
#include "analysis/ledger.h"

/* It starts zeroed. */
struct samples {
    /* As they were taken, a row for each key. `key.device` indexes the run's devices, or is NONE32.
     */
    ARRAY(struct trace_samples) rows;
    struct intern keys;
    /* The filter cut through some kernel's launches, so its rows hold a share of its samples. */
    bool is_scaled;
    /*
     * The same samples, put on the launches that they can be of. A key is like that of a kernel in
     * the run's totals, and the tally's rows are empty.
     */
    struct ledger charges;
};

void samples_deinit(struct samples *samples);

/* How many samples a process has, how many pass the filter, and how many of those met no launch. */
struct sample_counts {
    uint64_t all, selected, unmatched;
};

/* Adds a process's samples, split by its own work. `selected` is as for launch_sites_add(). */
struct sample_counts samples_add_process(struct samples *samples, struct open_process *process,
                                         const struct totals *selected);

/* Adds those of a process of another run, split by the work of this one. */
struct sample_counts samples_add_guest(struct samples *samples, struct open_process *guest,
                                       const struct launch_sites *sites);
