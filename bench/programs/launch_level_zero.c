/*
 * A worker that calls Level Zero and launches empty kernels. With the argument "empty-tracer" it
 * first puts callbacks that do nothing on the tracing layer: the least that any tracer costs.
 */
#include <level_zero/layers/zel_tracing_api.h>
#include <level_zero/ze_api.h>

#include "serve.h"

enum {
    BATCH = 1000
};

static ze_context_handle_t context;
static ze_kernel_handle_t kernel;
static ze_command_list_handle_t immediate, regular;
static ze_command_queue_handle_t queue;
static ze_event_handle_t done;
static const ze_group_count_t one_group = {1, 1, 1};

static void check(ze_result_t result)
{
    if (result != ZE_RESULT_SUCCESS) {
        fprintf(stderr, "Level Zero error %#x\n", result);
        exit(EXIT_FAILURE);
    }
}

static void run_calls(long count)
{
    for (long i = 0; i < count; i++)
        check(zeKernelSetArgumentValue(kernel, 1, sizeof i, &i));
}

static void run_immediate(long count)
{
    for (long i = 1; i <= count; i++) {
        check(zeCommandListAppendLaunchKernel(immediate, kernel, &one_group, NULL, 0, NULL));
        if (i % BATCH == 0 || i == count) {
            check(zeCommandListAppendBarrier(immediate, done, 0, NULL));
            check(zeEventHostSynchronize(done, UINT64_MAX));
            check(zeEventHostReset(done));
        }
    }
}

static void run_regular(long count)
{
    for (long i = 1; i <= count; i++) {
        check(zeCommandListAppendLaunchKernel(regular, kernel, &one_group, NULL, 0, NULL));
        if (i % BATCH == 0 || i == count) {
            check(zeCommandListClose(regular));
            check(zeCommandQueueExecuteCommandLists(queue, 1, &regular, NULL));
            check(zeCommandQueueSynchronize(queue, UINT64_MAX));
            check(zeCommandListReset(regular));
        }
    }
}

#define IGNORE(function, parameters)                                                               \
    static void function(parameters, ze_result_t result, void *global, void **local)               \
    {                                                                                              \
        (void)params, (void)result, (void)global, (void)local;                                     \
    }

IGNORE(ignore_call, ze_kernel_set_argument_value_params_t *params)
IGNORE(ignore_launch, ze_command_list_append_launch_kernel_params_t *params)

static void start_empty_tracer(void)
{
    zel_tracer_desc_t desc = {.stype = ZEL_STRUCTURE_TYPE_TRACER_EXP_DESC, .pUserData = &context};
    zel_core_callbacks_t callbacks = {.Kernel.pfnSetArgumentValueCb = ignore_call,
                                      .CommandList.pfnAppendLaunchKernelCb = ignore_launch};
    zel_tracer_handle_t tracer;
    check(zelTracerCreate(&desc, &tracer));
    check(zelTracerSetPrologues(tracer, &callbacks));
    check(zelTracerSetEpilogues(tracer, &callbacks));
    check(zelTracerSetEnabled(tracer, 1));
}

static void create_objects(ze_device_handle_t device)
{
    ze_module_desc_t module_desc = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC};
    ze_kernel_desc_t kernel_desc = {.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = "empty"};
    ze_module_handle_t module;
    check(zeModuleCreate(context, device, &module_desc, &module, NULL));
    check(zeKernelCreate(module, &kernel_desc, &kernel));

    ze_command_queue_desc_t queue_desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    ze_command_list_desc_t list_desc = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
    check(zeCommandQueueCreate(context, device, &queue_desc, &queue));
    check(zeCommandListCreateImmediate(context, device, &queue_desc, &immediate));
    check(zeCommandListCreate(context, device, &list_desc, &regular));

    ze_event_pool_desc_t pool_desc = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                      ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t event_desc = {.stype = ZE_STRUCTURE_TYPE_EVENT_DESC};
    ze_event_pool_handle_t pool;
    check(zeEventPoolCreate(context, &pool_desc, 0, NULL, &pool));
    check(zeEventCreate(pool, &event_desc, &done));
}

int main(int argc, char **argv)
{
    ze_context_desc_t desc = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_driver_handle_t driver;
    ze_device_handle_t device;
    uint32_t one = 1;
    check(zeInit(0));
    if (argc > 1 && strcmp(argv[1], "empty-tracer") == 0)
        start_empty_tracer();
    check(zeDriverGet(&one, &driver));
    check(zeDeviceGet(driver, &one, &device));
    check(zeContextCreate(driver, &desc, &context));
    create_objects(device);

    const struct workload workloads[] = {
        {"ze-call", run_calls}, {"ze-immediate", run_immediate}, {"ze-regular", run_regular}, {0}};
    return serve(workloads);
}
