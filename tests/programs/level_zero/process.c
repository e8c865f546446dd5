/* Long runs, threads, odd calls, and the ways in which a process ends. */
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "gpu.h"

enum {
    THREADS = 4,
    BATCH = 500,
    READINGS = 10
};

static void show_heap(void)
{
    struct mallinfo2 heap = mallinfo2();
    printf("%zu\n", heap.uordblks + heap.hblkhd);
}

/* The next three print the heap's size after each tenth of `count` launches. */

static void long_immediate(long count)
{
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t done = make_event(POOL_VISIBLE);
    for (long i = 1; i <= count; i++) {
        launch(list, kernel, 1, NULL, NULL);
        if (i % BATCH == 0) {
            CHECK(zeCommandListAppendBarrier(list, done, 0, NULL));
            CHECK(zeEventHostSynchronize(done, FOREVER));
            CHECK(zeEventHostReset(done));
        }
        if (i % (count / READINGS) == 0)
            show_heap();
    }
}

/* As SYCL does it: every list is reset and filled anew, and has events of the program's. */
static void long_regular(long count)
{
    ze_command_queue_handle_t queue = make_queue();
    ze_command_list_handle_t list = make_regular_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_event_handle_t event = make_event(POOL_VISIBLE);
    for (long i = 1; i <= count; i++) {
        launch(list, kernel, 1, i % BATCH ? NULL : event, NULL);
        if (i % BATCH == 0) {
            CHECK(zeCommandListClose(list));
            execute(queue, list, NULL);
            CHECK(zeCommandQueueSynchronize(queue, FOREVER));
            CHECK(zeEventHostReset(event));
            CHECK(zeCommandListReset(list));
        }
        if (i % (count / READINGS) == 0)
            show_heap();
    }
}

/* The program never waits: its own pace keeps the device's queue short. */
static void long_synchronous(long count)
{
    ze_command_queue_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                    .mode = ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS};
    ze_command_list_handle_t list;
    ze_kernel_handle_t kernel = make_kernel("step");
    CHECK(zeCommandListCreateImmediate(gpu.context, gpu.device, &desc, &list));
    for (long i = 1; i <= count; i++) {
        launch(list, kernel, 1, NULL, NULL);
        if (i % (count / READINGS) == 0)
            show_heap();
    }
    CHECK(zeCommandListDestroy(list));
}

static void *launch_on_own_lists(void *kernel)
{
    ze_command_list_handle_t immediate = make_immediate_list(ANY_ORDER),
                             regular = make_regular_list(ANY_ORDER);
    ze_command_queue_handle_t queue = make_queue();
    ze_event_handle_t event = make_event(POOL_VISIBLE);
    launch(regular, kernel, 3, NULL, NULL);
    CHECK(zeCommandListClose(regular));
    for (int i = 0; i < 100; i++) {
        launch(immediate, kernel, 1, NULL, NULL);
        launch(immediate, kernel, 2, event, NULL);
        execute(queue, regular, NULL);
        CHECK(zeEventHostSynchronize(event, FOREVER));
        CHECK(zeEventHostReset(event));
        CHECK(zeCommandQueueSynchronize(queue, FOREVER));
    }
    finish(immediate);
    return NULL;
}

static void threads(long number)
{
    (void)number;
    pthread_t ids[THREADS];
    ze_kernel_handle_t kernel = make_kernel("step");
    for (int i = 0; i < THREADS; i++)
        EXPECT(pthread_create(&ids[i], NULL, launch_on_own_lists, kernel) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

/* Children exit while the parent's kernel is held back. */
static void forks(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_event_handle_t gate = make_event(POOL_VISIBLE);
    launch(list, make_kernel("step"), 100, NULL, gate);
    for (int i = 0; i < 5; i++) {
        int status;
        if (fork() == 0)
            exit(EXIT_SUCCESS);
        EXPECT(wait(&status) > 0 && status == 0);
    }
    CHECK(zeEventHostSignal(gate));
    finish(list);
}

static _Noreturn void leave(void)
{
    puts("done");
    exit(EXIT_SUCCESS);
}

/* Exits with nothing destroyed, and with no wait for its 20 ms of work. */
static void no_wait(long number)
{
    (void)number;
    launch(make_immediate_list(ANY_ORDER), make_kernel("step"), 20000, NULL, NULL);
    leave();
}

/* One kernel never ends and one never starts, around one that does both. */
static void stuck(long is_regular)
{
    ze_command_list_handle_t endless =
        is_regular ? make_regular_list(ANY_ORDER) : make_immediate_list(ANY_ORDER);
    ze_command_list_handle_t sound = make_immediate_list(ANY_ORDER);
    ze_event_handle_t event = make_event(POOL_VISIBLE);
    launch(endless, make_kernel("forever"), 1, event, NULL);
    if (is_regular) {
        CHECK(zeCommandListClose(endless));
        execute(make_queue(), endless, NULL);
    }
    launch(sound, make_kernel("step"), 100, NULL, NULL);
    finish(sound);
    launch(sound, make_kernel("blocked"), 1, NULL, event);
    EXPECT(zeEventHostSynchronize(event, NS_PER_MS) == ZE_RESULT_NOT_READY);
    leave();
}

static void killed(long number)
{
    (void)number;
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    for (int i = 0; i < 1000; i++)
        launch(list, kernel, 1, NULL, NULL);
    finish(list);
    sleep_for(2 * NS_PER_S);
    raise(SIGKILL);
}

/* The driver is told to refuse the second of three launches. */
static void refused_launch(long is_regular)
{
    ze_command_list_handle_t list =
        is_regular ? make_regular_list(ANY_ORDER) : make_immediate_list(ANY_ORDER);
    ze_kernel_handle_t kernel = make_kernel("step");
    ze_group_count_t groups = {500, 1, 1};
    ze_event_handle_t event = make_event(POOL_VISIBLE);
    launch(list, kernel, 100, NULL, NULL);
    EXPECT(zeCommandListAppendLaunchKernel(list, kernel, &groups, event, 0, NULL));
    launch(list, kernel, 200, NULL, NULL);
    if (is_regular) {
        ze_command_queue_handle_t queue = make_queue();
        CHECK(zeCommandListClose(list));
        execute(queue, list, NULL);
        CHECK(zeCommandQueueSynchronize(queue, FOREVER));
    } else {
        finish(list);
    }
    show_event("refused", event);
}

/* Calls whose arguments the tests know. */
static void arguments(long number)
{
    (void)number;
    ze_relaxed_allocation_limits_exp_desc_t limits = {
        ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL,
        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
    ze_base_desc_t unknown = {(ze_structure_type_t)0x7f001234, &limits};
    ze_device_mem_alloc_desc_t desc = {ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, &unknown,
                                       ZE_DEVICE_MEM_ALLOC_FLAG_BIAS_CACHED, 0};
    ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    void *memory;
    CHECK(zeDeviceGetProperties(gpu.device, &properties)); /* line: properties */
    CHECK(zeMemAllocDevice(gpu.context, &desc, 4096, 128, gpu.device, &memory));
    CHECK(zeMemFree(gpu.context, memory));
    ze_command_list_handle_t list = make_immediate_list(ANY_ORDER);
    ze_event_handle_t gate = make_event(POOL_VISIBLE), timed = make_event(POOL_TIMED);
    launch(list, make_kernel("step"), 7, NULL, gate);
    show_event("timed", timed);
    CHECK(zeEventHostSignal(gate));
    finish(list);
    printf("%p %p\n", memory, (void *)gate);
}

/* The driver is told to refuse these before it reads them. */
static void wild_pointers(long number)
{
    (void)number;
    ze_event_pool_desc_t circular = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, &circular, 0, 1};
    ze_event_pool_desc_t broken = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, (void *)16, 0, 1};
    const ze_event_pool_desc_t *descs[] = {NULL, (void *)16, &circular, &broken};
    ze_event_pool_handle_t pool;
    for (size_t i = 0; i < 4; i++)
        EXPECT(zeEventPoolCreate(gpu.context, descs[i], 0, NULL, &pool));
}

const struct scene process_scenes[] = {
    {"long_immediate", long_immediate},
    {"long_regular", long_regular},
    {"long_synchronous", long_synchronous},
    {"threads", threads},
    {"forks", forks},
    {"no_wait", no_wait},
    {"stuck", stuck},
    {"killed", killed},
    {"refused_launch", refused_launch},
    {"arguments", arguments},
    {"wild_pointers", wild_pointers},
    {0},
};
