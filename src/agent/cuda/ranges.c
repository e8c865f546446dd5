/*
 * While it is started, the profiler makes a range of every kernel that the context runs, and knows
 * each only by its number. So a batch is a run of measured launches with no other between them, and
 * its n-th range is of its n-th launch. A kernel that no hook saw would shift all that follow it.
 * Nothing tells where, so a batch with more or fewer ranges than launches gives no values at all.
 *
 * With kernel replay CUPTI decodes inside each launch, even for one pass, and that takes ten times
 * as long as the launch. So one pass is set up as a replay by the user that never comes.
 */
#include "agent/cuda/ranges.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/library.h"
#include "agent/emit.h"
#include "base/clock.h"

enum {
    /* Closing one takes some 13 ms, however few ranges it has. */
    LARGEST_BATCH = 128,
    /* A range takes from 10 KB to 1 MB of it, by its metrics. */
    LARGEST_IMAGE_BYTES = 16 << 20,
};

struct ranges {
    CUcontext context;
    struct device_metrics *metrics;
    void *object;
    uint8_t *image;
    size_t image_size;
    bool has_failed;
    uint64_t correlations[LARGEST_BATCH];
    /* How many wait, and how many may. The image has `room` for at least one more. */
    size_t count, batch_size, room;
    uint64_t open_since;
};

static bool check(struct ranges *ranges, CUptiResult result, const char *step)
{
    ranges->has_failed |= !profiler_check(result, step);
    return !ranges->has_failed;
}

static CUptiResult enable(struct ranges *ranges)
{
    struct range_enable *call = PROFILER_PARAMETERS(range_enable, .context = ranges->context);
    CUptiResult result = profiler.RangeProfilerEnable(call);
    ranges->object = result == CUPTI_SUCCESS ? call->object : NULL;
    return result;
}

/* Decoding adds to what the image holds. */
static CUptiResult clear_image(struct ranges *ranges)
{
    return profiler.RangeProfilerCounterDataImageInitialize(
        PROFILER_PARAMETERS(profiler_image, .object = ranges->object,
                            .image_size = ranges->image_size, .image = ranges->image));
}

static CUptiResult size_image(struct ranges *ranges)
{
    const struct metric_set *set = &ranges->metrics->set;
    ranges->room = ranges->batch_size + 1;
    struct range_image_size *call = PROFILER_PARAMETERS(
        range_image_size, .object = ranges->object, .names = set->names, .name_count = set->count,
        .ranges = ranges->room, .nodes = (uint32_t)ranges->room);
    CUptiResult result = profiler.RangeProfilerGetCounterDataSize(call);
    ranges->image_size = call->image_size;
    return result;
}

static CUptiResult make_image(struct ranges *ranges)
{
    CUptiResult result;
    while ((result = size_image(ranges)) == CUPTI_SUCCESS &&
           ranges->image_size > LARGEST_IMAGE_BYTES && ranges->batch_size > 1)
        ranges->batch_size /= 2;
    if (result != CUPTI_SUCCESS)
        return result;
    ranges->image = calloc(1, ranges->image_size);
    return ranges->image ? clear_image(ranges) : CUPTI_ERROR_OUT_OF_MEMORY;
}

static CUptiResult configure(struct ranges *ranges)
{
    const struct metric_set *set = &ranges->metrics->set;
    return profiler.RangeProfilerSetConfig(PROFILER_PARAMETERS(
        range_configuration, .object = ranges->object, .configuration_size = set->image_size,
        .configuration = set->image, .image_size = ranges->image_size, .image = ranges->image,
        .range_mode = PROFILER_AUTO_RANGE,
        .replay_mode = set->passes > 1 ? PROFILER_KERNEL_REPLAY : PROFILER_USER_REPLAY,
        .ranges = ranges->room, .levels = 1, .least_level = 1, .level = 1));
}

struct ranges *ranges_create(CUcontext context, struct device_metrics *metrics)
{
    struct ranges *ranges = malloc(sizeof(*ranges));
    if (!ranges) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    *ranges = (struct ranges){.context = context,
                              .metrics = metrics,
                              .open_since = NONE64,
                              /* A replay decodes as it goes, so a batch would save nothing. */
                              .batch_size = metrics->set.passes > 1 ? 1 : LARGEST_BATCH};
    if (check(ranges, enable(ranges), "take the GPU's counters") &&
        check(ranges, make_image(ranges), "be given its buffers") &&
        check(ranges, configure(ranges), "configure the counters"))
        return ranges;
    ranges_destroy(ranges, NULL);
    return NULL;
}

/* Whether the image now has a range for each launch, and no other. */
static bool decode(struct ranges *ranges)
{
    struct range_decode *decoded = PROFILER_PARAMETERS(range_decode, .object = ranges->object);
    struct range_count *found =
        PROFILER_PARAMETERS(range_count, .image = ranges->image, .image_size = ranges->image_size);
    if (ranges->has_failed ||
        !check(ranges, profiler.RangeProfilerDecodeData(decoded), "fetch the values") ||
        !check(ranges, profiler.RangeProfilerGetCounterDataInfo(found), "count the values"))
        return false;
    if (found->ranges == ranges->count && !decoded->dropped)
        return true;
    agent_notice(SEVERITY_WARNING, "counters-unmatched",
                 "the GPU measured %zu kernels during %zu launches, as when a library launches "
                 "kernels that CUPTI does not report. Their values were dropped, since they could "
                 "be charged to the wrong launch.",
                 found->ranges + decoded->dropped, ranges->count);
    /* The next stray kernel then costs fewer values. */
    ranges->batch_size = MAX_OF(ranges->batch_size / 4, 1);
    return false;
}

static void emit_batch(struct ranges *ranges, struct agent_thread *thread, bool is_decoded)
{
    struct device_metrics *metrics = ranges->metrics;
    for (size_t i = 0; i < ranges->count && thread; i++) {
        bool is_read =
            is_decoded && device_metrics_read(metrics, ranges->image, ranges->image_size, i);
        emit_counters(thread, ranges->correlations[i], metrics->values,
                      is_read ? metrics->set.count : 0);
    }
    ranges->count = 0;
}

void ranges_close(struct ranges *ranges, struct agent_thread *thread)
{
    if (ranges->open_since == NONE64)
        return;
    ranges->open_since = NONE64;
    /* It need not be current on this thread. */
    bool is_pushed = cuda_driver.push(ranges->context) == CUDA_SUCCESS;
    check(ranges,
          profiler.RangeProfilerStop(PROFILER_PARAMETERS(range_stop, .object = ranges->object)),
          "stop the counters");
    emit_batch(ranges, thread, decode(ranges));
    if (!ranges->has_failed)
        check(ranges, clear_image(ranges), "clear its buffer");
    if (is_pushed)
        cuda_driver.pop(&(CUcontext){NULL});
}

void ranges_abandon(struct ranges *ranges, struct agent_thread *thread)
{
    emit_batch(ranges, thread, false);
    free(ranges->image);
    free(ranges);
}

void ranges_destroy(struct ranges *ranges, struct agent_thread *thread)
{
    ranges_close(ranges, thread);
    if (ranges->object)
        profiler.RangeProfilerDisable(
            PROFILER_PARAMETERS(profiler_object, .object = ranges->object));
    ranges_abandon(ranges, thread);
}

bool ranges_begin(struct ranges *ranges)
{
    if (ranges->has_failed)
        return false;
    /* The counters see the whole device, so earlier work on other streams must be over. */
    cuda_driver.synchronize();
    if (ranges->open_since != NONE64)
        return true;
    struct profiler_object *call = PROFILER_PARAMETERS(profiler_object, .object = ranges->object);
    if (check(ranges, profiler.RangeProfilerStart(call), "start the counters"))
        ranges->open_since = clock_now();
    return !ranges->has_failed;
}

void ranges_end(struct ranges *ranges, struct agent_thread *thread, uint64_t correlation)
{
    cuda_driver.synchronize();
    if (correlation)
        ranges->correlations[ranges->count++] = correlation;
    if (ranges->count >= ranges->batch_size || !thread)
        ranges_close(ranges, thread);
}

uint64_t ranges_open_since(const struct ranges *ranges)
{
    return ranges->open_since;
}
