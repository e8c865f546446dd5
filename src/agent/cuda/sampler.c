/*
 * CUPTI's own thread moves samples from the device's buffer into ours, the one that is configured,
 * and holds those that do not fit. A drain fetches them into a second buffer, a batch at a time.
 */
#include "agent/cuda/sampler.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/stalls.h"
#include "agent/define.h"
#include "agent/emit.h"
#include "agent/settings.h"

enum {
    VERSION_12_4 = 22,
    VERSION_12_8 = 26,
    /* Of a CUpti_PCSamplingPCData, which gained a member in 12.4. */
    OLD_STRIDE = 56,
    NEW_STRIDE = 64,
    SCRATCH_BUFFER_BYTES = 16 << 20,
    /* CUPTI's default takes 512 MB from the program. */
    DEVICE_BUFFER_BYTES = 64 << 20,
    /* The device's buffer must hold what is sampled while CUPTI's thread sleeps. */
    FAST_PERIOD = 14,
    FAST_SLEEP_MS = 10,
    SLEEP_MS = 100,
};

struct batch {
    CUpti_PCSamplingData data;
    CUpti_PCSamplingStallReason *counts;
};

struct sampler {
    CUcontext context;
    uint32_t device;
    bool is_enabled, is_started, has_failed, has_overflowed;
    struct stalls stalls;
    struct batch configured, fetched;
};

/* The parameters of these four differ in name alone. */
#define CALL(sampler, name)                                                                        \
    cupti.PCSampling##name(&(CUpti_PCSampling##name##Params){                                      \
        .size = CUpti_PCSampling##name##ParamsSize, .ctx = (sampler)->context})

static const char *remedy_for(CUptiResult result)
{
    if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES)
        return "The GPU's counters are restricted to administrators: run as root or with "
               "CAP_SYS_ADMIN, or load the nvidia module with "
               "NVreg_RestrictProfilingToAdminUsers=0";
    if (result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES)
        return "Ask the host's administrator to allow profiling on this virtual GPU";
    if (cupti.version <= VERSION_12_8 && !agent_settings.sampling.is_light)
        return "Before 12.8 Update 1, CUPTI cannot sample beside a timeline: use --light, or a "
               "newer library with --cupti";
    return "A GPU serves one sampler at a time: check for another context, rank, profiler or DCGM "
           "on it, and for MPS";
}

static bool check(struct sampler *sampler, CUptiResult result, const char *step)
{
    if (result == CUPTI_SUCCESS)
        return true;
    sampler->has_failed = true;
    bool is_denied = result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ||
                     result == CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES;
    agent_notice(SEVERITY_INCOMPLETE, is_denied ? "sampling-denied" : "sampling-failed",
                 "PC samples are missing, and the rest was recorded: CUPTI could not %s (%s). %s.",
                 step, cupti_result_name(result), remedy_for(result));
    return false;
}

static size_t stride(void)
{
    return cupti.version < VERSION_12_4 ? OLD_STRIDE : NEW_STRIDE;
}

static CUpti_PCSamplingPCData *instruction_at(const struct batch *batch, size_t index)
{
    return (void *)((char *)batch->data.pPcData + index * stride());
}

/* `size` instructions, with room for every counter of each. */
static bool batch_init(struct batch *batch, size_t size, size_t counters)
{
    batch->data = (CUpti_PCSamplingData){
        .size = sizeof(batch->data), .collectNumPcs = size, .pPcData = calloc(size, NEW_STRIDE)};
    batch->counts = calloc(size * counters, sizeof(*batch->counts));
    if (!batch->data.pPcData || !batch->counts)
        return false;
    for (size_t i = 0; i < size; i++) {
        instruction_at(batch, i)->size = stride();
        instruction_at(batch, i)->stallReason = batch->counts + i * counters;
    }
    return true;
}

static void batch_deinit(struct batch *batch)
{
    free(batch->data.pPcData);
    free(batch->counts);
}

static CUptiResult set_attribute(const struct sampler *sampler,
                                 CUpti_PCSamplingConfigurationInfo *attribute)
{
    CUptiResult result =
        cupti.PCSamplingSetConfigurationAttribute(&(CUpti_PCSamplingConfigurationInfoParams){
            .size = CUpti_PCSamplingConfigurationInfoParamsSize,
            .ctx = sampler->context,
            .numAttributes = 1,
            .pPCSamplingConfigurationInfo = attribute,
        });
    return result == CUPTI_SUCCESS ? attribute->attributeStatus : result;
}

static CUptiResult configure(struct sampler *sampler)
{
#define ATTRIBUTE(type, member, value)                                                             \
    {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_##type,                            \
     .attributeData.member##Data.member = (value)}
    uint32_t period = agent_settings.sampling.period;
    CUpti_PCSamplingConfigurationInfo attributes[] = {
        ATTRIBUTE(SAMPLING_PERIOD, samplingPeriod, period),
        ATTRIBUTE(SCRATCH_BUFFER_SIZE, scratchBufferSize, SCRATCH_BUFFER_BYTES),
        ATTRIBUTE(HARDWARE_BUFFER_SIZE, hardwareBufferSize, DEVICE_BUFFER_BYTES),
        ATTRIBUTE(COLLECTION_MODE, collectionMode, CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS),
        ATTRIBUTE(ENABLE_START_STOP_CONTROL, enableStartStopControl, 1),
        ATTRIBUTE(SAMPLING_DATA_BUFFER, samplingDataBuffer, &sampler->configured.data),
        ATTRIBUTE(WORKER_THREAD_PERIODIC_SLEEP_SPAN, workerThreadPeriodicSleepSpan,
                  period <= FAST_PERIOD ? FAST_SLEEP_MS : SLEEP_MS),
    };
#undef ATTRIBUTE
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < ARRAY_LENGTH(attributes) && result == CUPTI_SUCCESS; i++)
        result = set_attribute(sampler, &attributes[i]);
    return result;
}

static bool enable(struct sampler *sampler)
{
    sampler->is_enabled = check(sampler, CALL(sampler, Enable), "enable the sampler");
    return sampler->is_enabled;
}

static CUptiResult make_batches(struct sampler *sampler)
{
    size_t size = agent_settings.sampling.batch_size;
    bool are_made = batch_init(&sampler->configured, size, sampler->stalls.count) &&
                    batch_init(&sampler->fetched, size, sampler->stalls.count);
    return are_made ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY;
}

static void report(const struct sampler *sampler, struct agent_thread *thread, struct batch *batch)
{
    CUpti_PCSamplingData *data = &batch->data;
    struct wire_samples record = {.device = sampler->device};
    const char *function = NULL;
    for (size_t i = 0; i < MIN_OF(data->totalNumPcs, data->collectNumPcs); i++) {
        const CUpti_PCSamplingPCData *instruction = instruction_at(batch, i);
        if (instruction->functionName != function) {
            function = instruction->functionName;
            record.function = define_string(function);
        }
        struct wire_stall_count rows[MAX_STALL_COUNTERS];
        record.cubin = instruction->cubinCrc;
        record.offset = instruction->pcOffset;
        record.function_index = instruction->functionIndex;
        record.stall_count = stalls_sum(&sampler->stalls, instruction, rows);
        if (record.stall_count)
            emit_samples(thread, &record, rows);
    }
    agent_count_loss(LOSS_SAMPLES_DROPPED, data->droppedSamples);
    data->droppedSamples = 0;
}

static void disable(struct sampler *sampler, struct agent_thread *thread)
{
    /* It leaves the last samples in the configured buffer. */
    if (sampler->is_enabled && CALL(sampler, Disable) == CUPTI_SUCCESS && thread &&
        sampler->device && !sampler->has_failed)
        report(sampler, thread, &sampler->configured);
    sampler->configured.data.totalNumPcs = 0;
    sampler->is_enabled = sampler->is_started = sampler->has_overflowed = false;
}

struct sampler *sampler_create(CUcontext context)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));
    if (!sampler) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    sampler->context = context;
    if (enable(sampler) &&
        check(sampler, stalls_read(&sampler->stalls, context), "list the stall reasons") &&
        check(sampler, make_batches(sampler), "be given its buffers") &&
        check(sampler, configure(sampler), "configure the sampler"))
        return sampler;
    sampler_destroy(sampler, NULL);
    return NULL;
}

void sampler_destroy(struct sampler *sampler, struct agent_thread *thread)
{
    sampler_drain(sampler, thread);
    disable(sampler, thread);
    batch_deinit(&sampler->configured);
    batch_deinit(&sampler->fetched);
    free(sampler);
}

void sampler_start(struct sampler *sampler, struct agent_thread *thread, uint32_t device)
{
    if (sampler->has_overflowed && !sampler->has_failed) {
        disable(sampler, thread);
        if (enable(sampler))
            check(sampler, configure(sampler), "configure the sampler");
    }
    if (sampler->is_started || sampler->has_failed)
        return;
    sampler->device = device;
    sampler->is_started = check(sampler, CALL(sampler, Start), "start the sampler");
}

static void note_overflow(struct sampler *sampler)
{
    if (!sampler->has_overflowed)
        agent_count_loss(LOSS_SAMPLE_BUFFER_FULL, 1);
    sampler->has_overflowed = true;
}

void sampler_stop(struct sampler *sampler, struct agent_thread *thread)
{
    if (!sampler->is_started)
        return;
    sampler->is_started = false;
    CUptiResult result = CALL(sampler, Stop);
    if (result == CUPTI_ERROR_OUT_OF_MEMORY)
        note_overflow(sampler);
    else
        check(sampler, result, "stop the sampler");
    sampler_drain(sampler, thread);
}

void sampler_flush(struct sampler *sampler, struct agent_thread *thread)
{
    /* Stopping has been seen to wait by itself, but CUPTI does not promise it. */
    sampler_wait(sampler);
    sampler_stop(sampler, thread);
    if (!sampler->has_overflowed)
        sampler_start(sampler, thread, sampler->device);
}

void sampler_wait(const struct sampler *sampler)
{
    if (sampler->has_failed || cuda_driver.push(sampler->context) != CUDA_SUCCESS)
        return;
    cuda_driver.synchronize();
    CUcontext popped;
    cuda_driver.pop(&popped);
}

void sampler_drain(struct sampler *sampler, struct agent_thread *thread)
{
    CUpti_PCSamplingData *data = &sampler->fetched.data;
    bool has_more = thread && sampler->device && !sampler->has_failed;
    while (has_more) {
        data->totalNumPcs = data->remainingNumPcs = data->hardwareBufferFull = 0;
        CUptiResult result = cupti.PCSamplingGetData(&(CUpti_PCSamplingGetDataParams){
            .size = CUpti_PCSamplingGetDataParamsSize,
            .ctx = sampler->context,
            .pcSamplingData = data,
        });
        if (result == CUPTI_ERROR_OUT_OF_MEMORY || data->hardwareBufferFull)
            note_overflow(sampler);
        else if (!check(sampler, result, "fetch samples"))
            return;
        report(sampler, thread, &sampler->fetched);
        has_more = data->totalNumPcs &&
                   (data->remainingNumPcs || data->totalNumPcs == data->collectNumPcs);
    }
}

bool sampler_has_overflowed(const struct sampler *sampler)
{
    return sampler->has_overflowed;
}
