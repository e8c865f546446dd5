/* A worker that launches empty OpenCL kernels on a CPU device. */
#define CL_TARGET_OPENCL_VERSION 200

#include <CL/cl.h>

#include "progress.h"
#include "serve.h"

/* PoCL's queues have no bound of their own, and their memory would hide the agent's. */
enum {
    QUEUE_DEPTH = 1000,
    MAX_PLATFORMS = 16
};

static cl_command_queue queue;
static cl_kernel kernel;

static void check(cl_int error)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", error);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id cpu_device(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    fprintf(stderr, "no OpenCL CPU device: install pocl-opencl-icd\n");
    exit(EXIT_FAILURE);
}

static void launch_one(void)
{
    const size_t one = 1;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
}

static void finish(void)
{
    check(clFinish(queue));
}

static void run_launches(long count)
{
    for (long i = 1; i <= count; i++) {
        launch_one();
        if (i % QUEUE_DEPTH == 0 || i == count)
            finish();
    }
}

static void run_threads(long count)
{
    run_in_threads(run_launches, count);
}

static void run_counted(long count)
{
    launch_with_progress(count, launch_one, finish);
}

static void run_calls(long count)
{
    cl_uint number;
    for (long i = 0; i < count; i++)
        check(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof(number), &number, NULL));
}

int main(void)
{
    cl_device_id device = cpu_device();
    cl_int error;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, &error);
    check(error);
    const char *source = "kernel void empty(void) {}";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    kernel = clCreateKernel(program, "empty", &error);
    check(error);

    const struct workload workloads[] = {{"launch", run_launches},
                                         {"threads", run_threads},
                                         {"counted", run_counted},
                                         {"call", run_calls},
                                         {0}};
    int status = serve(workloads);
    check(clReleaseKernel(kernel));
    check(clReleaseProgram(program));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
    return status;
}
