/* The options on PC sampling, and timemory's settings, which serve as their defaults. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum {
    SAMPLING_MODE_SERIAL = 2
};

struct sampling_options {
    /* NULL for no sampling. */
    const char *period, *stalls;
    /* The position in --pc-mode's choices. */
    int mode;
    bool light;
    /* What `period` and `stalls` point to once they are resolved. */
    char *own_period, *own_stalls;
};

/* Checks the values and fills in defaults. A flag that only sampling needs turns sampling on. */
struct error *sampling_options_resolve(struct sampling_options *options, bool has_mode_flag,
                                       bool has_stalls_flag);
void sampling_options_deinit(struct sampling_options *options);
