#include "agent/cuda/launches.h"

#include "agent/emit.h"

static uint64_t replayed_graph(const CUpti_CallbackData *call)
{
    CUgraphExec executable = ((const cuGraphLaunch_params *)call->functionParams)->hGraph;
    uint32_t id;
    bool has_id = cupti.GetGraphExecId && cupti.GetGraphExecId(executable, &id) == CUPTI_SUCCESS;
    return has_id ? id : (uintptr_t)executable;
}

/* A launch takes either kind of handle, and each of the two functions takes one kind. */
static uint32_t attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    __typeof__(&cuFuncGetAttribute) of_function = CUDA_DRIVER_FUNCTION(cuFuncGetAttribute);
    __typeof__(&cuKernelGetAttribute) of_kernel = CUDA_DRIVER_FUNCTION(cuKernelGetAttribute);
    CUresult (*get_device)(CUdevice *) = CUDA_DRIVER_FUNCTION(cuCtxGetDevice);
    int value;
    CUdevice device;
    if (of_function && of_function(&value, attribute, function) == CUDA_SUCCESS)
        return (uint32_t)value;
    bool is_known = of_kernel && get_device && get_device(&device) == CUDA_SUCCESS &&
                    of_kernel(&value, attribute, (CUkernel)function, device) == CUDA_SUCCESS;
    return is_known ? (uint32_t)value : NONE32;
}

/* Both kinds of parameters have these members. */
#define SHAPE_OF(launch)                                                                           \
    ((struct launch_shape){                                                                        \
        .grid = {(launch)->gridDimX, (launch)->gridDimY, (launch)->gridDimZ},                      \
        .block = {(launch)->blockDimX, (launch)->blockDimY, (launch)->blockDimZ},                  \
        .registers = NONE32,                                                                       \
        .static_shared_bytes = NONE32,                                                             \
        .dynamic_shared_bytes = (launch)->sharedMemBytes,                                          \
        .local_bytes = NONE32,                                                                     \
    })

/* What only the driver knows takes too long for a launch that is to run at full speed. */
static struct launch_shape shape_of(const struct cuda_driver_call *launch, bool asks_driver)
{
    const cuLaunchCooperativeKernel_params *plain = launch->data->functionParams;
    const cuLaunchKernelEx_params *configured = launch->data->functionParams;
    bool is_plain = launch->detail == DETAIL_LAUNCH;
    if (!is_plain && launch->detail != DETAIL_LAUNCH_WITH_CONFIG)
        return unknown_launch_shape;
    struct launch_shape shape = is_plain ? SHAPE_OF(plain) : SHAPE_OF(configured->config);
    if (asks_driver) {
        CUfunction function = is_plain ? plain->f : configured->f;
        shape.registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS);
        shape.static_shared_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        shape.local_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    }
    return shape;
}

void cuda_launch_count(struct agent_thread *thread, const struct cuda_driver_call *launch,
                       const struct call *call, bool awaits_counters)
{
    bool is_replay = launch->detail == DETAIL_GRAPH_LAUNCH;
    emit_work(thread, &(struct wire_work){
                          .correlation = call->correlation,
                          .bytes = NONE64,
                          .graph = is_replay ? replayed_graph(launch->data) : 0,
                          .queue = call->queue,
                          .name = call->name,
                          .shape = shape_of(launch, awaits_counters),
                          .kind = is_replay ? WORK_GRAPH : WORK_KERNEL,
                          .is_only_counted = true,
                          .awaits_counters = awaits_counters,
                      });
}
