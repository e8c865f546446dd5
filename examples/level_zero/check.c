/*
 * Runs kernels, copies and fills on the first Level Zero GPU, one at a time, in every combination
 * of list and signal event. For each it prints its kind and the nanoseconds that its own timestamp
 * event gave, or -1 if it had none. `kernpath doctor --check level-zero` compares that with a
 * trace.
 */
#include <level_zero/ze_api.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BYTES = 1 << 20,
    GROUPS = 256,
    /* How often each command, or its list, is run. */
    RUNS = 3,
};
#define PATIENCE_NS UINT64_C(10000000000)

#define CHECK(function, ...) check(#function, function(__VA_ARGS__))

enum kind {
    KERNEL,
    COPY,
    FILL
};

/* SPIR-V for `kernel void nop() {}`. An instruction starts with its length and its opcode. */
/* clang-format off */
static const uint32_t module_words[] = {
    0x07230203, 0x10000, 0, 5, 0, /* version 1.0; ids are below 5 */
    0x20011, 4,                   /* Capability Addresses */
    0x20011, 6,                   /* Capability Kernel */
    0x3000e, 2, 2,                /* MemoryModel Physical64 OpenCL */
    0x4000f, 6, 3, 0x706f6e,      /* EntryPoint Kernel %3 "nop" */
    0x20013, 1,                   /* %1 = TypeVoid */
    0x30021, 2, 1,                /* %2 = TypeFunction %1 */
    0x50036, 1, 3, 0, 2,          /* %3 = Function %1 None %2 */
    0x200f8, 4,                   /* %4 = Label */
    0x100fd,                      /* Return */
    0x10038,                      /* FunctionEnd */
};
/* clang-format on */

static ze_device_handle_t device;
static ze_device_properties_t properties = {.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
static ze_context_handle_t context;
static ze_command_queue_desc_t queue_description = {
    .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
    .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
};
static ze_kernel_handle_t kernel;
static void *on_host, *on_device;
static ze_event_handle_t timed, plain, done;

static void check(const char *function, ze_result_t result)
{
    if (result != ZE_RESULT_SUCCESS) {
        fprintf(stderr, "%s gave error %#x\n", function, result);
        exit(1);
    }
}

static void open_device(void)
{
    ze_driver_handle_t driver = NULL;
    CHECK(zeInit, ZE_INIT_FLAG_GPU_ONLY);
    CHECK(zeDriverGet, &(uint32_t){1}, &driver);
    CHECK(zeDeviceGet, driver, &(uint32_t){1}, &device);
    CHECK(zeDeviceGetProperties, device, &properties);
    CHECK(zeContextCreate, driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC},
          &context);

    ze_command_queue_group_properties_t groups[16];
    uint32_t count = 16;
    for (uint32_t i = 0; i < count; i++)
        groups[i] = (ze_command_queue_group_properties_t){
            .stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES};
    CHECK(zeDeviceGetCommandQueueGroupProperties, device, &count, groups);
    while (count--) {
        if (groups[count].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE)
            queue_description.ordinal = count;
    }
}

static void make_kernel_and_memory(void)
{
    ze_module_handle_t module;
    ze_module_desc_t source = {
        .stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
        .format = ZE_MODULE_FORMAT_IL_SPIRV,
        .inputSize = sizeof(module_words),
        .pInputModule = (const uint8_t *)module_words,
        .pBuildFlags = "",
    };
    CHECK(zeModuleCreate, context, device, &source, &module, NULL);
    ze_kernel_desc_t entry = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "nop"};
    CHECK(zeKernelCreate, module, &entry, &kernel);
    CHECK(zeKernelSetGroupSize, kernel, 32, 1, 1);

    ze_host_mem_alloc_desc_t host = {.stype = ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    ze_device_mem_alloc_desc_t local = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    CHECK(zeMemAllocHost, context, &host, BYTES, 64, &on_host);
    CHECK(zeMemAllocDevice, context, &local, BYTES, 64, device, &on_device);
}

static ze_event_handle_t make_event(ze_event_pool_flags_t flags)
{
    ze_event_pool_handle_t pool;
    ze_event_pool_desc_t of_one = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                   ZE_EVENT_POOL_FLAG_HOST_VISIBLE | flags, 1};
    CHECK(zeEventPoolCreate, context, &of_one, 1, &device, &pool);
    ze_event_handle_t event;
    ze_event_desc_t first = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
                             .signal = ZE_EVENT_SCOPE_FLAG_HOST};
    CHECK(zeEventCreate, pool, &first, &event);
    return event;
}

static void append(ze_command_list_handle_t list, enum kind kind, ze_event_handle_t event)
{
    if (kind == KERNEL)
        CHECK(zeCommandListAppendLaunchKernel, list, kernel, &(ze_group_count_t){GROUPS, 1, 1},
              event, 0, NULL);
    else if (kind == COPY)
        CHECK(zeCommandListAppendMemoryCopy, list, on_device, on_host, BYTES, event, 0, NULL);
    else
        CHECK(zeCommandListAppendMemoryFill, list, on_device, "*", 1, BYTES, event, 0, NULL);
}

static void print_and_reset(enum kind kind, ze_event_handle_t event)
{
    double ns = -1;
    if (event == timed) {
        ze_kernel_timestamp_result_t times;
        CHECK(zeEventQueryKernelTimestamp, event, &times);
        uint32_t bits = properties.kernelTimestampValidBits;
        uint64_t mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX;
        uint64_t ticks = (times.global.kernelEnd - times.global.kernelStart) & mask;
        ns = (double)ticks * 1e9 / (double)properties.timerResolution;
    }
    printf("%s %.0f\n", (const char *[]){"kernel", "copy", "fill"}[kind], ns);
    if (event) {
        CHECK(zeEventQueryStatus, event);
        CHECK(zeEventHostReset, event);
    }
}

static void run_immediately(ze_command_list_handle_t list, enum kind kind, ze_event_handle_t event)
{
    for (int run = 0; run < RUNS; run++) {
        append(list, kind, event);
        CHECK(zeCommandListAppendBarrier, list, done, 0, NULL);
        CHECK(zeEventHostSynchronize, done, PATIENCE_NS);
        CHECK(zeEventHostReset, done);
        print_and_reset(kind, event);
    }
}

static void run_on_queue(ze_command_queue_handle_t queue, ze_command_list_handle_t list,
                         enum kind kind, ze_event_handle_t event)
{
    append(list, kind, event);
    CHECK(zeCommandListClose, list);
    for (int run = 0; run < RUNS; run++) {
        CHECK(zeCommandQueueExecuteCommandLists, queue, 1, &list, NULL);
        CHECK(zeCommandQueueSynchronize, queue, PATIENCE_NS);
        print_and_reset(kind, event);
    }
    CHECK(zeCommandListReset, list);
}

int main(void)
{
    open_device();
    make_kernel_and_memory();
    timed = make_event(ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP);
    plain = make_event(0);
    done = make_event(0);

    ze_command_queue_handle_t queue;
    ze_command_list_handle_t immediate, regular;
    ze_command_list_desc_t list = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                   .commandQueueGroupOrdinal = queue_description.ordinal};
    CHECK(zeCommandQueueCreate, context, device, &queue_description, &queue);
    CHECK(zeCommandListCreateImmediate, context, device, &queue_description, &immediate);
    CHECK(zeCommandListCreate, context, device, &list, &regular);

    const ze_event_handle_t events[] = {timed, plain, NULL};
    for (enum kind kind = KERNEL; kind <= FILL; kind++) {
        for (size_t i = 0; i < 3; i++) {
            run_immediately(immediate, kind, events[i]);
            run_on_queue(queue, regular, kind, events[i]);
        }
    }
    return 0;
}
