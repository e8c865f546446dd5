/* The options on hardware counters, and the checks on them before a program starts. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "cli/sampling_options.h"

enum replay_mode {
    REPLAY_KERNEL,
    REPLAY_NONE,
};

struct counter_options {
    /* NULL for no counters. */
    char *list;
    enum replay_mode replay;
    /* NULL for no GPU metrics. */
    const char *gpu_metrics;
    const char *kernel;
    /* A count of NONE64 is no limit. */
    uint64_t launch_skip, launch_count;
    /* What the sampling options' period points to, if it came from the list. */
    char *hpcrun_period;
};

/*
 * Takes off the list what only hpcrun needs: gpu=nvidia; gpu=nvidia,pc[@N], which is --pc-sampling;
 * and thresholds, with a warning.
 */
struct error *counter_options_take_hpcrun(struct counter_options *options,
                                          struct sampling_options *sampling);

/* Checks what takes no GPU, once `sampling` is resolved. */
struct error *counter_options_resolve(struct counter_options *options,
                                      const struct sampling_options *sampling, bool has_cuda);

/*
 * Checks the list against this machine's GPU and says how many passes it takes. Where it cannot,
 * it says so, and leaves the checks to the agent.
 */
struct error *counter_options_check(const struct counter_options *options, const char *cupti,
                                    bool quiet);

void counter_options_deinit(struct counter_options *options);
