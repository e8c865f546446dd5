/*
 * The OpenCL functions that the agent hooks.
 *
 * hook_NAME has the type of NAME and stands in for it. A hook always makes the real call, through
 * opencl_next(), whether or not anything is being recorded. It hands the program's handles to the
 * runtime, and reads the program's arrays, only after the runtime has accepted them.
 */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <CL/cl_layer.h>

/*
 * X(name, class) for slots of the dispatch table. Those of class OTHER are hooked to keep state or
 * to hide the agent, and only their wrappers record them (wrapped.h).
 */
#define OPENCL_CORE_FUNCTIONS(X)                                                                   \
    X(clEnqueueNDRangeKernel, LAUNCH)                                                              \
    X(clEnqueueTask, LAUNCH)                                                                       \
    X(clEnqueueNativeKernel, LAUNCH)                                                               \
    X(clEnqueueReadBuffer, COPY)                                                                   \
    X(clEnqueueWriteBuffer, COPY)                                                                  \
    X(clEnqueueCopyBuffer, COPY)                                                                   \
    X(clEnqueueReadBufferRect, COPY)                                                               \
    X(clEnqueueWriteBufferRect, COPY)                                                              \
    X(clEnqueueCopyBufferRect, COPY)                                                               \
    X(clEnqueueFillBuffer, COPY)                                                                   \
    X(clEnqueueReadImage, COPY)                                                                    \
    X(clEnqueueWriteImage, COPY)                                                                   \
    X(clEnqueueCopyImage, COPY)                                                                    \
    X(clEnqueueCopyImageToBuffer, COPY)                                                            \
    X(clEnqueueCopyBufferToImage, COPY)                                                            \
    X(clEnqueueFillImage, COPY)                                                                    \
    X(clEnqueueMapBuffer, COPY)                                                                    \
    X(clEnqueueMapImage, COPY)                                                                     \
    X(clEnqueueUnmapMemObject, COPY)                                                               \
    X(clEnqueueMigrateMemObjects, COPY)                                                            \
    X(clEnqueueSVMMemcpy, COPY)                                                                    \
    X(clEnqueueSVMMemFill, COPY)                                                                   \
    X(clEnqueueSVMMap, COPY)                                                                       \
    X(clEnqueueSVMUnmap, COPY)                                                                     \
    X(clEnqueueSVMMigrateMem, COPY)                                                                \
    X(clCreateBuffer, ALLOCATE)                                                                    \
    X(clCreateBufferWithProperties, ALLOCATE)                                                      \
    X(clCreateImage, ALLOCATE)                                                                     \
    X(clCreateImageWithProperties, ALLOCATE)                                                       \
    X(clCreateImage2D, ALLOCATE)                                                                   \
    X(clCreateImage3D, ALLOCATE)                                                                   \
    X(clCreatePipe, ALLOCATE)                                                                      \
    X(clSVMAlloc, ALLOCATE)                                                                        \
    X(clReleaseMemObject, FREE)                                                                    \
    X(clSVMFree, FREE)                                                                             \
    X(clEnqueueSVMFree, FREE)                                                                      \
    X(clBuildProgram, COMPILE)                                                                     \
    X(clCompileProgram, COMPILE)                                                                   \
    X(clLinkProgram, COMPILE)                                                                      \
    X(clFinish, WAIT)                                                                              \
    X(clWaitForEvents, WAIT)                                                                       \
    X(clEnqueueBarrier, WAIT)                                                                      \
    X(clEnqueueBarrierWithWaitList, WAIT)                                                          \
    X(clEnqueueWaitForEvents, WAIT)                                                                \
    X(clEnqueueMarker, SIGNAL)                                                                     \
    X(clEnqueueMarkerWithWaitList, SIGNAL)                                                         \
    X(clSetUserEventStatus, SIGNAL)                                                                \
    X(clCreateCommandQueue, OTHER)                                                                 \
    X(clCreateCommandQueueWithProperties, OTHER)                                                   \
    X(clSetCommandQueueProperty, OTHER)                                                            \
    X(clGetCommandQueueInfo, OTHER)                                                                \
    X(clReleaseCommandQueue, OTHER)                                                                \
    X(clGetContextInfo, OTHER)                                                                     \
    X(clReleaseContext, OTHER)                                                                     \
    X(clGetEventInfo, OTHER)                                                                       \
    X(clGetEventProfilingInfo, OTHER)                                                              \
    X(clCreateKernel, OTHER)                                                                       \
    X(clCreateKernelsInProgram, OTHER)                                                             \
    X(clCloneKernel, OTHER)                                                                        \
    X(clCreateSubBuffer, OTHER)                                                                    \
    X(clRetainMemObject, OTHER)                                                                    \
    X(clGetExtensionFunctionAddressForPlatform, OTHER)

/* The same for functions that the program gets by address. */
#define OPENCL_EXTENSION_FUNCTIONS(X)                                                              \
    X(clEnqueueMemcpyINTEL, COPY)                                                                  \
    X(clEnqueueMemFillINTEL, COPY)                                                                 \
    X(clEnqueueMemsetINTEL, COPY)                                                                  \
    X(clEnqueueMigrateMemINTEL, COPY)                                                              \
    X(clHostMemAllocINTEL, ALLOCATE)                                                               \
    X(clDeviceMemAllocINTEL, ALLOCATE)                                                             \
    X(clSharedMemAllocINTEL, ALLOCATE)                                                             \
    X(clCreateBufferWithPropertiesINTEL, ALLOCATE)                                                 \
    X(clMemFreeINTEL, FREE)                                                                        \
    X(clMemBlockingFreeINTEL, FREE)                                                                \
    X(clCreateCommandQueueWithPropertiesKHR, OTHER)

#define OPENCL_FUNCTIONS(X) OPENCL_CORE_FUNCTIONS(X) OPENCL_EXTENSION_FUNCTIONS(X)

#define OPENCL_ENUMERATOR(name, class) OPENCL_##name,
enum opencl_function {
    OPENCL_FUNCTIONS(OPENCL_ENUMERATOR) OPENCL_FUNCTION_COUNT,
};

#define OPENCL_HOOK_DECLARATION(name, class) __typeof__(name) hook_##name;
OPENCL_FUNCTIONS(OPENCL_HOOK_DECLARATION)

/* Every object that a loader can dispatch on begins with its vendor's table. */
static inline cl_icd_dispatch *opencl_dispatch_of(const void *object)
{
    return *(cl_icd_dispatch *const *)object;
}
