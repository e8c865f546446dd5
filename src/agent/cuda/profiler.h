/* What counters per launch and device-wide metrics share: CUPTI's calls, and a device's metrics. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/profiler_abi.h"
#include "base/metrics/set.h"
#include "wire/records.h"

struct profiler {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are the names that it declares. */
#define DECLARE(name, parameters) CUptiResult (*name)(struct parameters *);
    PROFILER_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Constant once profiler_init() has succeeded. */
extern struct profiler profiler;

/* Once, before all else. Every function here that returns false has told the user why. */
bool profiler_init(void);

/* `step` follows "could not". */
bool profiler_check(CUptiResult result, const char *step);

/* The metrics that one device is asked for. */
struct device_metrics {
    struct metric_set set;
    const char *chip;
    uint8_t *availability;
    /* One of each for each metric. */
    double *numbers;
    struct wire_metric_value *values;
};

/*
 * Only in the callback of an API call. With a `context` of the device they are for its launches,
 * and with NULL for sampling. They are those of the first list that the chip can measure; `lists`
 * ends with NULL. They last as long as the process.
 */
bool device_metrics_init(struct device_metrics *metrics, uint32_t ordinal, CUcontext context,
                         const char *const *lists);

/* Fills in `values` from one range or sample of a decoded image. */
bool device_metrics_read(struct device_metrics *metrics, const uint8_t *image, size_t size,
                         size_t index);
