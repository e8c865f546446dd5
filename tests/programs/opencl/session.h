/* A device, a queue and a few kernels, for test programs. Any failure ends the program. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) session_check(call, #call, __LINE__)

enum {
    SESSION_ITEMS = 64
};

struct session {
    cl_platform_id platform;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    /* SESSION_ITEMS ints, at first 0. */
    cl_mem buffer;
    /* They add 1 to each int, double it, and leave it alone. */
    cl_kernel increment, twice, idle;
};

static inline void session_check(cl_int result, const char *what, int line)
{
    if (result != CL_SUCCESS) {
        fprintf(stderr, "line %d: %s gave %d\n", line, what, result);
        exit(1);
    }
}

static inline cl_kernel session_kernel(const struct session *session, const char *name)
{
    cl_int error;
    cl_kernel kernel = clCreateKernel(session->program, name, &error);
    CHECK(error);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &session->buffer));
    return kernel;
}

static inline cl_command_queue session_queue(const struct session *session,
                                             cl_command_queue_properties flags)
{
    cl_int error;
    cl_command_queue queue = clCreateCommandQueue(session->context, session->device, flags, &error);
    CHECK(error);
    return queue;
}

/* Uses the first device of the first platform. It builds once, allocates once and enqueues nothing.
 */
static inline struct session session_open(void)
{
    const char *source = "kernel void increment(global int *x) { x[get_global_id(0)] += 1; }\n"
                         "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }\n"
                         "kernel void idle(global int *x) {}\n";
    cl_int error, zeros[SESSION_ITEMS] = {0};
    struct session session;
    CHECK(clGetPlatformIDs(1, &session.platform, NULL));
    CHECK(clGetDeviceIDs(session.platform, CL_DEVICE_TYPE_ALL, 1, &session.device, NULL));
    session.context = clCreateContext(NULL, 1, &session.device, NULL, NULL, &error);
    CHECK(error);
    session.queue = session_queue(&session, 0);
    session.program = clCreateProgramWithSource(session.context, 1, &source, NULL, &error);
    CHECK(error);
    CHECK(clBuildProgram(session.program, 0, NULL, "", NULL, NULL));
    session.buffer =
        clCreateBuffer(session.context, CL_MEM_COPY_HOST_PTR, sizeof(zeros), zeros, &error);
    CHECK(error);
    session.increment = session_kernel(&session, "increment");
    session.twice = session_kernel(&session, "twice");
    session.idle = session_kernel(&session, "idle");
    return session;
}

/* Four groups of 16. A macro, so that the launch is on the caller's line. */
#define LAUNCH_AFTER(queue, kernel, wait_count, waits, event)                                      \
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){SESSION_ITEMS}, &(size_t){16},  \
                                 wait_count, waits, event))
#define LAUNCH(queue, kernel) LAUNCH_AFTER(queue, kernel, 0, NULL, NULL)

/* Waits for the queue, and copies one int to the host. */
static inline int session_result(const struct session *session)
{
    cl_int value;
    CHECK(clEnqueueReadBuffer(session->queue, session->buffer, CL_TRUE, 0, sizeof(value), &value, 0,
                              NULL, NULL));
    return value;
}

static inline void session_close(const struct session *session)
{
    CHECK(clReleaseKernel(session->increment));
    CHECK(clReleaseKernel(session->twice));
    CHECK(clReleaseKernel(session->idle));
    CHECK(clReleaseMemObject(session->buffer));
    CHECK(clReleaseProgram(session->program));
    CHECK(clReleaseCommandQueue(session->queue));
    CHECK(clReleaseContext(session->context));
}
