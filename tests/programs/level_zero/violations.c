/* Breaks the specification's rules one by one, to show that the double notices. */
#include "gpu.h"

static void misuse_events(ze_command_list_handle_t list, ze_kernel_handle_t kernel)
{
    ze_kernel_timestamp_result_t timestamps;
    ze_event_handle_t event = make_event(POOL_VISIBLE), gate = make_event(POOL_VISIBLE),
                      counter = make_counter_event(POOL_VISIBLE);
    launch(list, kernel, 1, event, gate);
    zeEventHostReset(event);
    zeEventDestroy(gate);
    zeKernelDestroy(kernel);
    zeEventHostSignal(gate);
    zeEventHostSignal(gate);
    zeEventHostSynchronize(event, FOREVER);
    zeEventQueryKernelTimestamp(event, &timestamps);
    launch(list, kernel, 1, event, NULL);
    finish(list);
    zeEventQueryStatus(make_event(POOL_HIDDEN));
    zeEventHostReset(counter);
    zeCommandListAppendSignalEvent(list, counter);
    destroy(event);
    make_event(POOL_VISIBLE);
    zeEventQueryStatus(event);
}

static void misuse_lists(ze_kernel_handle_t kernel)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    ze_event_handle_t gate = make_event(POOL_VISIBLE);
    launch(list, kernel, 1, NULL, gate);
    zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL);
    zeCommandListClose(list);
    zeCommandListAppendBarrier(list, NULL, 0, NULL);
    execute(queue, list, NULL);
    zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL);
    zeCommandListReset(list);
    zeCommandQueueDestroy(queue);
    zeEventHostSignal(gate);
    zeCommandQueueSynchronize(queue, FOREVER);
    destroy(gate);
    zeCommandQueueExecuteCommandLists(queue, 1, &list, NULL);
}

static void misuse_memory(ze_command_list_handle_t list)
{
    ze_kernel_timestamp_result_t on_stack;
    ze_event_handle_t gate = make_event(POOL_TIMED);
    void *memory = make_memory(ZE_MEMORY_TYPE_DEVICE, 64);
    zeCommandListAppendQueryKernelTimestamps(list, 1, &gate, &on_stack, NULL, NULL, 0, NULL);
    zeCommandListAppendMemoryFill(list, memory, "x", 1, 64, NULL, 1, &gate);
    zeMemFree(gpu.context, memory);
    zeEventHostSignal(gate);
    finish(list);
}

static void misuse_contexts(ze_command_list_handle_t list)
{
    gpu_open();
    zeCommandListAppendSignalEvent(list, make_event(POOL_VISIBLE));
    zeContextDestroy(gpu.context);
    make_memory(ZE_MEMORY_TYPE_HOST, 64);
    zeContextDestroy(gpu.context);
}

static void violations(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    misuse_events(list, kernel);
    misuse_lists(kernel);
    misuse_memory(list);
    misuse_contexts(list);
}

const struct scene violation_scenes[] = {{"violations", violations}, {0}};
