/* What `record`, `env` and `trace` share: their options, and the variables that carry those to the
 * agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "cli/counter_options.h"
#include "cli/options.h"
#include "cli/sampling_options.h"
#include "trace/claim.h"

enum env_format {
    ENV_FORMAT_SH,
    ENV_FORMAT_DOTENV,
};

/* The positions of the choices in --api, --stacks and --stacks-of that other code names. */
enum {
    RECORDING_API_ALL = 1,
    RECORDING_API_ARGS = 2,
    RECORDING_STACKS_PYTHON = 2,
    RECORDING_STACKS_NONE = 3,
    RECORDING_STACKS_OF_FAILURES = 1,
};

struct recording_options {
    const char *output, *run_id, *sources, *cupti, *capture;
    char *subscribers;
    /* 0 where they are not given. */
    uint64_t delay, duration, ring_size, ring_time;
    struct sampling_options sampling;
    struct counter_options counters;
    uint64_t host_sampling;
    int api, stacks, stacks_of, graphs;
    bool torch, force, share, paused, quiet, strict;
    /* `env` alone has it. */
    enum env_format format;
    /* `record` alone has it. */
    bool list_counters;
};

extern const struct option_spec recording_option_table[];
extern const struct recording_options recording_defaults;

struct recording {
    /* With the defaults filled in. */
    struct recording_options options;
    /* A bit for each enum source. */
    uint32_t sources;
    /* Other wrappers may be recording into the same trace. */
    bool run_is_shared;
    char *agent, *run_id, *cupti;
    /* Those of the user's own XPTI_SUBSCRIBERS, or NULL. */
    char *inherited_subscribers;
};

/* Parses a command line and checks its options. Deinit is due even when it fails. */
struct error *recording_init(struct recording *recording, const struct usage *usage, int argc,
                             char **argv, struct operands *operands);
void recording_deinit(struct recording *recording);

/* In place of recording_init(), for a command that has filled in `options` by itself. */
struct error *recording_resolve(struct recording *recording, const struct operands *operands);

struct trace_claim recording_claim(const struct recording *recording);

/* `pattern` from the root, since the program may change its directory. The caller frees it. */
struct error *recording_absolute_pattern(const char *pattern, char **absolute);

/* Warns of each wanted source that a variable keeps out, and returns whether there was one. */
bool recording_warn_of_conflicts(const struct recording *recording);

/* Calls `set` for each variable. An empty value means that the variable should be unset. */
void recording_each_variable(const struct recording *recording, bool has_wrapper,
                             void (*set)(const char *name, const char *value, void *context),
                             void *context);
