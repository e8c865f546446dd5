/* The metrics of one GPU chip, as CUPTI's host functions describe them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

enum {
    METRIC_NAME = 256,
    METRIC_TEXT = 640,
};

enum metric_use {
    /* CUPTI's range profiler. */
    METRICS_PER_LAUNCH,
    /* PM sampling, which has one pass. */
    METRICS_OVER_TIME,
};

struct metric_target {
    /* CUPTI, from dlopen(). */
    void *library;
    /* Such as "GH100", in either case. */
    const char *chip;
    /* The device's counter availability image, or NULL. It must outlive what is made from it. */
    const uint8_t *availability;
    enum metric_use use;
};

struct metric_problem {
    /* For a notice: counter-unknown, counter-unsupported, counter-conflict or counters-failed. */
    const char *id;
    /* The cause and the fix, in lower case and with no full stop, as an error's message. */
    char text[METRIC_TEXT];
};

struct metric_chip {
    struct metric_host *host;
};

/*
 * CUPTI opens libnvperf_host.so and libnvperf_target.so by those names, and may find another
 * release's. This loads the two beside it. Call it before cuptiProfilerInitialize().
 */
void metric_load_companions(void *library);
