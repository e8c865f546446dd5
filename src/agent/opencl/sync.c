/* Waits, markers and barriers. What a thread waits for is recorded first, in case it hangs. */
#include "agent/opencl/enqueue.h"
#include "agent/opencl/route.h"

static void emit_events(struct opencl_call call, enum dependency_kind kind, cl_uint count,
                        const cl_event *events)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (!thread)
        return;
    for (cl_uint i = 0; events && i < count; i++)
        emit_dependency(thread, kind, (uintptr_t)events[i], 0, 0);
    agent_leave(thread);
}

/* What was waited for is reported at once, so a program that now calls _exit loses nothing. */
static cl_int end_wait(struct opencl_call call, cl_int result, struct opencl_queue *queue)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (thread) {
        opencl_call_emit_end(thread, result, OUTCOME_OK);
        opencl_pending_collect(thread, queue);
        agent_leave(thread);
    }
    return result;
}

cl_int hook_clFinish(cl_command_queue handle)
{
    struct opencl_queue *queue = opencl_queue_find(handle);
    struct opencl_call call =
        opencl_call_begin(OPENCL_clFinish, (struct call){.queue = queue ? queue->id : 0});
    struct agent_thread *thread = queue ? opencl_call_enter(call) : NULL;
    if (thread) {
        emit_dependency(thread, DEPENDENCY_HOST_WAITS, 0, queue->id, queue->device->id);
        agent_leave(thread);
    }
    return end_wait(call, opencl_next(handle)->clFinish(handle), queue);
}

cl_int hook_clWaitForEvents(cl_uint count, const cl_event *events)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clWaitForEvents, (struct call){0});
    emit_events(call, DEPENDENCY_HOST_WAITS, count, events);
    const cl_icd_dispatch *next = opencl_next(count && events ? events[0] : NULL);
    return end_wait(call, next->clWaitForEvents(count, events), NULL);
}

cl_int hook_clSetUserEventStatus(cl_event event, cl_int status)
{
    struct opencl_call call = opencl_call_begin(OPENCL_clSetUserEventStatus, (struct call){0});
    emit_events(call, DEPENDENCY_SIGNAL, 1, &event);
    return opencl_call_end(call, opencl_next(event)->clSetUserEventStatus(event, status));
}

cl_int hook_clEnqueueMarker(cl_command_queue queue, cl_event *event)
{
    struct opencl_request request = {
        .function = OPENCL_clEnqueueMarker, .queue = queue, .event = event};
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, &request);
    return opencl_enqueue_end(&enqueue, enqueue.next->clEnqueueMarker(queue, event));
}

cl_int hook_clEnqueueBarrier(cl_command_queue queue)
{
    struct opencl_request request = {.function = OPENCL_clEnqueueBarrier, .queue = queue};
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, &request);
    return opencl_enqueue_end(&enqueue, enqueue.next->clEnqueueBarrier(queue));
}

cl_int hook_clEnqueueWaitForEvents(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *waits)
{
    cl_event *event = NULL;
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, OPENCL_REQUEST(clEnqueueWaitForEvents));
    cl_int result = enqueue.next->clEnqueueWaitForEvents(queue, wait_count, waits);
    return opencl_enqueue_end(&enqueue, result);
}

cl_int hook_clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                        const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, OPENCL_REQUEST(clEnqueueMarkerWithWaitList));
    cl_int result = enqueue.next->clEnqueueMarkerWithWaitList(queue, wait_count, waits, event);
    return opencl_enqueue_end(&enqueue, result);
}

cl_int hook_clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                         const cl_event *waits, cl_event *event)
{
    struct opencl_enqueue enqueue;
    opencl_enqueue_begin_untimed(&enqueue, OPENCL_REQUEST(clEnqueueBarrierWithWaitList));
    cl_int result = enqueue.next->clEnqueueBarrierWithWaitList(queue, wait_count, waits, event);
    return opencl_enqueue_end(&enqueue, result);
}
