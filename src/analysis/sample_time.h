/*
 * The GPU time that PC samples stand for, in a process that measured none.
 *
 * Each multiprocessor that has a warp takes one sample per period, so
 *
 *     time = samples * period / (clock * busy multiprocessors)
 *
 * The clock is the device's highest. A launch is taken to keep a multiprocessor busy for each of
 * its blocks, up to all, from its start to its end. Nearly every error makes the estimate too low:
 * a slower clock, multiprocessors that finish early, dropped samples, and the microseconds of a
 * launch in which no warp runs.
 */
#pragma once

#include "analysis/pass.h"

struct unit_use {
    /* The share of the device's multiprocessors that each launch can fill, summed. */
    double shares;
    uint64_t launches;
};

struct sample_time {
    const struct run *run;
    /* 0 when there is nothing to estimate. */
    uint64_t period_cycles;
    /* By the run's id of a kernel's name: an index into `uses`, plus 1. */
    struct map kernels;
    ARRAY(struct unit_use) uses;
};

/* Under --light it scans the launches for their grids. For merge() alone. */
void sample_time_init(struct sample_time *time, struct open_process *process);
void sample_time_deinit(struct sample_time *time);

/* 0 when it cannot be told. `device` indexes the run's devices, or is NONE32. */
uint64_t sample_time_of(const struct sample_time *time, uint32_t name, uint32_t device,
                        uint64_t samples);
