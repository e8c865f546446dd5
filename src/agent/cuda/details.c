/*
 * Functions whose first parameters agree share one of CUPTI's structs here: cuMemAlloc_v2's serves
 * all that take an address to fill in and then a size, and so on.
 */
#include "agent/cuda/details.h"

#include <string.h>

#include "agent/arguments/calls.h"
#include "agent/cuda/devices.h"
#include "agent/cuda/graphs.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/mapped.h"

/* The handle or address that comes first, whatever its type. */
static uint64_t first_parameter(const struct cuda_driver_call *call)
{
    uint64_t value;
    memcpy(&value, call->data->functionParams, sizeof(value));
    return value;
}

static uint32_t queue_of(const struct cuda_driver_call *call, CUstream stream)
{
    return cuda_handles_queue(call->data, stream, call->per_thread);
}

void cuda_details_describe(struct agent_thread *thread, const struct cuda_driver_call *driver_call,
                           struct call *call)
{
    const CUpti_CallbackData *data = driver_call->data;
    if (driver_call->detail == DETAIL_LAUNCH) {
        const cuLaunchCooperativeKernel_params *launch = data->functionParams;
        call->name = cuda_handles_kernel(data, launch->f);
        call->queue = queue_of(driver_call, launch->hStream);
    } else if (driver_call->detail == DETAIL_LAUNCH_WITH_CONFIG) {
        const cuLaunchKernelEx_params *launch = data->functionParams;
        call->name = cuda_handles_kernel(data, launch->f);
        if (api_can_read(thread, launch->config, sizeof(*launch->config)))
            call->queue = queue_of(driver_call, launch->config->hStream);
    } else if (driver_call->detail == DETAIL_GRAPH_LAUNCH) {
        const cuGraphLaunch_params *launch = data->functionParams;
        call->queue = queue_of(driver_call, launch->hStream);
    }
}

static uint32_t device_of_context(CUcontext context)
{
    uint32_t ordinal;
    return cupti.GetDeviceId(context, &ordinal) == CUPTI_SUCCESS ? cuda_device_describe(ordinal)
                                                                 : 0;
}

static void emit_wait_for_context(struct agent_thread *thread, const struct cuda_driver_call *call,
                                  CUcontext context)
{
    bool is_current = !context || context == call->data->context;
    uint32_t device = is_current ? cuda_handles_device(call->data) : device_of_context(context);
    emit_dependency(thread, DEPENDENCY_HOST_WAITS, 0, 0, device);
}

void cuda_details_enter(struct agent_thread *thread, const struct cuda_driver_call *call)
{
    const void *parameters = call->data->functionParams;
    switch (call->detail) {
    case DETAIL_WAIT_FOR_EVENT:
        emit_dependency(thread, DEPENDENCY_HOST_WAITS, first_parameter(call), 0, 0);
        break;
    case DETAIL_WAIT_FOR_STREAM: {
        const cuStreamSynchronize_params *wait = parameters;
        emit_dependency(thread, DEPENDENCY_HOST_WAITS, 0, queue_of(call, wait->hStream), 0);
        break;
    }
    case DETAIL_WAIT_FOR_CURRENT_CONTEXT:
        emit_wait_for_context(thread, call, NULL);
        break;
    case DETAIL_WAIT_FOR_CONTEXT:
        emit_wait_for_context(thread, call, (CUcontext)first_parameter(call));
        break;
    case DETAIL_INSTANTIATE:
        cuda_graphs_begin_instantiation();
        break;
    default:
        break;
    }
}

static void emit_plain_allocation(struct agent_thread *thread, const struct cuda_driver_call *call,
                                  bool succeeded, enum memory_kind kind)
{
    const cuMemAlloc_v2_params *request = call->data->functionParams;
    uint32_t device = kind == MEMORY_PINNED ? 0 : cuda_handles_device(call->data);
    uint64_t address = succeeded ? *request->dptr : 0;
    /* Some allocators answer a request for no bytes with no address, which is not a failure. */
    if (address || !succeeded)
        emit_allocation(thread, address, request->bytesize, device, kind);
}

static void emit_pitched_allocation(struct agent_thread *thread,
                                    const struct cuda_driver_call *call, bool succeeded)
{
    const cuMemAllocPitch_v2_params *request = call->data->functionParams;
    size_t pitch = succeeded ? *request->pPitch : request->WidthInBytes;
    emit_allocation(thread, succeeded ? *request->dptr : 0, pitch * request->Height,
                    cuda_handles_device(call->data), MEMORY_DEVICE);
}

static void emit_mapped_allocation(struct agent_thread *thread, const struct cuda_driver_call *call,
                                   bool succeeded)
{
    const cuMemCreate_params *request = call->data->functionParams;
    bool is_readable = api_can_read(thread, request->prop, sizeof(*request->prop));
    const CUmemLocation *location = is_readable ? &request->prop->location : NULL;
    bool is_on_device = location && location->type == CU_MEM_LOCATION_TYPE_DEVICE;
    uint32_t device = is_on_device ? cuda_device_describe((uint32_t)location->id) : 0;
    emit_allocation(thread, succeeded ? *request->handle : 0, request->size, device, MEMORY_MAPPED);
}

static void emit_any_allocation(struct agent_thread *thread, const struct cuda_driver_call *call,
                                bool succeeded)
{
    switch (call->detail) {
    case DETAIL_ALLOCATE_DEVICE:
        emit_plain_allocation(thread, call, succeeded, MEMORY_DEVICE);
        break;
    case DETAIL_ALLOCATE_PINNED:
        emit_plain_allocation(thread, call, succeeded, MEMORY_PINNED);
        break;
    case DETAIL_ALLOCATE_MANAGED:
        emit_plain_allocation(thread, call, succeeded, MEMORY_MANAGED);
        break;
    case DETAIL_ALLOCATE_POOL:
        emit_plain_allocation(thread, call, succeeded, MEMORY_POOL);
        break;
    case DETAIL_ALLOCATE_PITCHED:
        emit_pitched_allocation(thread, call, succeeded);
        break;
    case DETAIL_ALLOCATE_MAPPED:
        emit_mapped_allocation(thread, call, succeeded);
        break;
    case DETAIL_REGISTER: {
        const cuMemHostRegister_v2_params *request = call->data->functionParams;
        emit_allocation(thread, succeeded ? (uintptr_t)request->p : 0, request->bytesize, 0,
                        MEMORY_PINNED);
        break;
    }
    default:
        break;
    }
}

static void emit_effect(struct agent_thread *thread, const struct cuda_driver_call *call)
{
    const void *parameters = call->data->functionParams;
    switch (call->detail) {
    case DETAIL_FREE:
        if (first_parameter(call))
            emit_free(thread, first_parameter(call));
        break;
    case DETAIL_ALLOCATE_MAPPED:
        cuda_mapped_create(*((const cuMemCreate_params *)parameters)->handle);
        break;
    case DETAIL_RETAIN_HANDLE:
        cuda_mapped_retain(*((const cuMemRetainAllocationHandle_params *)parameters)->handle);
        break;
    case DETAIL_RELEASE_HANDLE:
        cuda_mapped_release(thread, first_parameter(call));
        break;
    case DETAIL_MAP: {
        const cuMemMap_params *map = parameters;
        cuda_mapped_map(map->ptr, map->size, map->handle);
        break;
    }
    case DETAIL_UNMAP: {
        const cuMemUnmap_params *unmap = parameters;
        cuda_mapped_unmap(thread, unmap->ptr, unmap->size);
        break;
    }
    case DETAIL_RECORD_EVENT: {
        const cuEventRecord_params *record = parameters;
        emit_dependency(thread, DEPENDENCY_SIGNAL, (uintptr_t)record->hEvent,
                        queue_of(call, record->hStream), 0);
        break;
    }
    case DETAIL_STREAM_WAITS: {
        const cuStreamWaitEvent_params *wait = parameters;
        emit_dependency(thread, DEPENDENCY_QUEUE_WAITS, (uintptr_t)wait->hEvent,
                        queue_of(call, wait->hStream), 0);
        break;
    }
    case DETAIL_GRAPH_UPDATE: {
        const cuGraphExecUpdate_v2_params *update = parameters;
        cuda_graphs_update(thread, update->hGraphExec, update->hGraph);
        break;
    }
    default:
        break;
    }
}

/*
 * CUPTI has a record of every copy and fill but an empty one, even from host to host or in place.
 * The driver refuses a batch that has an empty copy. It has just read what the parameters point to.
 */
static bool issues_nothing(const struct cuda_driver_call *call)
{
    const void *parameters = call->data->functionParams;
    switch (call->detail) {
    case DETAIL_GRAPH_LAUNCH:
        return cuda_graphs_is_empty(((const cuGraphLaunch_params *)parameters)->hGraph);
    case DETAIL_LENGTH_THIRD:
        return !((const cuMemcpy_params *)parameters)->ByteCount;
    case DETAIL_LENGTH_FOURTH:
        return !((const cuMemcpyHtoA_v2_params *)parameters)->ByteCount;
    case DETAIL_LENGTH_FIFTH:
        return !((const cuMemcpyPeer_params *)parameters)->ByteCount;
    case DETAIL_2D_FILL: {
        const cuMemsetD2D32_v2_params *fill = parameters;
        return !fill->Width || !fill->Height;
    }
    case DETAIL_2D_COPY: {
        const CUDA_MEMCPY2D *copy = ((const cuMemcpy2D_v2_params *)parameters)->pCopy;
        return !copy->WidthInBytes || !copy->Height;
    }
    case DETAIL_3D_COPY: {
        const CUDA_MEMCPY3D *copy = ((const cuMemcpy3D_v2_params *)parameters)->pCopy;
        return !copy->WidthInBytes || !copy->Height || !copy->Depth;
    }
    case DETAIL_3D_PEER_COPY: {
        const CUDA_MEMCPY3D_PEER *copy = ((const cuMemcpy3DPeer_params *)parameters)->pCopy;
        return !copy->WidthInBytes || !copy->Height || !copy->Depth;
    }
    default:
        return false;
    }
}

enum outcome cuda_details_exit(struct agent_thread *thread, const struct cuda_driver_call *call)
{
    CUresult result = *(const CUresult *)call->data->functionReturnValue;
    bool succeeded = result == CUDA_SUCCESS;
    if (call->detail == DETAIL_INSTANTIATE)
        cuda_graphs_end_instantiation();
    /* Other failures are mistakes or probes for a feature, and say nothing about memory. */
    if (succeeded || result == CUDA_ERROR_OUT_OF_MEMORY)
        emit_any_allocation(thread, call, succeeded);
    if (!succeeded)
        return OUTCOME_FAILED;
    emit_effect(thread, call);
    return issues_nothing(call) ? OUTCOME_NO_WORK : OUTCOME_OK;
}
