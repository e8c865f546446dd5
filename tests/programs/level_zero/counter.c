/* Counter-based events: never reset, and signaled again while their last command is still to run.
 */
#include "gpu.h"

static void signal_five_times(ze_event_handle_t event, bool is_timed)
{
    ze_command_list_handle_t list = make_immediate_list(IN_ORDER),
                             other = make_immediate_list(IN_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t gate = make_event(POOL_VISIBLE);
    for (uint32_t i = 1; i <= 5; i++)
        launch(list, kernel, 100 * i, event, gate);
    launch(other, make_kernel("after"), 20, NULL, event);
    show_event("held", event);
    CHECK(zeEventHostSignal(gate));
    CHECK(zeEventHostSynchronize(event, FOREVER));
    if (is_timed)
        show_event_ticks("last", event);
    finish(other);
}

static void counter_pool(long flags)
{
    signal_five_times(make_counter_event(flags), flags == POOL_TIMED);
}

static void signal_one_made_by(newer_create_counter_event *create, bool is_timed)
{
    struct newer_counter_event_desc desc = {
        .stype = NEWER_TYPE_COUNTER_EVENT,
        .flags = NEWER_COUNTER_IMMEDIATE | NEWER_COUNTER_HOST_VISIBLE |
                 (is_timed ? NEWER_COUNTER_DEVICE_TIMESTAMP : 0),
        .signal = ZE_EVENT_SCOPE_FLAG_HOST,
    };
    ze_event_handle_t event;
    CHECK(create(gpu.context, gpu.device, &desc, &event));
    signal_five_times(event, is_timed);
    CHECK(zeEventDestroy(event));
}

static void counter_without_pool(long flags)
{
    signal_one_made_by(NEWER(newer_create_counter_event, zeEventCounterBasedCreate),
                       flags == POOL_TIMED);
}

/* A function that the driver hands out by address passes no layer of the loader. */
static void counter_by_extension(long flags)
{
    void *create;
    CHECK(zeDriverGetExtensionFunctionAddress(gpu.driver, "zexCounterBasedEventCreate2", &create));
    signal_one_made_by((newer_create_counter_event *)create, flags == POOL_TIMED);
}

static void counter_in_regular_list(long flags)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_counter_event(flags);
    ze_command_list_handle_t list = make_regular_list(IN_ORDER);
    for (uint32_t i = 1; i <= 5; i++)
        launch(list, kernel, 100 * i, event, NULL);
    CHECK(zeCommandListClose(list));
    for (int run = 0; run < 3; run++) {
        execute(queue, list, NULL);
        CHECK(zeEventHostSynchronize(event, FOREVER));
        if (flags == POOL_TIMED)
            show_event_ticks("last", event);
        CHECK(zeCommandQueueSynchronize(queue, FOREVER));
    }
}

const struct scene counter_scenes[] = {
    {"counter_pool", counter_pool},
    {"counter_without_pool", counter_without_pool},
    {"counter_by_extension", counter_by_extension},
    {"counter_in_regular_list", counter_in_regular_list},
    {0},
};
