/* Pools and virtual memory. They give addresses and handles that nothing may touch. */
#include <stdatomic.h>

#include "double.h"

static CUresult take(unsigned long long *name, size_t bytes)
{
    static _Atomic unsigned long long next = 1ULL << 48;
    if (bytes > DEVICE_MEMORY_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *name = atomic_fetch_add(&next, DEVICE_MEMORY_BYTES);
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    TRACED(cuMemAllocAsync, take(dptr, bytesize), dptr, bytesize, hStream);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    TRACED(cuMemFreeAsync, CUDA_SUCCESS, dptr, hStream);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    TRACED(cuMemAddressReserve, take(ptr, size), ptr, size, alignment, addr, flags);
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    TRACED(cuMemCreate, take(handle, size), handle, size, prop, flags);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    TRACED(cuMemRelease, CUDA_SUCCESS, handle);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    TRACED(cuMemMap, CUDA_SUCCESS, ptr, size, offset, handle, flags);
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    TRACED(cuMemUnmap, CUDA_SUCCESS, ptr, size);
}
