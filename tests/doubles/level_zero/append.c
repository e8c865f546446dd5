/* The commands that a list takes, and how long each lasts. */
#include <stdlib.h>
#include <string.h>

#include "double.h"

/* The parameters that most commands end in. */
#define EVENT_PARAMETERS                                                                           \
    ze_event_handle_t hSignalEvent, uint32_t numWaitEvents, ze_event_handle_t *phWaitEvents
#define EVENT_FIELDS .signal = hSignalEvent, .waits = phWaitEvents, .wait_count = numWaitEvents

enum {
    BYTES_PER_US = 1024
};

void command_destroy(struct command *command)
{
    free(command->waits);
    free(command->subjects);
    free(command->data);
    free(command);
}

static ze_result_t check_signal(const struct list *list, ze_event_handle_t handle)
{
    FIND(event, event, handle);
    uint32_t counter_lists = event->traits.counter_lists;
    uint32_t kind = list->is_immediate ? NEWER_COUNTER_IMMEDIATE : NEWER_COUNTER_REGULAR;
    REQUIRE(event->object.context == list->object.context, "the event is of another context");
    REQUIRE(event->traits.devices & 1U << list->device->index, "the event is of another device");
    REQUIRE(!counter_lists || list->is_in_order, "a counter-based event needs an in-order list");
    REQUIRE(!counter_lists || counter_lists & kind, "the event is for the other kind of list");
    return ZE_RESULT_SUCCESS;
}

static ze_result_t check_events(const struct list *list, const struct command *command)
{
    if (command->signal)
        TRY(check_signal(list, command->signal));
    REQUIRE(!command->wait_count || command->waits, "the events to wait for are missing");
    for (uint32_t i = 0; i < command->wait_count; i++) {
        FIND(event, event, command->waits[i]);
        REQUIRE(event->object.context == list->object.context, "the event is of another context");
    }
    for (uint32_t i = 0; i < command->subject_count; i++) {
        FIND(event, event, command->subjects[i]);
        REQUIRE(event->object.context == list->object.context, "the event is of another context");
        if (command->kind == COMMAND_QUERY)
            REQUIRE(event->traits.has_timestamps, "the event has no timestamps");
        else
            REQUIRE(!event->traits.counter_lists, "the event is counter-based");
    }
    return ZE_RESULT_SUCCESS;
}

/* The number of the one capture that is under way, or 0. */
static uint32_t capture;

ze_result_t begin_capture(ze_command_list_handle_t handle, const void *next)
{
    static uint32_t begun;
    ENTER_AS("zeCommandListBeginGraphCaptureExt");
    (void)next;
    FIND(list, list, handle);
    list->capture = capture = ++begun;
    return ZE_RESULT_SUCCESS;
}

ze_result_t end_capture(ze_command_list_handle_t handle, const void *next, void **graph)
{
    ENTER_AS("zeCommandListEndGraphCaptureExt");
    (void)handle, (void)next;
    capture = 0;
    *graph = NULL;
    return ZE_RESULT_SUCCESS;
}

/* A list joins the capture by waiting for an event that is signaled in it. */
static bool is_captured(struct list *list, const struct command *command)
{
    for (uint32_t i = 0; capture && i < command->wait_count; i++) {
        if (((struct event *)object_find(KIND_event, command->waits[i]))->capture == capture)
            list->capture = capture;
    }
    if (!capture || list->capture != capture)
        return false;
    if (command->signal)
        ((struct event *)object_find(KIND_event, command->signal))->capture = capture;
    return true;
}

/* The arrays of `draft` stay the caller's. */
static ze_result_t append(ze_command_list_handle_t handle, struct command draft)
{
    FIND(list, list, handle);
    REQUIRE(!list->is_closed, "the list is closed");
    TRY(check_events(list, &draft));
    if (is_captured(list, &draft))
        return ZE_RESULT_SUCCESS;
    struct command *command = duplicate(&draft, sizeof draft);
    command->waits = duplicate(draft.waits, draft.wait_count * sizeof(ze_event_handle_t));
    command->subjects = duplicate(draft.subjects, draft.subject_count * sizeof(ze_event_handle_t));
    command->data = duplicate(draft.data, draft.data_bytes);
    if (!list->is_immediate) {
        *(list->first ? &list->last->next : &list->first) = command;
        list->last = command;
        return ZE_RESULT_SUCCESS;
    }
    ze_result_t result = engine_submit(&list->engine, list, command);
    if (result == ZE_RESULT_SUCCESS)
        return engine_wait_if_synchronous(&list->engine);
    command_destroy(command);
    return result;
}

static ze_result_t launch(ze_command_list_handle_t hCommandList, ze_kernel_handle_t hKernel,
                          const ze_group_count_t *groups, EVENT_PARAMETERS)
{
    FIND(list, list, hCommandList);
    FIND(kernel, kernel, hKernel);
    REQUIRE(list->group == GROUP_COMPUTE, "the list can only copy");
    REQUIRE(kernel->object.context == list->object.context, "the kernel is of another context");
    uint64_t duration = NS_PER_US * groups->groupCountX * groups->groupCountY * groups->groupCountZ;
    return append(hCommandList,
                  (struct command){
                      .kind = COMMAND_KERNEL,
                      .kernel = hKernel,
                      .duration = strcmp(kernel->name, "forever") == 0 ? NEVER : duration,
                      .to = strcmp(kernel->name, "increment") == 0 ? kernel->first_argument : NULL,
                      EVENT_FIELDS,
                  });
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t hCommandList,
                                            ze_kernel_handle_t hKernel,
                                            const ze_group_count_t *pLaunchFuncArgs,
                                            EVENT_PARAMETERS)
{
    ENTER();
    return launch(hCommandList, hKernel, pLaunchFuncArgs, hSignalEvent, numWaitEvents,
                  phWaitEvents);
}

ze_result_t zeCommandListAppendLaunchCooperativeKernel(ze_command_list_handle_t hCommandList,
                                                       ze_kernel_handle_t hKernel,
                                                       const ze_group_count_t *pLaunchFuncArgs,
                                                       EVENT_PARAMETERS)
{
    ENTER();
    return launch(hCommandList, hKernel, pLaunchFuncArgs, hSignalEvent, numWaitEvents,
                  phWaitEvents);
}

/* Unlike a device, it reads the group count at once. */
ze_result_t zeCommandListAppendLaunchKernelIndirect(ze_command_list_handle_t hCommandList,
                                                    ze_kernel_handle_t hKernel,
                                                    const ze_group_count_t *pLaunchArgumentsBuffer,
                                                    EVENT_PARAMETERS)
{
    ENTER();
    return launch(hCommandList, hKernel, pLaunchArgumentsBuffer, hSignalEvent, numWaitEvents,
                  phWaitEvents);
}

ze_result_t launch_with_arguments(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                                  ze_group_count_t groups, struct newer_group_size size,
                                  void **arguments, const void *next, EVENT_PARAMETERS)
{
    ENTER_AS("zeCommandListAppendLaunchKernelWithArguments");
    (void)size, (void)arguments, (void)next;
    return launch(list, kernel, &groups, hSignalEvent, numWaitEvents, phWaitEvents);
}

static uint64_t time_to_move(size_t bytes)
{
    return ROUND_UP(bytes, BYTES_PER_US) / BYTES_PER_US * NS_PER_US;
}

static ze_result_t copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes,
                        EVENT_PARAMETERS)
{
    return append(list, (struct command){.kind = COMMAND_COPY,
                                         .duration = time_to_move(bytes),
                                         .to = to,
                                         .from = from,
                                         .bytes = bytes,
                                         .rows = 1,
                                         EVENT_FIELDS});
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t hCommandList, void *dstptr,
                                          const void *srcptr, size_t size, EVENT_PARAMETERS)
{
    ENTER();
    return copy(hCommandList, dstptr, srcptr, size, hSignalEvent, numWaitEvents, phWaitEvents);
}

ze_result_t zeCommandListAppendMemoryCopyFromContext(ze_command_list_handle_t hCommandList,
                                                     void *dstptr, ze_context_handle_t hContextSrc,
                                                     const void *srcptr, size_t size,
                                                     EVENT_PARAMETERS)
{
    ENTER();
    FIND(context, context, hContextSrc);
    return copy(hCommandList, dstptr, srcptr, size, hSignalEvent, numWaitEvents, phWaitEvents);
}

ze_result_t zeCommandListAppendMemoryCopyRegion(
    ze_command_list_handle_t hCommandList, void *dstptr, const ze_copy_region_t *dstRegion,
    uint32_t dstPitch, uint32_t dstSlicePitch, const void *srcptr,
    const ze_copy_region_t *srcRegion, uint32_t srcPitch, uint32_t srcSlicePitch, EVENT_PARAMETERS)
{
    ENTER();
    (void)dstSlicePitch, (void)srcSlicePitch;
    if (srcRegion->depth > 1 || srcRegion->originZ || dstRegion->originZ)
        return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return append(
        hCommandList,
        (struct command){
            .kind = COMMAND_COPY,
            .duration = time_to_move((size_t)srcRegion->width * srcRegion->height),
            .to = (char *)dstptr + (size_t)dstRegion->originY * dstPitch + dstRegion->originX,
            .from =
                (const char *)srcptr + (size_t)srcRegion->originY * srcPitch + srcRegion->originX,
            .bytes = srcRegion->width,
            .rows = srcRegion->height,
            .to_pitch = dstPitch,
            .from_pitch = srcPitch,
            EVENT_FIELDS,
        });
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t hCommandList, void *ptr,
                                          const void *pattern, size_t pattern_size, size_t size,
                                          EVENT_PARAMETERS)
{
    ENTER();
    REQUIRE(pattern && pattern_size, "the pattern is empty");
    return append(hCommandList, (struct command){.kind = COMMAND_FILL,
                                                 .duration = time_to_move(size),
                                                 .to = ptr,
                                                 .bytes = size,
                                                 .data = (void *)pattern,
                                                 .data_bytes = pattern_size,
                                                 EVENT_FIELDS});
}

ze_result_t zeCommandListAppendMemoryPrefetch(ze_command_list_handle_t hCommandList,
                                              const void *ptr, size_t size)
{
    ENTER();
    return append(hCommandList, (struct command){.kind = COMMAND_HINT, .from = ptr, .bytes = size});
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t hCommandList, EVENT_PARAMETERS)
{
    ENTER();
    return append(hCommandList, (struct command){.kind = COMMAND_BARRIER, EVENT_FIELDS});
}

ze_result_t zeCommandListAppendSignalEvent(ze_command_list_handle_t hCommandList,
                                           ze_event_handle_t hEvent)
{
    ENTER();
    FIND(event, event, hEvent);
    return append(hCommandList, (struct command){.kind = COMMAND_SIGNAL, .signal = hEvent});
}

ze_result_t zeCommandListAppendWaitOnEvents(ze_command_list_handle_t hCommandList,
                                            uint32_t numEvents, ze_event_handle_t *phEvents)
{
    ENTER();
    return append(
        hCommandList,
        (struct command){.kind = COMMAND_WAIT, .waits = phEvents, .wait_count = numEvents});
}

ze_result_t zeCommandListAppendEventReset(ze_command_list_handle_t hCommandList,
                                          ze_event_handle_t hEvent)
{
    ENTER();
    return append(hCommandList,
                  (struct command){.kind = COMMAND_RESET, .subjects = &hEvent, .subject_count = 1});
}

ze_result_t zeCommandListAppendQueryKernelTimestamps(ze_command_list_handle_t hCommandList,
                                                     uint32_t numEvents,
                                                     ze_event_handle_t *phEvents, void *dstptr,
                                                     const size_t *pOffsets, EVENT_PARAMETERS)
{
    ENTER();
    const size_t size = sizeof(ze_kernel_timestamp_result_t);
    size_t bytes = 0;
    for (uint32_t i = 0; i < numEvents; i++)
        bytes = MAX_OF(bytes, (pOffsets ? pOffsets[i] : i * size) + size);
    return append(hCommandList, (struct command){.kind = COMMAND_QUERY,
                                                 .duration = settings.query_ns,
                                                 .subjects = phEvents,
                                                 .subject_count = numEvents,
                                                 .to = dstptr,
                                                 .bytes = bytes,
                                                 .data = (void *)pOffsets,
                                                 .data_bytes = numEvents * sizeof *pOffsets,
                                                 EVENT_FIELDS});
}

ze_result_t zeCommandListAppendWriteGlobalTimestamp(ze_command_list_handle_t hCommandList,
                                                    uint64_t *dstptr, EVENT_PARAMETERS)
{
    ENTER();
    return append(hCommandList, (struct command){.kind = COMMAND_WRITE_TIME,
                                                 .to = (char *)dstptr,
                                                 .bytes = sizeof *dstptr,
                                                 EVENT_FIELDS});
}

ze_result_t append_lists(ze_command_list_handle_t immediate, uint32_t count,
                         ze_command_list_handle_t *lists, EVENT_PARAMETERS)
{
    ENTER_AS("zeCommandListImmediateAppendCommandListsExp");
    FIND(list, list, immediate);
    REQUIRE(list->is_immediate, "the list is not immediate");
    TRY(lists_check(&list->object, &list->engine, list->group, count, lists));
    TRY(append(immediate, (struct command){.kind = COMMAND_WAIT,
                                           .waits = phWaitEvents,
                                           .wait_count = numWaitEvents}));
    TRY(lists_submit(&list->engine, count, lists));
    return append(immediate, (struct command){.kind = COMMAND_BARRIER, .signal = hSignalEvent});
}
