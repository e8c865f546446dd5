/*
 * CUPTI's range profiler and PM sampler. While the profiler is started, each kernel
 * of its context is a range, whoever issued it. Decoding waits for the context, and adds to what
 * the image holds.
 */
#include <pthread.h>
#include <stdlib.h>

#include "agent/cuda/profiler_abi.h"
#include "base/macros.h"
#include "cupti_double.h"

enum {
    MAX_READINGS = 4096,
};

struct counters {
    bool is_enabled, is_started, has_overflowed;
    /* NULL for the sampler. */
    CUcontext context;
    struct data_image *image;
    /* Ranges that wait, or the kernels that later samples can overlap. */
    struct reading readings[MAX_READINGS];
    size_t count;
    uint64_t interval, sampled_until, stopped_at;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct counters devices[MAX_DEVICES];

static void add_reading(struct counters *counters, struct reading reading)
{
    if (counters->count < MAX_READINGS)
        counters->readings[counters->count++] = reading;
}

void profiler_record(const struct operation *operation, CUstream stream, uint64_t start)
{
    static long ranges;
    struct counters *counters = &devices[stream->context->device];
    const uint32_t *grid = operation->grid;
    struct reading reading = {start, start + operation->duration,
                              .blocks = (uint64_t)grid[0] * grid[1] * grid[2]};
    pthread_mutex_lock(&lock);
    if (counters->is_started && operation->kind == OPERATION_KERNEL) {
        if (++ranges == double_setting("CUDA_DOUBLE_STRAY_KERNEL_AT", 0))
            add_reading(counters, (struct reading){start, start + 1, .blocks = UINT32_MAX});
        add_reading(counters, reading);
    }
    pthread_mutex_unlock(&lock);
}

/* For programs that test when the agent lets go. */
bool double_counters_are_taken(uint32_t device);
bool double_counters_are_taken(uint32_t device)
{
    pthread_mutex_lock(&lock);
    bool are_taken = devices[device].is_enabled;
    pthread_mutex_unlock(&lock);
    return are_taken;
}

CUptiResult cuptiProfilerInitialize(struct profiler_start *call)
{
    (void)call;
    FAIL_IF_ASKED();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(struct profiler_chip *call)
{
    FAIL_IF_ASKED();
    call->name = DOUBLE_CHIP;
    return CUPTI_SUCCESS;
}

/* Defines a function that does `work` with `call`, unless it is to fail. */
#define FUNCTION(name, parameters, work)                                                           \
    CUptiResult cupti##name(struct parameters *call)                                               \
    {                                                                                              \
        FAIL_IF_ASKED();                                                                           \
        pthread_mutex_lock(&lock);                                                                 \
        CUptiResult result = (work);                                                               \
        pthread_mutex_unlock(&lock);                                                               \
        return result;                                                                             \
    }

static CUptiResult answer(size_t *place, size_t value)
{
    *place = value;
    return CUPTI_SUCCESS;
}

static CUptiResult enable(size_t device, CUcontext context, void **object)
{
    if (devices[device].is_enabled)
        return CUPTI_ERROR_HARDWARE_BUSY;
    devices[device].is_enabled = true;
    devices[device].context = context;
    *object = &devices[device];
    return CUPTI_SUCCESS;
}

static CUptiResult disable(struct counters *counters)
{
    counters->is_enabled = counters->is_started = counters->has_overflowed = false;
    counters->count = 0;
    return CUPTI_SUCCESS;
}

static CUptiResult switch_to(struct counters *counters, bool is_started)
{
    if (counters->context)
        double_upset_capture();
    if (counters->is_started == is_started)
        return CUPTI_ERROR_INVALID_OPERATION;
    counters->is_started = is_started;
    *(is_started ? &counters->sampled_until : &counters->stopped_at) = double_now();
    return CUPTI_SUCCESS;
}

static size_t size_for(size_t readings)
{
    return sizeof(struct data_image) + readings * sizeof(struct reading);
}

static CUptiResult clear_image(const struct profiler_image *call)
{
    *(struct data_image *)call->image =
        (struct data_image){.room = (call->image_size - size_for(0)) / sizeof(struct reading)};
    return CUPTI_SUCCESS;
}

static size_t count_of(const uint8_t *image)
{
    return ((const struct data_image *)image)->count;
}

static CUptiResult configure_ranges(const struct range_configuration *call)
{
    ((struct counters *)call->object)->image = (struct data_image *)call->image;
    return call->range_mode == PROFILER_AUTO_RANGE ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_SUPPORTED;
}

static CUptiResult decode_ranges(struct counters *counters, size_t *dropped)
{
    pthread_mutex_unlock(&lock);
    double_wait_for_context(counters->context);
    pthread_mutex_lock(&lock);
    struct data_image *image = counters->image;
    size_t kept = MIN_OF(counters->count, image->room - image->count);
    for (size_t i = 0; i < kept; i++)
        image->readings[image->count++] = counters->readings[i];
    *dropped = counters->count - kept;
    counters->count = 0;
    return CUPTI_SUCCESS;
}

FUNCTION(ProfilerGetCounterAvailability, range_availability, answer(&call->image_size, 1))
FUNCTION(RangeProfilerEnable, range_enable,
         enable(call->context->device, call->context, &call->object))
FUNCTION(RangeProfilerDisable, profiler_object, disable(call->object))
FUNCTION(RangeProfilerGetCounterDataSize, range_image_size,
         answer(&call->image_size, size_for(call->ranges)))
FUNCTION(RangeProfilerCounterDataImageInitialize, profiler_image, clear_image(call))
FUNCTION(RangeProfilerSetConfig, range_configuration, configure_ranges(call))
FUNCTION(RangeProfilerStart, profiler_object, switch_to(call->object, true))
FUNCTION(RangeProfilerStop, range_stop, switch_to(call->object, false))
FUNCTION(RangeProfilerDecodeData, range_decode, decode_ranges(call->object, &call->dropped))
FUNCTION(RangeProfilerGetCounterDataInfo, range_count, answer(&call->ranges, count_of(call->image)))

static CUptiResult configure_sampler(struct counters *counters, const struct pm_configuration *call)
{
    counters->interval = call->interval;
    return CUPTI_SUCCESS;
}

static struct reading take_sample(struct counters *counters)
{
    struct reading sample = {.start = counters->sampled_until,
                             .end = counters->sampled_until + counters->interval};
    size_t kept = 0;
    for (size_t i = 0; i < counters->count; i++) {
        struct reading kernel = counters->readings[i];
        uint64_t from = MAX_OF(kernel.start, sample.start), to = MIN_OF(kernel.end, sample.end);
        sample.busy_ns += to > from ? to - from : 0;
        if (kernel.end > sample.end)
            counters->readings[kept++] = kernel;
    }
    counters->count = kept;
    counters->sampled_until = sample.end;
    return sample;
}

static CUptiResult decode_samples(struct counters *counters, struct pm_decode *call)
{
    struct data_image *image = (struct data_image *)call->image;
    uint64_t until = counters->is_started ? double_observed_until() : counters->stopped_at;
    uint64_t behind = until > counters->sampled_until ? until - counters->sampled_until : 0;
    uint64_t due = behind / counters->interval;
    static long decodes;
    counters->has_overflowed |= ++decodes == double_setting("CUDA_DOUBLE_OVERFLOW_AT", 0);
    call->has_overflowed = counters->has_overflowed;
    if (call->has_overflowed)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    for (; due; due--) {
        struct reading sample = take_sample(counters);
        if (image->count < image->room)
            image->readings[image->count++] = sample;
    }
    return CUPTI_SUCCESS;
}

static CUptiResult time_sample(struct pm_sample *call)
{
    const struct reading *sample = &((const struct data_image *)call->image)->readings[call->index];
    call->start = sample->start;
    call->end_time = sample->end;
    return CUPTI_SUCCESS;
}

FUNCTION(PmSamplingGetCounterAvailability, pm_availability, answer(&call->image_size, 1))
FUNCTION(PmSamplingEnable, pm_enable, enable(call->device, NULL, &call->object))
FUNCTION(PmSamplingDisable, profiler_object, disable(call->object))
FUNCTION(PmSamplingGetCounterDataSize, pm_image_size,
         answer(&call->image_size, size_for(call->samples)))
FUNCTION(PmSamplingCounterDataImageInitialize, profiler_image, clear_image(call))
FUNCTION(PmSamplingSetConfig, pm_configuration, configure_sampler(call->object, call))
FUNCTION(PmSamplingStart, profiler_object, switch_to(call->object, true))
FUNCTION(PmSamplingStop, profiler_object, switch_to(call->object, false))
FUNCTION(PmSamplingDecodeData, pm_decode, decode_samples(call->object, call))
FUNCTION(PmSamplingGetCounterDataInfo, pm_count, answer(&call->completed, count_of(call->image)))
FUNCTION(PmSamplingCounterDataGetSampleInfo, pm_sample, time_sample(call))
