#include "gpu.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/macros.h"

enum kind {
    CONTEXT,
    MODULE,
    KERNEL,
    LIST,
    QUEUE,
    FENCE,
    POOL,
    EVENT,
    MEMORY
};

struct made {
    enum kind kind;
    void *handle;
    ze_context_handle_t context;
    struct made *older;
};

struct gpu gpu;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct made *newest;

void check_result(ze_result_t result, const char *call)
{
    if (result != ZE_RESULT_SUCCESS) {
        fprintf(stderr, "failed with %#x: %s\n", result, call);
        exit(EXIT_FAILURE);
    }
}

void *find_newer(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    check_result(function ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_UNSUPPORTED_VERSION, name);
    return function;
}

static void *keep(enum kind kind, void *handle)
{
    struct made *made = malloc(sizeof *made);
    if (!made)
        abort();
    pthread_mutex_lock(&lock);
    *made = (struct made){kind, handle, gpu.context, newest};
    newest = made;
    pthread_mutex_unlock(&lock);
    return handle;
}

static ze_result_t release(const struct made *made)
{
    switch (made->kind) {
    case CONTEXT:
        return zeContextDestroy(made->handle);
    case MODULE:
        return zeModuleDestroy(made->handle);
    case KERNEL:
        return zeKernelDestroy(made->handle);
    case LIST:
        return zeCommandListDestroy(made->handle);
    case QUEUE:
        return zeCommandQueueDestroy(made->handle);
    case FENCE:
        return zeFenceDestroy(made->handle);
    case POOL:
        return zeEventPoolDestroy(made->handle);
    case EVENT:
        return zeEventDestroy(made->handle);
    default:
        return zeMemFree(made->context, made->handle);
    }
}

void destroy(void *handle)
{
    pthread_mutex_lock(&lock);
    struct made **link = &newest;
    while ((*link)->handle != handle)
        link = &(*link)->older;
    struct made *made = *link;
    *link = made->older;
    pthread_mutex_unlock(&lock);
    CHECK(release(made));
    free(made);
}

bool gpu_find(void)
{
    uint32_t count = 1;
    if (zeInit(ZE_INIT_FLAG_GPU_ONLY) != ZE_RESULT_SUCCESS)
        return false;
    CHECK(zeDriverGet(&count, &gpu.driver));
    gpu.device_count = ARRAY_LENGTH(gpu.devices);
    CHECK(zeDeviceGet(gpu.driver, &gpu.device_count, gpu.devices));
    gpu.device = gpu.devices[0];
    return true;
}

void gpu_open(void)
{
    ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    CHECK(zeContextCreate(gpu.driver, &desc, &gpu.context));
    keep(CONTEXT, gpu.context);
}

void gpu_close(void)
{
    while (newest)
        destroy(newest->handle);
}

ze_kernel_handle_t make_kernel(const char *name)
{
    static const uint8_t code[] = {0x03, 0x02, 0x23, 0x07};
    ze_module_desc_t module_desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                    .format = ZE_MODULE_FORMAT_IL_SPIRV,
                                    .inputSize = sizeof code,
                                    .pInputModule = code,
                                    .pBuildFlags = "-ze-opt-level=2"};
    ze_kernel_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_module_handle_t module;
    ze_kernel_handle_t kernel;
    CHECK(zeModuleCreate(gpu.context, gpu.device, &module_desc, &module, NULL));
    CHECK(zeKernelCreate(keep(MODULE, module), &desc, &kernel));
    CHECK(zeKernelSetGroupSize(kernel, 32, 2, 1));
    return keep(KERNEL, kernel);
}

static ze_command_queue_desc_t queue_desc(enum order order)
{
    return (ze_command_queue_desc_t){.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .ordinal = gpu.group,
                                     .flags = order == IN_ORDER ? NEWER_QUEUE_IN_ORDER : 0,
                                     .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
}

ze_command_list_handle_t make_immediate_list(enum order order)
{
    ze_command_queue_desc_t desc = queue_desc(order);
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreateImmediate(gpu.context, gpu.device, &desc, &list));
    return keep(LIST, list);
}

ze_command_list_handle_t make_regular_list(enum order order)
{
    ze_command_list_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                   .commandQueueGroupOrdinal = gpu.group,
                                   .flags = order == IN_ORDER ? NEWER_LIST_IN_ORDER : 0};
    ze_command_list_handle_t list;
    CHECK(zeCommandListCreate(gpu.context, gpu.device, &desc, &list));
    return keep(LIST, list);
}

ze_command_queue_handle_t make_queue(void)
{
    ze_command_queue_desc_t desc = queue_desc(ANY_ORDER);
    ze_command_queue_handle_t queue;
    CHECK(zeCommandQueueCreate(gpu.context, gpu.device, &desc, &queue));
    return keep(QUEUE, queue);
}

ze_fence_handle_t make_fence(ze_command_queue_handle_t queue)
{
    ze_fence_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_FENCE_DESC};
    ze_fence_handle_t fence;
    CHECK(zeFenceCreate(queue, &desc, &fence));
    return keep(FENCE, fence);
}

static ze_event_handle_t make_event_with(ze_event_pool_flags_t flags, const void *extension)
{
    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, extension, flags, 1};
    ze_event_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                            .signal = flags & POOL_VISIBLE ? ZE_EVENT_SCOPE_FLAG_HOST : 0};
    ze_event_pool_handle_t pool;
    ze_event_handle_t event;
    CHECK(zeEventPoolCreate(gpu.context, &pool_desc, 1, &gpu.device, &pool));
    EXPECT(pool_desc.flags == flags && pool_desc.pNext == extension);
    CHECK(zeEventCreate(keep(POOL, pool), &desc, &event));
    return keep(EVENT, event);
}

ze_event_handle_t make_event(ze_event_pool_flags_t flags)
{
    return make_event_with(flags, NULL);
}

ze_event_handle_t make_counter_event(ze_event_pool_flags_t flags)
{
    /* In read-only memory, as a program's descriptors may be. */
    static const struct newer_flags_desc counter = {
        NEWER_TYPE_COUNTER_POOL, NULL, NEWER_COUNTER_IMMEDIATE | NEWER_COUNTER_REGULAR};
    return make_event_with(flags, &counter);
}

void *make_memory(ze_memory_type_t type, size_t bytes)
{
    ze_device_mem_alloc_desc_t device = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void *memory;
    if (type == ZE_MEMORY_TYPE_DEVICE)
        CHECK(zeMemAllocDevice(gpu.context, &device, bytes, 64, gpu.device, &memory));
    else if (type == ZE_MEMORY_TYPE_SHARED)
        CHECK(zeMemAllocShared(gpu.context, &device, &host, bytes, 64, gpu.device, &memory));
    else
        CHECK(zeMemAllocHost(gpu.context, &host, bytes, 64, &memory));
    return keep(MEMORY, memory);
}

void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, uint32_t microseconds,
            ze_event_handle_t signal, ze_event_handle_t wait)
{
    ze_group_count_t groups = {microseconds, 1, 1};
    uint32_t wait_count = wait ? 1 : 0;
    ze_event_handle_t *waits = wait ? &wait : NULL;
    CHECK(zeCommandListAppendLaunchKernel(list, kernel, &groups, signal, wait_count, waits));
}

void finish(ze_command_list_handle_t list)
{
    ze_event_handle_t done = make_event(POOL_VISIBLE);
    CHECK(zeCommandListAppendBarrier(list, done, 0, NULL));
    CHECK(zeEventHostSynchronize(done, FOREVER));
}

void execute(ze_command_queue_handle_t queue, ze_command_list_handle_t list,
             ze_fence_handle_t fence)
{
    CHECK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
}

void show_event(const char *label, ze_event_handle_t event)
{
    ze_result_t status = zeEventQueryStatus(event);
    if (status != ZE_RESULT_NOT_READY)
        CHECK(status);
    printf("%s: %s\n", label, status == ZE_RESULT_SUCCESS ? "signaled" : "not signaled");
}

void show_ticks(const char *label, ze_kernel_timestamp_result_t timestamps)
{
    printf("%s: %" PRIu32 " ticks\n", label,
           (uint32_t)(timestamps.global.kernelEnd - timestamps.global.kernelStart));
}

void show_event_ticks(const char *label, ze_event_handle_t event)
{
    ze_kernel_timestamp_result_t timestamps;
    CHECK(zeEventQueryKernelTimestamp(event, &timestamps));
    show_ticks(label, timestamps);
}
