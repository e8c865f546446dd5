/*
 * Device-wide metrics, charged to what ran while they were sampled. A sample counts for a kernel or
 * a region by the time for which their work overlaps it.
 */
#pragma once

#include "analysis/run.h"

enum gpu_metric {
    /* Shares of the peak, from 0 to 1. */
    GPU_SM_ACTIVE,
    GPU_TENSOR_ACTIVE,
    GPU_WARPS_ACTIVE,
    GPU_ISSUE_ACTIVE,
    /* Bytes a second. */
    GPU_READ_RATE,
    GPU_WRITE_RATE,
    GPU_METRIC_COUNT,
};

/* Which metric a row has, with its value in that metric's unit; or GPU_METRIC_COUNT. */
enum gpu_metric gpu_metric_read(const struct definitions *definitions,
                                const struct trace_counter *row, double *value);

enum gpu_subject {
    /* The id is a name as the run's totals have it, a path of regions, or an index of a device. */
    GPU_OF_WORK,
    GPU_OF_REGION,
    GPU_OF_DEVICE,
};

struct gpu_sums {
    enum gpu_subject subject;
    uint32_t id;
    /* Of the timed work; then how much of its time lies in samples. A device has only the last. */
    uint64_t count, total_ns, sampled_ns;
    /* Each value times its overlap, and the overlap of the samples that had the value. */
    double weighted[GPU_METRIC_COUNT], weights[GPU_METRIC_COUNT];
    /* The same for the part of each sample that was this subject's, and not idle or another's. */
    double weighted_own;
};

/* It starts zeroed. */
struct gpu_metrics {
    ARRAY(struct gpu_sums) sums;
    /* From a subject and an id to an index, plus 1. */
    struct map places;
};

/* Of the work that passes the run's filter, in the processes that have samples. */
void gpu_metrics_gather(struct run *run, struct gpu_metrics *metrics);
void gpu_metrics_deinit(struct gpu_metrics *metrics);

/* NAN if no sample gave it. */
double gpu_sums_mean(const struct gpu_sums *sums, enum gpu_metric metric);
