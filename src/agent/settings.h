/* What the user asked for, read once from the KERNPATH_* variables. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "wire/records.h"

enum api_mode {
    API_WORK,
    API_ALL,
    API_ARGS,
};

enum stack_mode {
    STACKS_AUTO,
    STACKS_NATIVE,
    STACKS_PYTHON,
    STACKS_NONE,
    /* It differs from STACKS_AUTO under --light alone. */
    STACKS_MERGED,
};

enum stack_scope {
    STACKS_OF_WORK,
    STACKS_OF_FAILURES,
};

enum graph_mode {
    GRAPHS_NODES,
    GRAPHS_WHOLE,
};

enum capture_mode {
    CAPTURE_ALL,
    CAPTURE_API,
    CAPTURE_REGIONS,
};

enum sampling_mode {
    SAMPLING_CONTINUOUS,
    SAMPLING_REGION,
    SAMPLING_SERIAL,
};

struct sampling_settings {
    /* The exponent, or 0 for no sampling. */
    uint32_t period;
    enum sampling_mode mode;
    /* A regular expression, or NULL for all reasons. */
    const char *stalls;
    /* How many instructions are fetched at a time. */
    uint32_t batch_size;
    /* Launches are counted and not timed. */
    bool is_light;
};

struct counter_settings {
    /* For metric_set_init(), or NULL for no counters per launch. */
    const char *list;
    bool may_replay;
    /* Samples a second of the device-wide metrics, or 0 for none. */
    uint32_t gpu_metrics_hz;
};

/* Which launches are measured one by one. They are counted for each kernel name. */
struct launch_settings {
    /* An extended regular expression, or NULL for all kernels. */
    const char *kernel;
    uint32_t skip;
    /* UINT32_MAX for no limit. */
    uint32_t count;
};

struct settings {
    /* KERNPATH_OUTPUT is set; without it the agent does nothing. */
    bool has_output;
    /* A `kernpath record` will show the notices. */
    bool has_wrapper;
    enum api_mode api;
    enum stack_mode stacks;
    enum stack_scope stacks_of;
    /* 0 for none. */
    uint32_t host_sampling_hz;
    /* Only together with native frames, among which the operators find their places. */
    bool has_torch;
    enum graph_mode graphs;
    struct sampling_settings sampling;
    /* At most one of sampling, counters and GPU metrics is on. */
    struct counter_settings counters;
    struct launch_settings launches;
    enum capture_mode capture;
    /* As the user wrote it. */
    char capture_text[WIRE_MAX_REGION_NAME];
    /* The name in it of the regions that count, or NULL for all. */
    const char *capture_region;
    /* A bit for each enum source. */
    uint32_t sources;
    /* NULL to search. */
    const char *cupti;
};

/* Whether CUDA devices are asked for the times of their work. */
static inline bool settings_have_timeline(const struct settings *settings)
{
    return !settings->sampling.is_light && !settings->counters.list;
}

/* Constant once agent_open() has returned. */
extern struct settings agent_settings;

/* Returns the name of a variable whose value is not valid and was left at its default, or NULL. */
const char *settings_read(struct settings *settings);
