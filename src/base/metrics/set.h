/*
 * From the list that a user wrote to what CUPTI needs to measure it on one chip: the metrics' full
 * names, the configuration image and the number of passes. It takes no GPU, only CUPTI's host
 * functions. Both the agent and a child of the kernpath program use it, so all of base/metrics/
 * needs libc only, prints nothing and never ends the process. Nothing here has a lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/intern.h"
#include "base/metrics/chip.h"
#include "base/metrics/presets.h"

struct metric_set {
    /* Each name once, as CUPTI takes them. For METRICS_PER_LAUNCH the first is METRIC_DURATION. */
    const char **names;
    uint32_t count, passes;
    uint8_t *image;
    size_t image_size;
    /* Whole sentences on what was ignored or left out, or empty. */
    char warnings[METRIC_TEXT];
    /* It gives each name's unit. */
    struct metric_chip chip;
    /* What `names` point to. */
    struct intern texts;
};

/*
 * `list` has commas between metrics, presets and other tools' names for metrics. A set of several
 * passes is a conflict unless `may_replay`. Deinit is due only after a success.
 */
bool metric_set_init(struct metric_set *set, const struct metric_target *target, const char *list,
                     bool may_replay, struct metric_problem *problem);
void metric_set_deinit(struct metric_set *set);

/*
 * Fills in a value for each metric from one range or sample of a decoded data image, and returns a
 * CUptiResult. A value that the device could not give is NaN.
 */
int metric_set_evaluate(const struct metric_set *set, const uint8_t *data, size_t size,
                        size_t index, double *values);
