/* Work on immediate lists, with ordinary events. */
#include "base/clock.h"
#include "gpu.h"

static void no_events(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t brief = make_kernel("brief"), lengthy = make_kernel("lengthy");
    for (int i = 0; i < 3; i++)
        launch(list, brief, 10, NULL, NULL); /* line: brief */
    launch(list, lengthy, 2000, NULL, NULL); /* line: lengthy */
    finish(list);
}

/* One event, signaled, waited for and reset five times. `flags` are its pool's. */
static void reused_event(long flags)
{
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_event(flags), gate = make_event(POOL_VISIBLE);
    for (uint32_t i = 1; i <= 5; i++) {
        launch(list, kernel, 100 * i, event, gate);
        show_event("held", event);
        CHECK(zeEventHostSignal(gate));
        CHECK(zeEventHostSynchronize(event, FOREVER));
        show_event("ended", event);
        if (flags == POOL_TIMED)
            show_event_ticks("step", event);
        CHECK(zeEventHostReset(event));
        CHECK(zeEventHostReset(gate));
        show_event("reset", event);
    }
}

/* The event is destroyed as soon as polling shows its signal. */
static void polled_event(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    for (uint32_t i = 1; i <= 5; i++) {
        ze_event_handle_t event = make_event(POOL_VISIBLE);
        launch(list, kernel, 100 * i, event, NULL);
        while (zeEventQueryStatus(event) == ZE_RESULT_NOT_READY)
            sleep_for(100 * NS_PER_US);
        destroy(event);
    }
}

/* Two lists take turns through an event that the host cannot see. */
static void hidden_event(long number)
{
    (void)number;
    ze_command_list_handle_t first = make_immediate_list(ANY_ORDER);
    ze_command_list_handle_t second = make_immediate_list(ANY_ORDER);
    ze_event_handle_t event = make_event(POOL_HIDDEN);
    launch(second, make_kernel("consumer"), 20, NULL, event);
    launch(first, make_kernel("producer"), 3000, event, NULL);
    finish(second);
}

/* The device resets the event and signals it again, before the host can look. */
static void device_resets(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_event(POOL_VISIBLE), gate = make_event(POOL_VISIBLE);
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    for (uint32_t i = 1; i <= 5; i++) {
        launch(list, kernel, 100 * i, event, NULL);
        CHECK(zeCommandListAppendBarrier(list, NULL, 1, &event));
        CHECK(zeCommandListAppendEventReset(list, event));
        CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    }
    CHECK(zeEventHostSignal(gate));
    finish(list);
    show_event("at the end", event);
}

/* Nothing orders these two, so they start together. */
static void overlap(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_event_handle_t gate = make_event(POOL_VISIBLE);
    CHECK(zeCommandListAppendWaitOnEvents(list, 1, &gate));
    launch(list, make_kernel("left"), 3000, make_event(POOL_VISIBLE), NULL);
    launch(list, make_kernel("right"), 1000, make_event(POOL_VISIBLE), NULL);
    sleep_for(NS_PER_MS);
    CHECK(zeEventHostSignal(gate));
    finish(list);
}

/* Nothing ever waits: each append returns when its work has ended. */
static void synchronous(long number)
{
    (void)number;
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreateImmediate(gpu.context, gpu.device, &desc, &list));
    for (uint32_t i = 1; i <= 5; i++) {
        ze_kernel_handle_t kernel = make_kernel(i % 2 ? "odd" : "even");
        launch(list, kernel, 100 * i, NULL, NULL);
        destroy(kernel);
    }
    CHECK(zeCommandListDestroy(list));
}

static void launch_kinds(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t together = make_kernel("together"), indirect = make_kernel("indirect");
    ze_group_count_t *groups = make_memory(ZE_MEMORY_TYPE_SHARED, sizeof *groups);
    *groups = (ze_group_count_t){5, 3, 2};
    CHECK(zeCommandListAppendLaunchCooperativeKernel(list, together, groups, NULL, 0, NULL));
    CHECK(zeCommandListAppendLaunchKernelIndirect(list, indirect, groups, NULL, 0, NULL));
    finish(list);
}

static void with_arguments(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(IN_ORDER);
    CHECK(NEWER(newer_launch_with_arguments, zeCommandListAppendLaunchKernelWithArguments)(
        list, make_kernel("direct"), (ze_group_count_t){5, 3, 2},
        (struct newer_group_size){8, 4, 2}, NULL, NULL, NULL, 0, NULL));
    CHECK(NEWER(newer_list_synchronize, zeCommandListHostSynchronize)(list, FOREVER));
}

/* Kernels of 7 ms, back to back, so that a wrap of the clock falls inside one. */
static void back_to_back(long count)
{
    ze_command_list_handle_t list = make_immediate_list(IN_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    for (long i = 0; i < count; i++)
        launch(list, kernel, 7000, NULL, NULL);
    finish(list);
}

static void every_device(long number)
{
    (void)number;
    for (uint32_t i = 0; i < gpu.device_count; i++) {
        gpu.device = gpu.devices[i];
        ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
        launch(list, make_kernel("step"), 100 * (i + 1), NULL, NULL);
        finish(list);
    }
}

/* Two contexts live at once, three times over. */
static void contexts(long number)
{
    for (int round = 0; round < 3; round++) {
        no_events(number);
        gpu_open();
        no_events(number);
        gpu_close();
        gpu_open();
    }
}

/* Two lists fork from a capture, one by a launch and one by a wait. Only "plain" ever runs. */
static void forked_capture(long unused)
{
    (void)unused;
    ze_command_list_handle_t first = make_immediate_list(IN_ORDER),
                             child = make_immediate_list(IN_ORDER),
                             grandchild = make_immediate_list(IN_ORDER),
                             apart = make_immediate_list(IN_ORDER);
    ze_kernel_handle_t captured = make_kernel("captured"), plain = make_kernel("plain");
    ze_event_handle_t fork = make_event(POOL_VISIBLE), second_fork = make_event(POOL_VISIBLE),
                      join = make_event(POOL_VISIBLE);
    void *graph;
    CHECK(NEWER(newer_begin_capture, zeCommandListBeginGraphCaptureExt)(first, NULL));
    launch(first, captured, 1, fork, NULL);
    launch(child, captured, 1, NULL, fork);
    CHECK(zeCommandListAppendSignalEvent(child, second_fork));
    CHECK(zeCommandListAppendWaitOnEvents(grandchild, 1, &second_fork));
    launch(grandchild, captured, 1, join, NULL);
    launch(apart, plain, 10, NULL, NULL);
    CHECK(zeCommandListAppendWaitOnEvents(child, 1, &join));
    CHECK(zeCommandListAppendSignalEvent(child, join));
    CHECK(zeCommandListAppendWaitOnEvents(first, 1, &join));
    CHECK(NEWER(newer_end_capture, zeCommandListEndGraphCaptureExt)(first, NULL, &graph));

    CHECK(zeEventHostSignal(fork));
    launch(child, plain, 20, NULL, fork);
    finish(child);
    finish(apart);
}

const struct scene immediate_scenes[] = {
    {"forked_capture", forked_capture},
    {"no_events", no_events},
    {"reused_event", reused_event},
    {"polled_event", polled_event},
    {"hidden_event", hidden_event},
    {"device_resets", device_resets},
    {"overlap", overlap},
    {"synchronous", synchronous},
    {"launch_kinds", launch_kinds},
    {"with_arguments", with_arguments},
    {"back_to_back", back_to_back},
    {"every_device", every_device},
    {"contexts", contexts},
    {0},
};
