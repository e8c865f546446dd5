/* A few functions of the runtime, over the driver's current context. */
#include <cuda_runtime_api.h>

#include "double.h"

#define TRACED_RUNTIME(function, work)                                                             \
    TRACED_IN(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_##function##_v3020, #function, \
              NO_SYMBOL, NULL, work)

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    TRACED_RUNTIME(cudaMalloc, cuMemAlloc((CUdeviceptr *)devPtr, size));
}

cudaError_t cudaFree(void *devPtr)
{
    TRACED_RUNTIME(cudaFree, cuMemFree((uintptr_t)devPtr));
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
    TRACED_RUNTIME(cudaMemcpy, copy(dst, src, count, kind));
}

cudaError_t cudaDeviceSynchronize(void)
{
    TRACED_RUNTIME(cudaDeviceSynchronize, cuCtxSynchronize());
}
