#include "agent/opencl/enqueue.h"

#include <stdatomic.h>

#include "agent/agent.h"
#include "agent/opencl/exit.h"
#include "agent/opencl/route.h"
#include "agent/window.h"

static void begin(struct opencl_enqueue *enqueue, const struct opencl_request *request,
                  uint64_t correlation)
{
    struct opencl_queue *queue = opencl_queue_find(request->queue);
    struct call details = {
        .name = request->name,
        .queue = queue ? queue->id : 0,
        .correlation = correlation,
    };
    *enqueue = (struct opencl_enqueue){
        .next = opencl_next(request->queue),
        .event = request->event,
        .request = *request,
        .call = opencl_call_begin(request->function, details),
        .queue = queue,
        .correlation = correlation,
    };
}

void opencl_enqueue_begin(struct opencl_enqueue *enqueue, const struct opencl_request *request)
{
    static _Atomic uint64_t count;
    begin(enqueue, request, wire_correlation(SOURCE_OPENCL, ++count));
    if (enqueue->call.is_open && !enqueue->event)
        enqueue->event = &enqueue->own_event;
}

void opencl_enqueue_begin_untimed(struct opencl_enqueue *enqueue,
                                  const struct opencl_request *request)
{
    begin(enqueue, request, 0);
}

static void emit_dependencies(struct agent_thread *thread, const struct opencl_request *request,
                              const struct opencl_queue *queue)
{
    uint32_t device = queue->device->id;
    for (cl_uint i = 0; i < request->wait_count; i++)
        emit_dependency(thread, DEPENDENCY_QUEUE_WAITS, (uintptr_t)request->waits[i], queue->id,
                        device);
    if (request->event)
        emit_dependency(thread, DEPENDENCY_SIGNAL, (uintptr_t)*request->event, queue->id, device);
    if (request->blocking)
        emit_dependency(thread, DEPENDENCY_HOST_WAITS, 0, queue->id, device);
}

static void follow(struct agent_thread *thread, struct opencl_enqueue *enqueue,
                   const struct wire_work *work, uint64_t call_end)
{
    struct opencl_command command = {
        .event = *enqueue->event,
        .call_begin = enqueue->call.begin,
        .call_end = call_end,
        .work = *work,
    };
    command.work.correlation = enqueue->correlation;
    command.work.queue = enqueue->queue->id;
    command.work.name = enqueue->request.name;
    if (!command.event) {
        emit_work(thread, &command.work);
        return;
    }
    if (!enqueue->own_event)
        enqueue->next->clRetainEvent(command.event);
    enqueue->own_event = NULL;
    opencl_exit_watch(thread);
    opencl_pending_add(thread, enqueue->queue, &command);
}

static void record_success(struct agent_thread *thread, struct opencl_enqueue *enqueue,
                           const struct wire_work *work)
{
    /* A vendor's extension may have made the queue. */
    if (!enqueue->queue)
        enqueue->queue = opencl_queue_add(enqueue->request.queue);
    if (enqueue->queue)
        emit_dependencies(thread, &enqueue->request, enqueue->queue);
    enum outcome outcome = enqueue->correlation && !work ? OUTCOME_NO_WORK : OUTCOME_OK;
    uint64_t call_end = opencl_call_emit_end(thread, CL_SUCCESS, outcome);
    if (!enqueue->queue)
        return;
    if (work)
        follow(thread, enqueue, work, call_end);
    if (enqueue->request.blocking)
        opencl_pending_collect(thread, enqueue->queue);
}

static cl_int end(struct opencl_enqueue *enqueue, cl_int result, const struct wire_work *work)
{
    if (result != CL_SUCCESS)
        return opencl_call_end(enqueue->call, result);
    struct agent_thread *thread = opencl_call_enter(enqueue->call);
    if (thread) {
        record_success(thread, enqueue, work);
        agent_leave(thread);
    } else if (window_is_open()) {
        agent_count_unrecorded(LOSS_FORKED_CHILD);
    }
    if (enqueue->own_event)
        enqueue->next->clReleaseEvent(enqueue->own_event);
    return result;
}

cl_int opencl_enqueue_end(struct opencl_enqueue *enqueue, cl_int result)
{
    return end(enqueue, result, NULL);
}

cl_int opencl_enqueue_end_kernel(struct opencl_enqueue *enqueue, cl_int result,
                                 const struct launch_shape *shape)
{
    struct wire_work work = {.kind = WORK_KERNEL, .bytes = NONE64, .shape = *shape};
    return end(enqueue, result, &work);
}

static cl_int end_transfer(struct opencl_enqueue *enqueue, cl_int result, enum direction direction,
                           enum memory_kind from, enum memory_kind to, uint64_t bytes)
{
    struct wire_work work = {
        .kind = direction == DIRECTION_SET ? WORK_FILL : WORK_COPY,
        .direction = direction,
        .from_memory = from,
        .to_memory = to,
        .bytes = bytes,
        .shape = unknown_launch_shape,
    };
    return end(enqueue, result, bytes ? &work : NULL);
}

static bool is_on_host(enum memory_kind kind)
{
    return kind == MEMORY_UNKNOWN || kind == MEMORY_PINNED;
}

cl_int opencl_enqueue_end_copy(struct opencl_enqueue *enqueue, cl_int result, enum memory_kind from,
                               enum memory_kind to, uint64_t bytes)
{
    static const enum direction directions[2][2] = {
        {DIRECTION_DEVICE_TO_DEVICE, DIRECTION_DEVICE_TO_HOST},
        {DIRECTION_HOST_TO_DEVICE, DIRECTION_HOST_TO_HOST},
    };
    return end_transfer(enqueue, result, directions[is_on_host(from)][is_on_host(to)], from, to,
                        bytes);
}

cl_int opencl_enqueue_end_peer_copy(struct opencl_enqueue *enqueue, cl_int result, uint64_t bytes)
{
    return end_transfer(enqueue, result, DIRECTION_PEER_TO_PEER, MEMORY_DEVICE, MEMORY_DEVICE,
                        bytes);
}

cl_int opencl_enqueue_end_fill(struct opencl_enqueue *enqueue, cl_int result, enum memory_kind to,
                               uint64_t bytes)
{
    return end_transfer(enqueue, result, DIRECTION_SET, MEMORY_UNKNOWN, to, bytes);
}

cl_int opencl_enqueue_end_migration(struct opencl_enqueue *enqueue, cl_int result,
                                    cl_mem_migration_flags flags, enum memory_kind kind,
                                    uint64_t bytes)
{
    if (flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)
        return opencl_enqueue_end(enqueue, result);
    if (flags & CL_MIGRATE_MEM_OBJECT_HOST)
        return opencl_enqueue_end_copy(enqueue, result, kind, MEMORY_UNKNOWN, bytes);
    return opencl_enqueue_end_copy(enqueue, result, MEMORY_UNKNOWN, kind, bytes);
}
