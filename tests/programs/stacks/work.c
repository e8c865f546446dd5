#include "work.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static cl_command_queue queue;
static cl_mem buffer;

static void check(cl_int result, const char *step)
{
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", step, result);
        abort();
    }
}

static void open_device(void)
{
    cl_platform_id platform;
    cl_device_id device;
    cl_int result;
    check(clGetPlatformIDs(1, &platform, NULL), "platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &result);
    check(result, "context");
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &result);
    check(result, "queue");
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, &result);
    check(result, "buffer");
}

static inline __attribute__((always_inline)) cl_int fill(int value)
{
    return clEnqueueFillBuffer(queue, buffer, &value, sizeof(int), 0, sizeof(int), 0, NULL, NULL);
}

void issue_work(int ignored)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_device);
    check(fill(ignored), "fill");
    check(clFinish(queue), "finish");
}

void call_back(void (*callback)(void))
{
    callback();
}
