/* A few functions of the runtime, over the driver's current context. */
#include <cuda_runtime_api.h>

#include "double.h"

#define TRACED_VERSION(function, version, symbol, work, ...)                                       \
    TRACED_IN(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##function##_##version,        \
              #function, symbol, (&(function##_##version##_params){__VA_ARGS__}), work)
#define TRACED_RUNTIME(function, work, ...)                                                        \
    TRACED_VERSION(function, v3020, NO_SYMBOL, work, __VA_ARGS__)

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    TRACED_RUNTIME(cudaMalloc, cuMemAlloc((CUdeviceptr *)devPtr, size), devPtr, size);
}

cudaError_t cudaFree(void *devPtr)
{
    TRACED_RUNTIME(cudaFree, cuMemFree((uintptr_t)devPtr), devPtr);
}

static CUresult copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    /* The driver hears nothing of an empty copy. */
    if (!bytes)
        return CUDA_SUCCESS;
    return kind == cudaMemcpyHostToDevice ? cuMemcpyHtoD((uintptr_t)to, from, bytes)
                                          : cuMemcpyDtoH(to, (uintptr_t)from, bytes);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    TRACED_RUNTIME(cudaMemcpy, copy(dst, src, count, kind), dst, src, count, kind);
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRACED_IN(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020,
              "cudaDeviceSynchronize", NO_SYMBOL, NULL, cuCtxSynchronize());
}

static cudaError_t get_device(int *device)
{
    if (!device)
        return cudaErrorInvalidValue;
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    TRACED_RUNTIME(cudaGetDevice, get_device(device), device);
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    TRACED_RUNTIME(cudaStreamQuery, cuStreamQuery(stream), stream);
}

/* Here `func` is the driver's handle. */
cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                             size_t sharedMem, cudaStream_t stream)
{
    CUfunction kernel = (CUfunction)func;
    TRACED_VERSION(cudaLaunchKernel, v7000, kernel->name,
                   cuLaunchKernel(kernel, gridDim.x, gridDim.y, gridDim.z, blockDim.x, blockDim.y,
                                  blockDim.z, (unsigned)sharedMem, stream, args, NULL),
                   func, gridDim, blockDim, args, sharedMem, stream);
}
