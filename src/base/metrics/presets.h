/*
 * The metrics that kernpath knows by name: what the presets measure, and what reports make of it.
 * Chips differ, so a metric is given as choices, "a|b". The first that a chip has is used.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/metrics/chip.h"

/* A launch's duration in nanoseconds: the first metric of every set for METRICS_PER_LAUNCH. */
#define METRIC_DURATION "gpu__time_duration.sum"

/* What the hardware could do in a second, at the clock rate that it had. */
#define METRIC_PEAK ".sum.peak_sustained_elapsed.per_second"

#define METRIC_DRAM_READ "dram__bytes_read.sum|dram__bytes_op_read.sum"
#define METRIC_DRAM_WRITTEN "dram__bytes_write.sum|dram__bytes_op_write.sum"
#define METRIC_DRAM_PEAK "dram__bytes" METRIC_PEAK

/* Copies the first of *choices and steps past it. False when none is left. */
bool metric_next_choice(const char **choices, char name[METRIC_NAME]);

enum precision {
    PRECISION_FP64,
    PRECISION_FP32,
    PRECISION_FP16,
    /* From here on they share the tensor cores. */
    PRECISION_TENSOR_FP64,
    PRECISION_TENSOR_TF32,
    PRECISION_TENSOR_BF16,
    PRECISION_TENSOR_FP16,
    PRECISION_TENSOR_FP8,
    PRECISION_TENSOR_FP4,
    PRECISION_TENSOR_INT8,
    PRECISION_COUNT,
};

const char *precision_name(enum precision precision);

/* A counter of arithmetic. Of those that one chip has, no two count the same operation. */
struct operation_counter {
    const char *name;
    /* Choices for its peak. */
    const char *peak;
    enum precision precision;
    /* The operations in one count of each. */
    unsigned weight, peak_weight;
};

/* Ends with a NULL name. */
extern const struct operation_counter operation_counters[];

struct metric_preset {
    const char *name, *summary;
    /* Choices, up to a NULL. Those that a chip lacks are left out. */
    const char *const *metrics;
    /* It also has the operation counters from this precision on, with their peaks. */
    enum precision first_precision;
};

/* Ends with a NULL name. */
extern const struct metric_preset metric_presets[];

/* NULL for any other word. */
const struct metric_preset *metric_preset_find(const char *name);
