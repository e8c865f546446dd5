/*
 * CUPTI's PM sampler reads a device's counters at a fixed rate into a buffer, whatever runs there.
 * Nothing waits for the device, so a capture is safe. Decoding is slow, some 70 us for each sample,
 * so each device has a thread for it.
 *
 * A decode takes all of the buffer, and drops without a word what the image has no room for. So the
 * image is cleared long before it is full, and a gap between samples counts as a loss. A buffer
 * that has run over stays so until the sampler is enabled anew.
 *
 * A sampler runs on between windows, where its samples are decoded and dropped.
 */
#include "agent/cuda/gpu_metrics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/profiler.h"
#include "agent/cuda/timestamps.h"
#include "agent/define.h"
#include "agent/emit.h"
#include "agent/settings.h"
#include "agent/window.h"
#include "base/clock.h"

/* Work that was issued in a window can run after it. */
#define WINDOW_TAIL_NS NS_PER_S

#define DECODE_EVERY_NS (20 * NS_PER_MS)

enum {
    LEAST_IMAGE_SAMPLES = 128,
    /* With this, the device's buffer holds about a second of samples. */
    BUFFER_BYTES_PER_HZ = 8 << 10,
    LEAST_BUFFER_BYTES = 16 << 20,
};

#define OF_EVERY_CHIP GPU_METRIC_SM "," GPU_METRIC_ISSUE ","
#define SINCE_AMPERE GPU_METRIC_TENSOR "," GPU_METRIC_WARPS ","

/* The first that the chip can sample is taken. */
static const char *const lists[] = {
    OF_EVERY_CHIP SINCE_AMPERE GPU_METRIC_READ "," GPU_METRIC_WRITE,
    OF_EVERY_CHIP SINCE_AMPERE GPU_METRIC_OP_READ "," GPU_METRIC_OP_WRITE,
    OF_EVERY_CHIP GPU_METRIC_READ "," GPU_METRIC_WRITE,
    NULL,
};

struct device {
    bool is_tried;
    /* While it is set, the rest belongs to the device's thread. */
    atomic_bool has_thread;
    uint32_t id;
    struct device_metrics metrics;
    void *object;
    uint8_t *image;
    /* In bytes; then in samples, how many it can hold and how many of them have been read. */
    size_t image_size, room, read;
    /* On the host clock: the end of the last sample, or 0 before the first. */
    uint64_t sampled_until;
};

static struct device devices[CUDA_MAX_DEVICES];
static atomic_bool is_on, must_stop, must_release;
/* Samples that overlap this are kept. Written under the sources' lock. */
static _Atomic uint64_t keep_from, keep_until;

/* Of the context in this thread's last call, whose device has been tried. */
static _Thread_local uint32_t known_context = NONE32;

void cuda_gpu_metrics_init(void)
{
    is_on = agent_settings.counters.gpu_metrics_hz && profiler_init();
}

static CUptiResult enable(struct device *device)
{
    struct pm_enable *call = PROFILER_PARAMETERS(pm_enable, .device = (size_t)(device - devices));
    CUptiResult result = profiler.PmSamplingEnable(call);
    device->object = result == CUPTI_SUCCESS ? call->object : NULL;
    return result;
}

static CUptiResult configure(const struct device *device)
{
    const struct metric_set *set = &device->metrics.set;
    size_t hz = agent_settings.counters.gpu_metrics_hz;
    /* These chips count only cycles, of which there are one or two in a nanosecond. */
    bool has_no_timer =
        strncmp(set->chip.name, "TU", 2) == 0 || strcmp(set->chip.name, "GA100") == 0;
    size_t buffer_size = MAX_OF(hz * BUFFER_BYTES_PER_HZ, (size_t)LEAST_BUFFER_BYTES);
    return profiler.PmSamplingSetConfig(PROFILER_PARAMETERS(
        pm_configuration, .object = device->object, .configuration_size = set->image_size,
        .configuration = set->image, .buffer_size = buffer_size, .interval = NS_PER_S / hz,
        .trigger = has_no_timer ? PM_TRIGGER_CYCLES : PM_TRIGGER_TIME));
}

static CUptiResult make_image(struct device *device)
{
    const struct metric_set *set = &device->metrics.set;
    device->room = MAX_OF(agent_settings.counters.gpu_metrics_hz / 2, (size_t)LEAST_IMAGE_SAMPLES);
    struct pm_image_size *call =
        PROFILER_PARAMETERS(pm_image_size, .object = device->object, .names = set->names,
                            .name_count = set->count, .samples = (uint32_t)device->room);
    CUptiResult result = profiler.PmSamplingGetCounterDataSize(call);
    if (result != CUPTI_SUCCESS)
        return result;
    device->image_size = call->image_size;
    device->image = calloc(1, device->image_size);
    return device->image ? CUPTI_SUCCESS : CUPTI_ERROR_OUT_OF_MEMORY;
}

static bool clear_image(struct device *device)
{
    struct profiler_image *call =
        PROFILER_PARAMETERS(profiler_image, .object = device->object,
                            .image_size = device->image_size, .image = device->image);
    device->read = 0;
    return profiler_check(profiler.PmSamplingCounterDataImageInitialize(call), "clear its buffer");
}

#define CALL(device, name)                                                                         \
    profiler.PmSampling##name(PROFILER_PARAMETERS(profiler_object, .object = (device)->object))

static bool start_sampler(struct device *device)
{
    device->sampled_until = 0;
    return profiler_check(enable(device), "take the GPU's counters") &&
           profiler_check(configure(device), "configure the sampler") &&
           profiler_check(make_image(device), "be given its buffers") && clear_image(device) &&
           profiler_check(CALL(device, Start), "start the sampler");
}

static void release_sampler(struct device *device)
{
    if (device->object)
        CALL(device, Disable);
    free(device->image);
    device->object = device->image = NULL;
}

static void destroy_sampler(struct device *device)
{
    if (device->object)
        CALL(device, Stop);
    release_sampler(device);
}

static bool report_sample(struct device *device, struct agent_thread *thread,
                          const struct cuda_clock *clock, size_t index)
{
    struct pm_sample *sample =
        PROFILER_PARAMETERS(pm_sample, .object = device->object, .image = device->image,
                            .image_size = device->image_size, .index = index);
    if (!profiler_check(profiler.PmSamplingCounterDataGetSampleInfo(sample), "time a sample"))
        return false;
    struct wire_gpu_metrics record = {.start = sample->start,
                                      .end = sample->end_time,
                                      .device = device->id,
                                      .count = device->metrics.set.count};
    cuda_clock_convert(clock, &record.start, &record.end);
    uint64_t before = device->sampled_until;
    device->sampled_until = record.end;
    /* The first reaches back to the configuration. */
    if (!before || record.end <= keep_from || record.start >= keep_until)
        return true;
    if (record.start > before + (record.end - record.start))
        agent_count_loss(LOSS_METRIC_BUFFER_FULL, 1);
    if (!device_metrics_read(&device->metrics, device->image, device->image_size, index))
        return false;
    emit_gpu_metrics(thread, &record, device->metrics.values);
    return true;
}

static bool report_samples(struct device *device, struct agent_thread *thread)
{
    struct pm_decode *decoded =
        PROFILER_PARAMETERS(pm_decode, .object = device->object, .image = device->image,
                            .image_size = device->image_size);
    CUptiResult result = profiler.PmSamplingDecodeData(decoded);
    if (decoded->has_overflowed) {
        agent_count_loss(LOSS_METRIC_BUFFER_FULL, 1);
        destroy_sampler(device);
        return !must_stop && start_sampler(device);
    }
    struct pm_count *found =
        PROFILER_PARAMETERS(pm_count, .image = device->image, .image_size = device->image_size);
    if (!profiler_check(result, "fetch samples") ||
        !profiler_check(profiler.PmSamplingGetCounterDataInfo(found), "count the samples"))
        return false;

    struct cuda_clock clock = cuda_clock_for_buffer(MAX_OF(device->sampled_until, keep_from));
    for (; device->read < found->completed; device->read++) {
        if (!report_sample(device, thread, &clock, device->read))
            return false;
    }
    return device->read < device->room / 3 || clear_image(device);
}

/* Returns whether it was told to stop, and has not failed. */
static bool keep_reporting(struct device *device, struct agent_thread *thread)
{
    while (!must_stop && is_on && agent_is_recording()) {
        if (!report_samples(device, thread))
            return false;
        sleep_for(DECODE_EVERY_NS);
    }
    return must_stop && is_on;
}

static void *run_sampler(void *argument)
{
    struct device *device = argument;
    prctl(PR_SET_NAME, "kernpath-gpu");
    struct agent_thread *thread = agent_enter();
    if (thread && keep_reporting(device, thread)) {
        if (profiler_check(CALL(device, Stop), "stop the sampler"))
            report_samples(device, thread);
        if (must_release)
            release_sampler(device);
    } else if (is_on) {
        destroy_sampler(device);
    }
    if (thread)
        agent_leave(thread);
    device->has_thread = false;
    return NULL;
}

static bool begin_sampling(struct device *device)
{
    if (!device_metrics_init(&device->metrics, (uint32_t)(device - devices), NULL, lists) ||
        !start_sampler(device))
        return false;
    char hz[16];
    snprintf(hz, sizeof(hz), "%" PRIu32, agent_settings.counters.gpu_metrics_hz);
    define_property(PROPERTY_GPU_METRICS_HZ, hz);
    device->has_thread = true;
    if (agent_start_thread(run_sampler, device) == 0)
        return true;
    device->has_thread = false;
    return profiler_check(CUPTI_ERROR_OUT_OF_MEMORY, "be given a thread");
}

void cuda_gpu_metrics_enter(const CUpti_CallbackData *call)
{
    /* Other threads wait here, so that their work is sampled too. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    uint32_t ordinal;
    if (LIKELY(call->contextUid == known_context) || !is_on || !window_is_open() ||
        !cuda_ordinal_of(call->context, &ordinal))
        return;
    known_context = call->contextUid;
    struct device *device = &devices[ordinal];
    pthread_mutex_lock(&lock);
    if (!device->is_tried && !must_stop) {
        device->is_tried = true;
        device->id = cuda_handles_device(call);
        if (!begin_sampling(device))
            destroy_sampler(device);
    }
    pthread_mutex_unlock(&lock);
}

void cuda_gpu_metrics_start(void)
{
    uint64_t now = clock_now();
    /* Samples of the last window may have yet to be decoded. */
    if (now > keep_until + WINDOW_TAIL_NS)
        keep_from = now;
    keep_until = UINT64_MAX - WINDOW_TAIL_NS;
}

void cuda_gpu_metrics_stop(void)
{
    keep_until = clock_now() + WINDOW_TAIL_NS;
}

void cuda_gpu_metrics_abandon(void)
{
    is_on = false;
}

void cuda_gpu_metrics_finish(uint64_t deadline)
{
    if (!is_on)
        return;
    /* The sample that the last work ended in must be whole. */
    sleep_for(NS_PER_S / agent_settings.counters.gpu_metrics_hz);
    must_stop = true;
    for (struct device *device = devices; device < devices + CUDA_MAX_DEVICES; device++) {
        while (device->has_thread && clock_now() < deadline)
            sleep_for(NS_PER_MS);
    }
}

/* The program goes on, so the counters are given back. */
void cuda_gpu_metrics_detach(uint64_t deadline)
{
    must_release = true;
    cuda_gpu_metrics_finish(deadline);
}
