/*
 * CUPTI's PC sampler. A kernel gets a sample for each period that it lasts, at a cycle a
 * nanosecond. Of every four, two wait for memory and one for a fixed delay at offset 16, and one
 * issues at offset 32. They can be fetched once the kernel has ended.
 */
#include <cupti_pcsampling.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/macros.h"
#include "cupti_double.h"

enum {
    MAX_PENDING = 4096,
    VERSION_12_4 = 22,
};

/* A counter's index is its place times 2, so that the two cannot be mixed up. */
enum counter {
    SAMPLE_COUNT,
    DATA_DROPPED,
    LONG_SCOREBOARD,
    LONG_SCOREBOARD_NOT_ISSUED,
    SELECTED,
    SELECTED_NOT_ISSUED,
    WAIT,
    WAIT_NOT_ISSUED,
    COUNTER_COUNT,
};

static const char *const counter_names[COUNTER_COUNT] = {
    "sample_count",
    "samples_data_dropped",
    "warps_issue_stalled_long_scoreboard",
    "warps_issue_stalled_long_scoreboard_not_issued",
    "warps_issue_stalled_selected",
    "warps_issue_stalled_selected_not_issued",
    "warps_issue_stalled_wait",
    "warps_issue_stalled_wait_not_issued",
};

struct pending {
    const char *function;
    uint64_t cubin, offset, ready_at;
    uint32_t counts[COUNTER_COUNT];
};

struct device_sampler {
    CUcontext context;
    CUpti_PCSamplingData *configured;
    uint32_t period;
    bool is_started, is_full;
    uint64_t dropped;
    struct pending pending[MAX_PENDING];
    size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct device_sampler samplers[MAX_DEVICES];

static struct device_sampler *sampler_of(CUcontext context)
{
    struct device_sampler *sampler = &samplers[context->device];
    return sampler->context == context ? sampler : NULL;
}

bool sampling_is_enabled(void)
{
    for (size_t device = 0; device < MAX_DEVICES; device++) {
        if (samplers[device].context)
            return true;
    }
    return false;
}

#define FIND_SAMPLER()                                                                             \
    FAIL_IF_ASKED();                                                                               \
    struct device_sampler *sampler = sampler_of(pParams->ctx);                                     \
    if (!sampler)                                                                                  \
    return CUPTI_ERROR_INVALID_OPERATION

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *pParams)
{
    FAIL_IF_ASKED();
    pParams->cubinCrc = hash_bytes(pParams->cubin, pParams->cubinSize);
    return CUPTI_SUCCESS;
}

void sampling_record(const struct operation *operation, CUstream stream, uint64_t start)
{
    static long kernels;
    pthread_mutex_lock(&lock);
    struct device_sampler *sampler = sampler_of(stream->context);
    bool is_sampled = sampler && sampler->is_started && operation->kind == OPERATION_KERNEL;
    uint32_t quarter = is_sampled ? (uint32_t)(operation->duration >> sampler->period) / 4 : 0;
    if (quarter) {
        sampler->is_full |= ++kernels == double_setting("CUDA_DOUBLE_OVERFLOW_AT", 0) ||
                            sampler->count == MAX_PENDING;
        sampler->dropped += (uint64_t)double_setting("CUDA_DOUBLE_DROPPED_SAMPLES", 0);
    }
    if (quarter && !sampler->is_full) {
        struct module_image image = double_module_image();
        uint64_t cubin = hash_bytes(image.data, image.size), end = start + operation->duration;
        const char *function = activity_lasting_name(operation->name);
        sampler->pending[sampler->count++] =
            (struct pending){function,
                             cubin,
                             16,
                             end,
                             {[SAMPLE_COUNT] = 3 * quarter,
                              [LONG_SCOREBOARD] = 2 * quarter,
                              [LONG_SCOREBOARD_NOT_ISSUED] = quarter,
                              [WAIT] = quarter}};
        sampler->pending[sampler->count++] = (struct pending){
            function, cubin, 32, end, {[SAMPLE_COUNT] = quarter, [SELECTED] = quarter}};
    }
    pthread_mutex_unlock(&lock);
}

static void write_instruction(CUpti_PCSamplingData *data, const struct pending *pending)
{
    uint32_t version = 0;
    cuptiGetVersion(&version);
    size_t stride = version < VERSION_12_4 ? 56 : 64;
    CUpti_PCSamplingPCData *row = (void *)((char *)data->pPcData + data->totalNumPcs++ * stride);
    row->cubinCrc = pending->cubin;
    row->pcOffset = pending->offset;
    row->functionIndex = 7;
    row->functionName = (char *)pending->function;
    row->stallReasonCount = 0;
    for (uint32_t counter = 0; counter < COUNTER_COUNT; counter++) {
        if (pending->counts[counter])
            row->stallReason[row->stallReasonCount++] =
                (CUpti_PCSamplingStallReason){2 * counter, pending->counts[counter]};
    }
    data->totalSamples += pending->counts[SAMPLE_COUNT];
}

/* Needs the lock. */
static void deliver(struct device_sampler *sampler, CUpti_PCSamplingData *data)
{
    uint64_t now = double_now();
    size_t kept = 0;
    data->totalNumPcs = data->remainingNumPcs = 0;
    data->totalSamples = data->droppedSamples = sampler->dropped;
    sampler->dropped = 0;
    for (size_t i = 0; i < sampler->count; i++) {
        bool is_ready = sampler->pending[i].ready_at <= now;
        if (is_ready && data->totalNumPcs < data->collectNumPcs) {
            write_instruction(data, &sampler->pending[i]);
            continue;
        }
        data->remainingNumPcs += is_ready;
        sampler->pending[kept++] = sampler->pending[i];
    }
    sampler->count = kept;
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams *pParams)
{
    FAIL_IF_ASKED();
    struct device_sampler *sampler = &samplers[pParams->ctx->device];
    if (sampler->context)
        return CUPTI_ERROR_INVALID_OPERATION;
    memset(sampler, 0, sizeof(*sampler));
    sampler->context = pParams->ctx;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams *pParams)
{
    FIND_SAMPLER();
    double_wait_for_context(pParams->ctx);
    pthread_mutex_lock(&lock);
    if (sampler->configured)
        deliver(sampler, sampler->configured);
    sampler->context = NULL;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams *pParams)
{
    FIND_SAMPLER();
    *pParams->numStallReasons = COUNTER_COUNT;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams *pParams)
{
    FIND_SAMPLER();
    for (uint32_t counter = 0; counter < pParams->numStallReasons; counter++) {
        pParams->stallReasonIndex[counter] = 2 * counter;
        snprintf(pParams->stallReasons[counter], CUPTI_STALL_REASON_STRING_SIZE, "smsp__pcsamp_%s",
                 counter_names[counter]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams *pParams)
{
    FIND_SAMPLER();
    for (size_t i = 0; i < pParams->numAttributes; i++) {
        CUpti_PCSamplingConfigurationInfo *info = &pParams->pPCSamplingConfigurationInfo[i];
        info->attributeStatus = CUPTI_SUCCESS;
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
            sampler->period = info->attributeData.samplingPeriodData.samplingPeriod;
        if (info->attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
            sampler->configured = info->attributeData.samplingDataBufferData.samplingDataBuffer;
    }
    return CUPTI_SUCCESS;
}

/* Stopping loses the samples of kernels that still run. */
static CUptiResult set_started(struct device_sampler *sampler, bool is_started)
{
    double_upset_capture();
    uint64_t now = double_now();
    pthread_mutex_lock(&lock);
    bool is_change = sampler->is_started != is_started;
    sampler->is_started = is_started;
    while (sampler->count && sampler->pending[sampler->count - 1].ready_at > now)
        sampler->count--;
    pthread_mutex_unlock(&lock);
    return is_change ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams *pParams)
{
    FIND_SAMPLER();
    return set_started(sampler, true);
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams *pParams)
{
    FIND_SAMPLER();
    return set_started(sampler, false);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams *pParams)
{
    FIND_SAMPLER();
    CUpti_PCSamplingData *data = pParams->pcSamplingData;
    pthread_mutex_lock(&lock);
    deliver(sampler, data);
    data->hardwareBufferFull = sampler->is_full;
    pthread_mutex_unlock(&lock);
    return data->hardwareBufferFull ? CUPTI_ERROR_OUT_OF_MEMORY : CUPTI_SUCCESS;
}
