#include "agent/level_zero/functions.h"

#include <fnmatch.h>

#include "agent/level_zero/append.h"
#include "agent/level_zero/captures.h"
#include "agent/level_zero/execute.h"
#include "agent/level_zero/kernels.h"
#include "agent/level_zero/lists.h"
#include "agent/level_zero/memory.h"
#include "agent/level_zero/program_events.h"

#define HOOKS(name, class, before, after)                                                          \
    {                                                                                              \
        name, CLASS_##class, 0, before, after, NULL                                                \
    }
#define APPEND(name, class, signal, describe)                                                      \
    {                                                                                              \
        "zeCommandListAppend" name, CLASS_##class, signal, l0_before_append, l0_after_append,      \
            describe                                                                               \
    }
#define APPEND_LISTS(name, signal)                                                                 \
    {                                                                                              \
        name, CLASS_LAUNCH, signal, l0_before_append_lists, l0_after_append_lists, NULL            \
    }

/* The names are patterns, and the first that matches counts. */
static const struct l0_hooks table[] = {
    APPEND("LaunchKernel", LAUNCH, 3, l0_describe_launch),
    APPEND("LaunchKernelWithParameters", LAUNCH, 4, l0_describe_launch),
    APPEND("LaunchKernelWithArguments", LAUNCH, 6, l0_describe_launch_with_sizes),
    APPEND("LaunchCooperativeKernel", LAUNCH, 3, l0_describe_launch),
    APPEND("LaunchKernelIndirect", LAUNCH, 3, l0_describe_indirect_launch),
    APPEND("LaunchMultipleKernelsIndirect", LAUNCH, 5, l0_describe_batch),
    APPEND("GraphExt", LAUNCH, 3, l0_describe_batch),
    /* A launch that is newer than this table is at least counted as missing. */
    HOOKS("zeCommandListAppendLaunch*", LAUNCH, NULL, NULL),
    HOOKS("zeCommandQueueExecuteCommandLists", LAUNCH, l0_before_execute, l0_after_execute),
    APPEND_LISTS("zeCommandListImmediateAppendCommandListsExp", 3),
    APPEND_LISTS("zeCommandListImmediateAppendCommandListsWithParameters", 4),

    APPEND("MemoryCopy", COPY, 4, l0_describe_copy),
    APPEND("MemoryCopyWithParameters", COPY, 5, l0_describe_copy),
    APPEND("MemoryCopyRegion", COPY, 9, l0_describe_region_copy),
    APPEND("MemoryCopyFromContext", COPY, 5, l0_describe_copy_from_context),
    APPEND("MemoryFill", COPY, 5, l0_describe_fill),
    APPEND("MemoryFillWithParameters", COPY, 6, l0_describe_fill),
    APPEND("ImageCopy", COPY, 3, l0_describe_image_copy),
    APPEND("ImageCopyRegion", COPY, 5, l0_describe_image_copy),
    APPEND("ImageCopyToMemory", COPY, 4, l0_describe_image_read),
    APPEND("ImageCopyToMemoryExt", COPY, 6, l0_describe_image_read),
    APPEND("ImageCopyFromMemory", COPY, 4, l0_describe_image_write),
    APPEND("ImageCopyFromMemoryExt", COPY, 6, l0_describe_image_write),

    HOOKS("zeMemAllocDevice", ALLOCATE, NULL, l0_after_alloc_device),
    HOOKS("zeMemAllocShared", ALLOCATE, NULL, l0_after_alloc_shared),
    HOOKS("zeMemAllocHost", ALLOCATE, NULL, l0_after_alloc_host),
    HOOKS("zePhysicalMemCreate", ALLOCATE, NULL, l0_after_physical_create),
    HOOKS("zeImageCreate", ALLOCATE, NULL, NULL),
    HOOKS("zeMemFree", FREE, NULL, l0_after_free),
    HOOKS("zeMemFreeExt", FREE, NULL, l0_after_free_with_policy),
    HOOKS("zePhysicalMemDestroy", FREE, NULL, l0_after_free),
    HOOKS("zeImageDestroy", FREE, NULL, NULL),

    HOOKS("zeModuleCreate", COMPILE, NULL, NULL),
    HOOKS("zeModuleDynamicLink", COMPILE, NULL, NULL),
    HOOKS("zeGraphInstantiateExt", COMPILE, NULL, NULL),

    HOOKS("zeCommandQueueSynchronize", WAIT, NULL, l0_after_queue_wait),
    HOOKS("zeCommandListHostSynchronize", WAIT, NULL, l0_after_list_wait),
    HOOKS("zeFenceHostSynchronize", WAIT, NULL, l0_after_fence_wait),
    HOOKS("zeEventHostSynchronize", WAIT, NULL, l0_after_event_wait),
    HOOKS("zeDeviceSynchronize", WAIT, NULL, l0_after_device_wait),

    HOOKS("zeEventHostSignal", SIGNAL, l0_before_host_signal, l0_after_host_signal),
    HOOKS("zeCommandListAppendSignalEvent", SIGNAL, l0_before_append_signal,
          l0_after_append_signal),
    HOOKS("zeCommandListAppendWaitOnEvents", SIGNAL, NULL, l0_after_append_wait),
    APPEND("Barrier", SIGNAL, 1, NULL),
    APPEND("MemoryRangesBarrier", SIGNAL, 4, NULL),
    APPEND("WriteGlobalTimestamp", SIGNAL, 2, NULL),
    APPEND("QueryKernelTimestamps", SIGNAL, 5, NULL),
    APPEND("SignalExternalSemaphoreExt", SIGNAL, 4, NULL),
    APPEND("WaitExternalSemaphoreExt", SIGNAL, 4, NULL),
    APPEND("HostFunction", SIGNAL, 4, NULL),

    HOOKS("zeCommandListAppendEventReset", OTHER, l0_before_append_reset, l0_after_append_reset),
    HOOKS("zeCommandListBegin*Capture*Ext", OTHER, NULL, l0_after_capture_begin),
    HOOKS("zeCommandListCreate", OTHER, NULL, l0_after_list_create),
    HOOKS("zeCommandListCreateImmediate", OTHER, NULL, l0_after_immediate_list_create),
    HOOKS("zeCommandListDestroy", OTHER, l0_before_list_destroy, l0_after_list_destroy),
    HOOKS("zeCommandListEndGraphCaptureExt", OTHER, NULL, l0_after_capture_end),
    HOOKS("zeCommandListReset", OTHER, l0_before_list_reset, l0_after_list_reset),
    HOOKS("zeCommandQueueCreate", OTHER, NULL, l0_after_queue_create),
    HOOKS("zeCommandQueueDestroy", OTHER, l0_before_queue_destroy, NULL),
    HOOKS("zeContextDestroy", OTHER, l0_before_context_destroy, NULL),
    HOOKS("zeDeviceGet", OTHER, NULL, l0_after_device_get),
    HOOKS("zeDeviceGetSubDevices", OTHER, NULL, l0_after_sub_device_get),
    HOOKS("zeDriverGetExtensionFunctionAddress", OTHER, NULL, l0_after_get_extension_function),
    HOOKS("zeEventCounterBasedCreate", OTHER, NULL, l0_after_counter_event_create),
    HOOKS("zeEventCreate", OTHER, NULL, l0_after_event_create),
    HOOKS("zeEventDestroy", OTHER, l0_before_event_destroy, NULL),
    HOOKS("zeEventHostReset", OTHER, l0_before_host_reset, NULL),
    HOOKS("zeEventPoolCreate", OTHER, l0_before_pool_create, l0_after_pool_create),
    HOOKS("zeEventPoolDestroy", OTHER, l0_before_pool_destroy, NULL),
    HOOKS("zeEventPoolGetFlags", OTHER, NULL, l0_after_pool_get_flags),
    HOOKS("zeFenceDestroy", OTHER, l0_before_fence_destroy, NULL),
    HOOKS("zeKernelCreate", OTHER, NULL, l0_after_kernel_create),
    HOOKS("zeKernelDestroy", OTHER, l0_before_kernel_destroy, NULL),
    HOOKS("zeKernelSetGroupSize", OTHER, NULL, l0_after_set_group_size),
    HOOKS("*", OTHER, NULL, NULL),
};

const struct l0_hooks *l0_hooks_of(const char *name)
{
    const struct l0_hooks *hooks = table;
    while (fnmatch(hooks->name, name, 0) != 0)
        hooks++;
    return hooks;
}
