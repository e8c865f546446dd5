/* Prints all that a program could notice the agent by. The output must not change when traced. */
#include "session.h"

#define SHOW(call) printf("%s: %d\n", #call, (int)(call))

static struct session session;

static void show_platforms(void)
{
    cl_platform_id platforms[16];
    cl_uint count;
    char name[256];
    CHECK(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count; i++) {
        CHECK(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof(name), name, NULL));
        printf("platform %s\n", name);
    }
}

static void show_properties(cl_command_queue queue)
{
    cl_command_queue_properties flags = 99;
    cl_queue_properties list[8] = {0};
    size_t size = 99;
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof(flags), &flags, NULL));
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, 1, &flags, NULL));
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 1, list, NULL));
    SHOW(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size));
    printf("flags %lu, list of %zu bytes: %lu %lu %lu\n", flags, size, list[0], list[1], list[2]);
}

static cl_uint references_to(cl_event event)
{
    cl_uint count;
    CHECK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof(count), &count, NULL));
    return count;
}

/* The event outlives its queue. Counts are read while a gate holds the runtime's own still. */
static void show_queue(cl_command_queue queue)
{
    cl_event gate = clCreateUserEvent(session.context, NULL), event;
    cl_ulong time = 0;
    show_properties(queue);
    LAUNCH_AFTER(queue, session.increment, 1, &gate, &event);
    SHOW(references_to(event));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseCommandQueue(queue));
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(time), &time, NULL));
    SHOW(time != 0);
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseEvent(gate));
}

static cl_command_queue queue_with(const cl_queue_properties *list)
{
    cl_int error = 99;
    cl_command_queue queue =
        clCreateCommandQueueWithProperties(session.context, session.device, list, &error);
    SHOW(error);
    return queue;
}

static void show_failures(void)
{
    cl_command_queue queue = session.queue;
    cl_event untouched = (cl_event)&session, event = untouched;
    cl_int error = 99;
    size_t size = 1;
    SHOW(queue_with((cl_queue_properties[]){12345, 1, 0}) == NULL);
    SHOW(clEnqueueNDRangeKernel(queue, session.idle, 9, NULL, NULL, NULL, 0, NULL, &event));
    SHOW(clEnqueueNDRangeKernel(NULL, session.idle, 1, NULL, &size, NULL, 0, NULL, &event));
    SHOW(clEnqueueReadBuffer(queue, session.buffer, CL_TRUE, 1 << 20, 4, &error, 0, NULL, &event));
    SHOW(clEnqueueCopyBufferRect(queue, session.buffer, session.buffer, NULL, NULL, NULL, 0, 0, 0,
                                 0, 0, NULL, &event));
    SHOW(clEnqueueMigrateMemObjects(queue, 2, NULL, 0, 0, NULL, &event));
    SHOW(clEnqueueMapBuffer(queue, NULL, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, &event, &error) ==
         NULL);
    SHOW(error);
    SHOW(event == untouched);
    SHOW(clCreateBuffer(NULL, 0, 4, NULL, &error) == NULL);
    SHOW(error);
    SHOW(clSVMAlloc(NULL, 0, 4, 0) == NULL);
    SHOW(clWaitForEvents(1, NULL));
    SHOW(clFinish(NULL));
    SHOW(clReleaseMemObject(NULL));
    SHOW(clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
}

int main(void)
{
    show_platforms();
    session = session_open();
    show_queue(session_queue(&session, 0));
    show_queue(session_queue(&session, CL_QUEUE_PROFILING_ENABLE));
    show_queue(queue_with(NULL));
    show_queue(queue_with((cl_queue_properties[]){0}));
    show_queue(queue_with((cl_queue_properties[]){CL_QUEUE_PROPERTIES, 0, 0}));
    show_queue(
        queue_with((cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}));
    show_queue(queue_with(
        (cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}));
    show_failures();
    SHOW(session_result(&session));
    session_close(&session);
    return 0;
}
