/* Scenes that wait for a kernel that never ends. Each first prints its pid. */
#include <unistd.h>

#include "gpu.h"

static void launch_steps(ze_command_list_handle_t list, int count)
{
    ze_kernel_handle_t step = make_kernel("step");
    for (int i = 0; i < count; i++)
        launch(list, step, 1, NULL, NULL);
}

/* With work before that kernel, behind it and beside it. */
static void hang(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t queued = make_kernel("queued");
    ze_event_handle_t never = make_event(POOL_VISIBLE);
    char *memory = make_memory(ZE_MEMORY_TYPE_DEVICE, 128);
    launch_steps(list, 100);
    launch(list, make_kernel("forever"), 1, never, NULL); /* line: stuck */
    for (int i = 0; i < 3; i++)
        launch(list, queued, 1, NULL, never); /* line: queued */
    CHECK(zeCommandListAppendMemoryCopy(list, memory, memory + 64, 64, NULL, 1, &never));
    launch_steps(make_immediate_list(ANY_ORDER), 50);
    printf("%d\n", (int)getpid());
    CHECK(zeEventHostSynchronize(never, FOREVER)); /* line: waits */
}

static void hang_in_list(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    ze_command_queue_handle_t queue = make_queue();
    launch_steps(list, 5);
    launch(list, make_kernel("forever"), 1, NULL, NULL); /* line: appended */
    CHECK(zeCommandListAppendBarrier(list, NULL, 0, NULL));
    launch_steps(list, 5);
    CHECK(zeCommandListClose(list));
    execute(queue, list, NULL);
    printf("%d\n", (int)getpid());
    CHECK(zeCommandQueueSynchronize(queue, FOREVER));
}

const struct scene hang_scenes[] = {
    {"hang", hang},
    {"hang_in_list", hang_in_list},
    {0},
};
