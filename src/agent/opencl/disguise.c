/*
 * Hooks that keep the program from seeing the agent's profiling flag, and the events that it holds.
 * An event keeps its queue and context alive, so finished ones are let go before the program counts
 * or drops references to either.
 */
#include <string.h>

#include "agent/opencl/call.h"
#include "agent/opencl/queue.h"
#include "agent/opencl/route.h"

static void let_go_of_finished_events(void)
{
    struct agent_thread *thread = agent_enter();
    if (thread) {
        opencl_pending_collect(thread, NULL);
        agent_leave(thread);
    }
}

/* Runtimes differ in what they give back of a list, so a queue made as the program asked answers.
 */
static cl_int answer_with_properties(const struct opencl_queue *queue, size_t room, void *value,
                                     size_t *size)
{
    const cl_icd_dispatch *next = opencl_next(queue->handle);
    cl_context context;
    cl_device_id device;
    size_t ignored;
    cl_int result =
        next->clGetCommandQueueInfo(queue->handle, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &ignored);
    if (result == CL_SUCCESS)
        result = next->clGetCommandQueueInfo(queue->handle, CL_QUEUE_CONTEXT, sizeof(cl_context),
                                             &context, NULL);
    if (result == CL_SUCCESS)
        result = next->clGetCommandQueueInfo(queue->handle, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                                             &device, NULL);
    if (result != CL_SUCCESS)
        return result;

    const struct opencl_queue_properties *asked = &queue->properties;
    cl_command_queue twin = next->clCreateCommandQueueWithProperties(
        context, device, asked->length ? asked->words : NULL, NULL);
    if (!twin)
        return opencl_answer(asked->words, asked->length * sizeof(*asked->words), room, value,
                             size);
    result = next->clGetCommandQueueInfo(twin, CL_QUEUE_PROPERTIES_ARRAY, room, value, size);
    next->clReleaseCommandQueue(twin);
    return result;
}

cl_int hook_clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info name, size_t room,
                                  void *value, size_t *size)
{
    const cl_icd_dispatch *next = opencl_next(handle);
    const struct opencl_queue *queue = opencl_queue_find(handle);
    if (name == CL_QUEUE_REFERENCE_COUNT)
        let_go_of_finished_events();
    if (name == CL_QUEUE_PROPERTIES_ARRAY && queue && queue->hides_properties)
        return answer_with_properties(queue, room, value, size);

    cl_int result = next->clGetCommandQueueInfo(handle, name, room, value, size);
    if (name == CL_QUEUE_PROPERTIES && result == CL_SUCCESS && value && queue &&
        queue->hides_profiling) {
        cl_command_queue_properties flags;
        memcpy(&flags, value, sizeof(flags));
        flags &= ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
        memcpy(value, &flags, sizeof(flags));
    }
    return result;
}

cl_int hook_clReleaseCommandQueue(cl_command_queue handle)
{
    let_go_of_finished_events();
    return opencl_next(handle)->clReleaseCommandQueue(handle);
}

cl_int hook_clGetContextInfo(cl_context context, cl_context_info name, size_t room, void *value,
                             size_t *size)
{
    if (name == CL_CONTEXT_REFERENCE_COUNT)
        let_go_of_finished_events();
    return opencl_next(context)->clGetContextInfo(context, name, room, value, size);
}

cl_int hook_clReleaseContext(cl_context context)
{
    let_go_of_finished_events();
    return opencl_next(context)->clReleaseContext(context);
}

cl_int hook_clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *value,
                           size_t *size)
{
    struct agent_thread *thread = name == CL_EVENT_REFERENCE_COUNT && value ? agent_enter() : NULL;
    if (!thread)
        return opencl_next(event)->clGetEventInfo(event, name, room, value, size);
    cl_int result = opencl_pending_count_references(event, room, value, size);
    agent_leave(thread);
    return result;
}

cl_int hook_clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t room,
                                    void *value, size_t *size)
{
    const cl_icd_dispatch *next = opencl_next(event);
    cl_command_queue handle;
    if (next->clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &handle,
                             NULL) == CL_SUCCESS) {
        const struct opencl_queue *queue = opencl_queue_find(handle);
        if (queue && queue->hides_profiling)
            return CL_PROFILING_INFO_NOT_AVAILABLE;
    }
    return next->clGetEventProfilingInfo(event, name, room, value, size);
}
