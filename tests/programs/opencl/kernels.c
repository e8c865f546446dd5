/* Launches with known names, shapes, call paths and times. */
#include <pthread.h>

#include "scenario.h"
#include "session.h"

#define TILE_SOURCE                                                                                \
    "kernel void tile(global int *x) { local int t[32];"                                           \
    "t[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE);"                                        \
    "x[0] = t[x[1]]; }"

static struct session session;

static inline __attribute__((always_inline)) void inlined_launch(void)
{
    LAUNCH(session.queue, session.twice); /* in the inlined function */
}

static __attribute__((noinline)) void step(void)
{
    LAUNCH(session.queue, session.increment); /* in step */
    inlined_launch();                         /* the inlined call */
}

static void paths(void)
{
    for (volatile int i = 0; i < 3; i++)
        step(); /* the first step */
    CHECK(clFinish(session.queue));
    step(); /* the last step */
    printf("%d\n", session_result(&session));
}

static void *launch_from_thread(void *shared_queue)
{
    cl_command_queue own_queue = session_queue(&session, 0);
    for (int i = 0; i < 250; i++) {
        LAUNCH(own_queue, session.idle);    /* on its own queue */
        LAUNCH(shared_queue, session.idle); /* on the shared queue */
    }
    CHECK(clFinish(own_queue));
    CHECK(clReleaseCommandQueue(own_queue));
    return NULL;
}

static void threads(void)
{
    pthread_t workers[4];
    for (size_t i = 0; i < 4; i++)
        pthread_create(&workers[i], NULL, launch_from_thread, session.queue);
    for (size_t i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    CHECK(clFinish(session.queue));
}

static cl_kernel compile_and_link(const char *source)
{
    cl_int error;
    cl_program object = clCreateProgramWithSource(session.context, 1, &source, NULL, &error);
    CHECK(error);
    CHECK(clCompileProgram(object, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    cl_program program =
        clLinkProgram(session.context, 0, NULL, "", 1, &object, NULL, NULL, &error);
    CHECK(error);
    cl_kernel kernel;
    CHECK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &session.buffer));
    return kernel;
}

static void do_nothing(void *arguments)
{
    (void)arguments;
}

/* For a platform with two devices. The program is built for both, and then for one. */
static void two_devices(void)
{
    const char *source = TILE_SOURCE;
    cl_device_id devices[2];
    CHECK(clGetDeviceIDs(session.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    session.context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL);
    session.buffer = clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, 8, (int[2]){0}, NULL);
    cl_command_queue queue = session_queue(&session, 0);
    for (cl_uint count = 2; count > 0; count--) {
        session.program = clCreateProgramWithSource(session.context, 1, &source, NULL, NULL);
        CHECK(clBuildProgram(session.program, count, devices, "", NULL, NULL));
        CHECK(clEnqueueTask(queue, session_kernel(&session, "tile"), 0, NULL, NULL));
    }
    CHECK(clFinish(queue));
}

static void shapes(void)
{
    cl_command_queue queue = session.queue;
    cl_kernel tile = compile_and_link(TILE_SOURCE);
    cl_kernel clone = clCloneKernel(session.idle, NULL);
    CHECK(clSetKernelArg(clone, 0, sizeof(cl_mem), &session.buffer));
    const size_t global[] = {12, 10, 8}, local[] = {4, 5, 2};
    CHECK(clEnqueueNDRangeKernel(queue, tile, 2, NULL, global, local, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, clone, 3, NULL, global, local, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, session.twice, 1, NULL, global, NULL, 0, NULL, NULL));
    CHECK(clEnqueueTask(queue, session.increment, 0, NULL, NULL));
    CHECK(clEnqueueNativeKernel(queue, do_nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    CHECK(clFinish(queue));
}

/* Each kernel is released before the next is made, so their handles tend to be equal. */
static void reused_handles(void)
{
    for (int i = 0; i < 30; i++) {
        cl_kernel kernel = session_kernel(&session, i % 3 ? "twice" : "increment");
        cl_command_queue queue = session_queue(&session, 0);
        LAUNCH(queue, kernel);
        CHECK(clFinish(queue));
        CHECK(clReleaseCommandQueue(queue));
        CHECK(clReleaseKernel(kernel));
    }
}

static cl_ulong time_of(cl_event event, cl_profiling_info name)
{
    cl_ulong time;
    CHECK(clGetEventProfilingInfo(event, name, sizeof(time), &time, NULL));
    return time;
}

/* Prints each kernel's duration as the runtime tells it. */
static void timed(void)
{
    cl_command_queue queue = session_queue(&session, CL_QUEUE_PROFILING_ENABLE);
    cl_event events[200];
    for (size_t i = 0; i < 200; i++)
        LAUNCH_AFTER(queue, session.increment, 0, NULL, &events[i]);
    CHECK(clFinish(queue));
    for (size_t i = 0; i < 200; i++) {
        printf("%lu\n", time_of(events[i], CL_PROFILING_COMMAND_END) -
                            time_of(events[i], CL_PROFILING_COMMAND_START));
        CHECK(clReleaseEvent(events[i]));
    }
}

static void dependencies(void)
{
    cl_command_queue other = session_queue(&session, 0);
    cl_event gate = clCreateUserEvent(session.context, NULL), launched, marked;
    LAUNCH_AFTER(session.queue, session.idle, 1, &gate, &launched);
    CHECK(clEnqueueBarrierWithWaitList(other, 1, &launched, NULL));
    CHECK(clEnqueueMarkerWithWaitList(other, 0, NULL, &marked));
    CHECK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &marked));
    CHECK(clFinish(other));
    session_result(&session);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(paths),          SCENARIO(threads), SCENARIO(shapes),       SCENARIO(two_devices),
        SCENARIO(reused_handles), SCENARIO(timed),   SCENARIO(dependencies), {0},
    };
    session = session_open();
    return run_scenario(scenarios, argc, argv);
}
