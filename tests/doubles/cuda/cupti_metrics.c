/*
 * CUPTI's host functions, for a chip with a few metrics. A block executes 10 instructions and reads
 * 1,000 bytes. Over time, a running kernel keeps all multiprocessors active, issues in half their
 * cycles, and reads 8 bytes a nanosecond.
 */
#include <stdlib.h>
#include <string.h>

#include "base/macros.h"
#include "base/metrics/host.h"
#include "cupti_double.h"

/* Its value is the sum of these times a reading's members, and times the share that was busy. */
static const struct metric {
    const char *base, *unit;
    double per_ns, per_busy_ns, per_block, when_busy;
    size_t passes;
} metrics[] = {
    {"gpu__time_duration", "nanosecond", .per_ns = 1},
    {"sm__ctas_launched", "block", .per_block = 1},
    {"sm__inst_executed", "inst", .per_block = 10},
    {"dram__bytes_read", "byte", .per_block = 1000, .per_busy_ns = 8},
    {"dram__bytes_write", "byte", .per_busy_ns = 2},
    {"sm__cycles_active", "%", .when_busy = 100},
    {"sm__inst_executed_realtime", "%", .when_busy = 50},
    {"sm__warps_active_realtime", "%", .when_busy = 25},
    {"sm__pipe_tensor_cycles_active_realtime", "%", .when_busy = 0},
    {"sm__throughput", "%", .when_busy = 50, .passes = 8},
};

static const struct metric *metric_of(const char *name)
{
    size_t length = strcspn(name, ".");
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++) {
        if (strlen(metrics[i].base) == length && memcmp(metrics[i].base, name, length) == 0)
            return &metrics[i];
    }
    return NULL;
}

/* An object and a configuration image are both a number of passes. */
int cuptiProfilerHostInitialize(struct host_initialize *call)
{
    FAIL_IF_ASKED();
    if (strcmp(call->chip, DOUBLE_CHIP) != 0)
        return HOST_UNKNOWN_CHIP;
    call->object = double_allocate(sizeof(size_t));
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostDeinitialize(struct host_deinitialize *call)
{
    free(call->object);
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetSupportedChips(struct host_chips *call)
{
    static const char *const chips[] = {DOUBLE_CHIP};
    call->names = chips;
    call->count = ARRAY_LENGTH(chips);
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetBaseMetrics(struct host_base_metrics *call)
{
    static const char *names[ARRAY_LENGTH(metrics)];
    for (size_t i = 0; i < ARRAY_LENGTH(metrics); i++)
        names[i] = metrics[i].base;
    call->names = names;
    call->count = call->type == 0 ? ARRAY_LENGTH(metrics) : 0;
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetSubMetrics(struct host_submetrics *call)
{
    static const char *const suffixes[] = {".sum", ".avg.pct_of_peak_sustained_elapsed"};
    call->suffixes = suffixes;
    call->count = ARRAY_LENGTH(suffixes);
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetMetricProperties(struct host_properties *call)
{
    const struct metric *metric = metric_of(call->name);
    if (!metric)
        return CUPTI_ERROR_INVALID_METRIC_NAME;
    call->unit = metric->unit;
    call->description = "a metric of the double";
    call->type = 0;
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostConfigAddMetrics(struct host_add_metrics *call)
{
    FAIL_IF_ASKED();
    size_t *passes = call->object;
    for (size_t i = 0; i < call->count; i++) {
        const struct metric *metric = metric_of(call->names[i]);
        if (!metric)
            return CUPTI_ERROR_INVALID_PARAMETER;
        *passes = MAX_OF(*passes, metric->passes ? metric->passes : 1);
    }
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetConfigImageSize(struct host_image_size *call)
{
    call->size = sizeof(size_t);
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetConfigImage(struct host_image *call)
{
    memcpy(call->image, call->object, sizeof(size_t));
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostGetNumOfPasses(struct host_passes *call)
{
    memcpy(&call->passes, call->image, sizeof(size_t));
    return CUPTI_SUCCESS;
}

int cuptiProfilerHostEvaluateToGpuValues(struct host_evaluate *call)
{
    FAIL_IF_ASKED();
    const struct data_image *image = (const void *)call->data;
    if (call->index >= image->count)
        return CUPTI_ERROR_INVALID_PARAMETER;
    const struct reading *reading = &image->readings[call->index];
    double ns = (double)(reading->end - reading->start), busy_ns = (double)reading->busy_ns;
    for (size_t i = 0; i < call->count; i++) {
        const struct metric *metric = metric_of(call->names[i]);
        call->values[i] = metric->per_ns * ns + metric->per_busy_ns * busy_ns +
                          metric->per_block * (double)reading->blocks +
                          metric->when_busy * (reading->blocks ? 1 : busy_ns / ns);
    }
    return CUPTI_SUCCESS;
}
