/*
 * The calls of CUPTI's range profiler and PM sampler. Headers before 12.6 Update 2 lack them, and
 * an agent that is built with those can still meet a later library.
 */
#pragma once

#include <cupti.h>
#include <stddef.h>
#include <stdint.h>

/* Each call takes one structure. It starts with its own size, up to the end of the last member. */
#define PROFILER_STRUCT(name, ...)                                                                 \
    struct name {                                                                                  \
        size_t size;                                                                               \
        void *reserved;                                                                            \
        __VA_ARGS__                                                                                \
        char end[];                                                                                \
    }
#define PROFILER_PARAMETERS(name, ...)                                                             \
    (&(struct name){.size = offsetof(struct name, end), __VA_ARGS__})

enum {
    PROFILER_AUTO_RANGE = 1,
    PROFILER_KERNEL_REPLAY = 2,
    PROFILER_USER_REPLAY = 3,
    PM_TRIGGER_CYCLES = 0,
    PM_TRIGGER_TIME = 1,
};

PROFILER_STRUCT(profiler_start, );
PROFILER_STRUCT(profiler_chip, size_t device; const char *name;);
PROFILER_STRUCT(profiler_object, void *object;);
PROFILER_STRUCT(profiler_image, void *object; size_t image_size; uint8_t * image;);

PROFILER_STRUCT(range_availability, CUcontext context; size_t image_size; uint8_t * image;);
PROFILER_STRUCT(range_enable, CUcontext context; void *object;);
PROFILER_STRUCT(range_image_size, void *object; const char **names; size_t name_count, ranges;
                uint32_t nodes; size_t image_size;);
PROFILER_STRUCT(range_configuration, void *object; size_t configuration_size;
                const uint8_t *configuration; size_t image_size; uint8_t * image;
                uint32_t range_mode, replay_mode; size_t ranges; uint16_t levels, least_level;
                size_t pass; uint16_t level;);
PROFILER_STRUCT(range_stop, void *object; size_t pass, level; uint8_t has_all_passes;);
PROFILER_STRUCT(range_decode, void *object; size_t dropped;);
PROFILER_STRUCT(range_count, const uint8_t *image; size_t image_size, ranges;);

PROFILER_STRUCT(pm_availability, size_t device, image_size; uint8_t * image;);
PROFILER_STRUCT(pm_enable, size_t device; void *object;);
PROFILER_STRUCT(pm_image_size, void *object; const char **names; size_t name_count;
                uint32_t samples; size_t image_size;);
PROFILER_STRUCT(pm_configuration, void *object; size_t configuration_size;
                const uint8_t *configuration; size_t buffer_size; uint64_t interval;
                uint32_t trigger;);
PROFILER_STRUCT(pm_decode, void *object; uint8_t * image; size_t image_size; uint32_t stop_reason;
                uint8_t has_overflowed;);
PROFILER_STRUCT(pm_count, const uint8_t *image; size_t image_size, room, populated, completed;);
PROFILER_STRUCT(pm_sample, void *object; const uint8_t *image; size_t image_size, index;
                uint64_t start, end_time;);

#define PROFILER_FUNCTIONS(X)                                                                      \
    X(ProfilerInitialize, profiler_start)                                                          \
    X(DeviceGetChipName, profiler_chip)                                                            \
    X(ProfilerGetCounterAvailability, range_availability)                                          \
    X(RangeProfilerEnable, range_enable)                                                           \
    X(RangeProfilerDisable, profiler_object)                                                       \
    X(RangeProfilerGetCounterDataSize, range_image_size)                                           \
    X(RangeProfilerCounterDataImageInitialize, profiler_image)                                     \
    X(RangeProfilerSetConfig, range_configuration)                                                 \
    X(RangeProfilerStart, profiler_object)                                                         \
    X(RangeProfilerStop, range_stop)                                                               \
    X(RangeProfilerDecodeData, range_decode)                                                       \
    X(RangeProfilerGetCounterDataInfo, range_count)                                                \
    X(PmSamplingGetCounterAvailability, pm_availability)                                           \
    X(PmSamplingEnable, pm_enable)                                                                 \
    X(PmSamplingDisable, profiler_object)                                                          \
    X(PmSamplingGetCounterDataSize, pm_image_size)                                                 \
    X(PmSamplingCounterDataImageInitialize, profiler_image)                                        \
    X(PmSamplingSetConfig, pm_configuration)                                                       \
    X(PmSamplingStart, profiler_object)                                                            \
    X(PmSamplingStop, profiler_object)                                                             \
    X(PmSamplingDecodeData, pm_decode)                                                             \
    X(PmSamplingGetCounterDataInfo, pm_count)                                                      \
    X(PmSamplingCounterDataGetSampleInfo, pm_sample)
