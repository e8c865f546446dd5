/*
 * Compiles only if the agent's declarations agree with CUPTI's headers. The double shares those
 * declarations, so no test on it could tell.
 */
#include "agent/cuda/profiler_abi.h"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_pmsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #theirs)
#define SIZE_OF(type, member) sizeof(__typeof__(((type *)0)->member))
#define SAME_MEMBER(ours, member, theirs, their_member)                                            \
    SAME(offsetof(struct ours, member), offsetof(CUpti_##theirs##_Params, their_member));          \
    SAME(SIZE_OF(struct ours, member), SIZE_OF(CUpti_##theirs##_Params, their_member))

SAME(PROFILER_AUTO_RANGE, CUPTI_AutoRange);
SAME(PROFILER_KERNEL_REPLAY, CUPTI_KernelReplay);
SAME(PROFILER_USER_REPLAY, CUPTI_UserReplay);
SAME(PM_TRIGGER_CYCLES, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
SAME(PM_TRIGGER_TIME, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);

/* Each structure's last member, and those that a neighbour of the same size could be taken for. */
SAME_MEMBER(profiler_chip, name, Device_GetChipName, pChipName);
SAME_MEMBER(range_availability, image_size, Profiler_GetCounterAvailability,
            counterAvailabilityImageSize);
SAME_MEMBER(range_availability, image, Profiler_GetCounterAvailability, pCounterAvailabilityImage);
SAME_MEMBER(range_enable, object, RangeProfiler_Enable, pRangeProfilerObject);
SAME_MEMBER(profiler_image, image, RangeProfiler_CounterDataImage_Initialize, pCounterData);
SAME_MEMBER(range_image_size, ranges, RangeProfiler_GetCounterDataSize, maxNumOfRanges);
SAME_MEMBER(range_image_size, image_size, RangeProfiler_GetCounterDataSize, counterDataSize);
SAME_MEMBER(range_configuration, configuration, RangeProfiler_SetConfig, pConfig);
SAME_MEMBER(range_configuration, image, RangeProfiler_SetConfig, pCounterDataImage);
SAME_MEMBER(range_configuration, replay_mode, RangeProfiler_SetConfig, replayMode);
SAME_MEMBER(range_configuration, least_level, RangeProfiler_SetConfig, minNestingLevel);
SAME_MEMBER(range_configuration, level, RangeProfiler_SetConfig, targetNestingLevel);
SAME_MEMBER(range_stop, has_all_passes, RangeProfiler_Stop, isAllPassSubmitted);
SAME_MEMBER(range_decode, dropped, RangeProfiler_DecodeData, numOfRangeDropped);
SAME_MEMBER(range_count, ranges, RangeProfiler_GetCounterDataInfo, numTotalRanges);
SAME_MEMBER(pm_availability, image, PmSampling_GetCounterAvailability, pCounterAvailabilityImage);
SAME_MEMBER(pm_enable, object, PmSampling_Enable, pPmSamplingObject);
SAME_MEMBER(pm_image_size, image_size, PmSampling_GetCounterDataSize, counterDataSize);
SAME_MEMBER(pm_configuration, interval, PmSampling_SetConfig, samplingInterval);
SAME_MEMBER(pm_configuration, trigger, PmSampling_SetConfig, triggerMode);
SAME_MEMBER(pm_decode, image, PmSampling_DecodeData, pCounterDataImage);
SAME_MEMBER(pm_decode, has_overflowed, PmSampling_DecodeData, overflow);
SAME_MEMBER(pm_count, populated, PmSampling_GetCounterDataInfo, numPopulatedSamples);
SAME_MEMBER(pm_count, completed, PmSampling_GetCounterDataInfo, numCompletedSamples);
SAME_MEMBER(pm_sample, start, PmSampling_CounterData_GetSampleInfo, startTimestamp);
SAME_MEMBER(pm_sample, end_time, PmSampling_CounterData_GetSampleInfo, endTimestamp);
#endif
