/* Work on regular lists, which are filled at one time and executed at others. */
#include "base/clock.h"
#include "gpu.h"

static void close_list(ze_command_list_handle_t list)
{
    CHECK(zeCommandListClose(list));
}

static void run_and_wait(ze_command_queue_handle_t queue, ze_command_list_handle_t list)
{
    execute(queue, list, NULL);
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
}

static ze_command_list_handle_t fill_with_two(enum order order)
{
    ze_command_list_handle_t list = make_regular_list(order);
    launch(list, make_kernel("first"), 100, NULL, NULL); /* line: first */
    launch(list, make_kernel("second"), 30, NULL, NULL); /* line: second */
    close_list(list);
    return list;
}

static void replays(long order)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_fence_handle_t fence = make_fence(queue);
    ze_command_list_handle_t list = fill_with_two(order);
    run_and_wait(queue, list); /* line: once */
    for (int i = 0; i < 4; i++) {
        execute(queue, list, fence); /* line: again */
        CHECK(zeFenceHostSynchronize(fence, FOREVER));
        CHECK(zeFenceReset(fence));
    }
}

static void polled_fence(long number)
{
    (void)number;
    ze_command_queue_handle_t queue = make_queue();
    ze_command_list_handle_t list = fill_with_two(ANY_ORDER);
    for (int i = 0; i < 5; i++) {
        ze_fence_handle_t fence = make_fence(queue);
        execute(queue, list, fence);
        while (zeFenceQueryStatus(fence) == ZE_RESULT_NOT_READY)
            sleep_for(100 * NS_PER_US);
        destroy(fence);
    }
}

/*
 * The last command's event is all that the program waits for before it runs the list again, resets
 * it or destroys it. `flags` are the event's pool's.
 */
static void event_ends_list(long flags)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_event(flags), gate = make_event(POOL_VISIBLE);
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    for (uint32_t filling = 1; filling <= 2; filling++) {
        CHECK(zeCommandListReset(list));
        launch(list, kernel, 100 * filling, event, gate);
        close_list(list);
        for (int run = 0; run < 3; run++) {
            execute(queue, list, NULL);
            show_event("held", event);
            CHECK(zeEventHostSignal(gate));
            CHECK(zeEventHostSynchronize(event, FOREVER));
            if (flags == POOL_TIMED)
                show_event_ticks("step", event);
            CHECK(zeEventHostReset(event));
            CHECK(zeEventHostReset(gate));
        }
    }
    destroy(list);
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
}

/* One event serves five kernels of a list, and the list leaves it reset. */
static void list_resets_event(long flags)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_event(flags);
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    for (uint32_t i = 1; i <= 5; i++) {
        launch(list, kernel, 100 * i, event, NULL);
        CHECK(zeCommandListAppendBarrier(list, NULL, 1, &event));
        CHECK(zeCommandListAppendEventReset(list, event));
        CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    }
    close_list(list);
    for (int run = 0; run < 3; run++)
        run_and_wait(queue, list);
}

/* The program has the device read its event's timestamps. */
static void own_query(long number)
{
    (void)number;
    ze_kernel_timestamp_result_t *result = make_memory(ZE_MEMORY_TYPE_HOST, sizeof *result);
    ze_event_handle_t event = make_event(POOL_TIMED);
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    launch(list, make_kernel("step"), 100, event, NULL);
    CHECK(zeCommandListAppendQueryKernelTimestamps(list, 1, &event, result, NULL, NULL, 1, &event));
    close_list(list);
    run_and_wait(make_queue(), list);
    show_ticks("step", *result);
}

/* Work that is reset or destroyed before any execution never ran. */
static void discarded(long number)
{
    (void)number;
    ze_command_queue_handle_t queue = make_queue();
    ze_kernel_handle_t unused = make_kernel("unused"), kept = make_kernel("kept");
    for (uint32_t i = 1; i <= 3; i++) {
        destroy(fill_with_two(ANY_ORDER));
        ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
        launch(list, unused, 5, NULL, NULL);
        CHECK(zeCommandListReset(list));
        launch(list, kept, 100 * i, NULL, NULL);
        close_list(list);
        run_and_wait(queue, list);
        CHECK(zeCommandListReset(list));
        close_list(list);
        run_and_wait(queue, list);
        destroy(list);
    }
}

/* Two lists in one call, then each on a queue of its own. */
static void batch(long number)
{
    (void)number;
    ze_command_queue_handle_t queue = make_queue(), other = make_queue();
    ze_command_list_handle_t lists[] = {fill_with_two(ANY_ORDER), make_regular_list(ANY_ORDER)};
    launch(lists[1], make_kernel("third"), 7, NULL, NULL);
    close_list(lists[1]);
    CHECK(zeCommandQueueExecuteCommandLists(queue, 2, lists, NULL));
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
    execute(other, lists[0], NULL);
    run_and_wait(queue, lists[1]);
    CHECK(zeCommandQueueSynchronize(other, FOREVER));
}

/* Against the specification but common: five executions, with the first still held back. */
static void resubmitted(long number)
{
    (void)number;
    ze_command_queue_handle_t queue = make_queue();
    ze_event_handle_t gate = make_event(POOL_VISIBLE);
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    launch(list, make_kernel("step"), 100, NULL, gate);
    close_list(list);
    for (int i = 0; i < 5; i++)
        execute(queue, list, NULL);
    CHECK(zeEventHostSignal(gate));
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
}

static void run_by_immediate_list(long number)
{
    (void)number;
    ze_command_list_handle_t list = fill_with_two(IN_ORDER), runner = make_immediate_list(IN_ORDER);
    newer_append_lists *append =
        NEWER(newer_append_lists, zeCommandListImmediateAppendCommandListsExp);
    for (int i = 0; i < 5; i++) {
        CHECK(append(runner, 1, &list, NULL, 0, NULL)); /* line: runner */
        CHECK(NEWER(newer_list_synchronize, zeCommandListHostSynchronize)(runner, FOREVER));
    }
}

const struct scene regular_scenes[] = {
    {"replays", replays},
    {"polled_fence", polled_fence},
    {"event_ends_list", event_ends_list},
    {"list_resets_event", list_resets_event},
    {"own_query", own_query},
    {"discarded", discarded},
    {"batch", batch},
    {"resubmitted", resubmitted},
    {"run_by_immediate_list", run_by_immediate_list},
    {0},
};
