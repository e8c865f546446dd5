/* Allocations, copies and fills. */
#include <string.h>

#include "gpu.h"

enum {
    KIB = 1024
};

static void copy(ze_command_list_handle_t list, void *to, const void *from, size_t bytes)
{
    CHECK(zeCommandListAppendMemoryCopy(list, to, from, bytes, NULL, 0, NULL));
}

/* Each direction has a size of its own. With `is_regular` they go to a queue that only copies. */
static void copies(long is_regular)
{
    static char pageable[16 * KIB], result[16 * KIB];
    char *pinned = make_memory(ZE_MEMORY_TYPE_HOST, 16 * KIB);
    char *first = make_memory(ZE_MEMORY_TYPE_DEVICE, 16 * KIB);
    char *second = make_memory(ZE_MEMORY_TYPE_DEVICE, 32 * KIB);
    const char pattern = 'f';
    gpu.group = is_regular;
    ze_command_list_handle_t list =
        is_regular ? make_regular_list(IN_ORDER) : make_immediate_list(IN_ORDER);
    memset(pageable, 'p', sizeof pageable);
    copy(list, first, pageable, 16 * KIB);
    CHECK(zeCommandListAppendMemoryFill(list, first, &pattern, 1, KIB, NULL, 0, NULL));
    copy(list, second + 16 * KIB, first, 8 * KIB);
    copy(list, pinned, second + 16 * KIB, 4 * KIB);
    copy(list, result, pinned, 2 * KIB);
    if (is_regular) {
        ze_command_queue_handle_t queue = make_queue();
        CHECK(zeCommandListClose(list));
        execute(queue, list, NULL);
        CHECK(zeCommandQueueSynchronize(queue, FOREVER));
    } else {
        finish(list);
    }
    printf("%c%c\n", result[KIB - 1], result[KIB]);
}

static void peer_and_region(long number)
{
    (void)number;
    static char host[8 * KIB];
    char *near = make_memory(ZE_MEMORY_TYPE_DEVICE, 8 * KIB);
    ze_command_list_handle_t list = make_immediate_list(IN_ORDER);
    const ze_copy_region_t region = {.width = 512, .height = 6};
    CHECK(zeCommandListAppendMemoryCopyRegion(list, near, &region, KIB, 0, host, &region, KIB, 0,
                                              NULL, 0, NULL));
    gpu.device = gpu.devices[1];
    copy(list, make_memory(ZE_MEMORY_TYPE_DEVICE, 8 * KIB), near, 8 * KIB);
    gpu.device = gpu.devices[0];
    finish(list);
}

static void allocations(long number)
{
    (void)number;
    ze_device_mem_alloc_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_memory_free_ext_desc_t policy = {ZE_STRUCTURE_TYPE_MEMORY_FREE_EXT_DESC, NULL,
                                        ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE};
    void *memory;
    printf("%p\n", make_memory(ZE_MEMORY_TYPE_DEVICE, 1000));
    printf("%p\n", make_memory(ZE_MEMORY_TYPE_HOST, 2000));
    printf("%p\n", make_memory(ZE_MEMORY_TYPE_SHARED, 3000));
    CHECK(zeMemAllocDevice(gpu.context, &desc, 4000, 0, gpu.device, &memory));
    printf("%p\n", memory);
    CHECK(zeMemFreeExt(gpu.context, &policy, memory));
    const size_t tib = (size_t)1 << 40;
    EXPECT(zeMemAllocDevice(gpu.context, &desc, tib, 0, gpu.device, &memory)); /* line: too much */
}

/* Prints 100 only if every kernel ran once, and before the copy. */
static void increments(long number)
{
    (void)number;
    int *counter = make_memory(ZE_MEMORY_TYPE_SHARED, sizeof *counter), result = 0;
    ze_command_list_handle_t list = make_immediate_list(IN_ORDER);
    ze_kernel_handle_t kernel = make_kernel("increment");
    *counter = 0;
    CHECK(zeKernelSetArgumentValue(kernel, 0, sizeof counter, &counter));
    for (int i = 0; i < 100; i++)
        launch(list, kernel, 10, NULL, NULL);
    copy(list, &result, counter, sizeof result);
    finish(list);
    printf("%d\n", result);
}

const struct scene memory_scenes[] = {
    {"copies", copies},
    {"peer_and_region", peer_and_region},
    {"allocations", allocations},
    {"increments", increments},
    {0},
};
