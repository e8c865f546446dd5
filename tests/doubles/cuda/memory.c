/* Device memory is host memory here, and moves at a byte a nanosecond. */
#include <pthread.h>
#include <stdlib.h>

#include "double.h"

enum {
    PAGEABLE = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
    PINNED = CUPTI_ACTIVITY_MEMORY_KIND_PINNED,
    DEVICE = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
    PITCH_STEP = 512,
    KNOWN_BLOCKS = 16,
    NO_DEVICE = -1,
};

/* Only the start of the newest pinned block counts as pinned. */
static void *pinned_block;

/* Of device memory, only the newest blocks can be told by their addresses. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct block {
    CUdeviceptr start;
    size_t bytes;
    int device;
} blocks[KNOWN_BLOCKS];

static CUdeviceptr allocate_on(int device, size_t bytes)
{
    static size_t count;
    struct block block = {(uintptr_t)double_allocate(bytes), bytes, device};
    pthread_mutex_lock(&lock);
    blocks[count++ % KNOWN_BLOCKS] = block;
    pthread_mutex_unlock(&lock);
    return block.start;
}

static int device_of(CUdeviceptr address)
{
    int device = NO_DEVICE;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < KNOWN_BLOCKS; i++)
        if (address - blocks[i].start < blocks[i].bytes)
            device = blocks[i].device;
    pthread_mutex_unlock(&lock);
    return device;
}

static CUresult allocate(CUdeviceptr *address, size_t bytes)
{
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > DEVICE_MEMORY_BYTES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = allocate_on(double_context() ? (int)double_context()->device : 0, bytes);
    return CUDA_SUCCESS;
}

static CUresult allocate_pinned(void **address, size_t bytes)
{
    *address = pinned_block = double_allocate(bytes);
    return CUDA_SUCCESS;
}

static CUresult release(void *address)
{
    if (address == pinned_block)
        pinned_block = NULL;
    free(address);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc_v2(CUdeviceptr *dptr, size_t bytesize)
{
    TRACED(cuMemAlloc_v2, allocate(dptr, bytesize), dptr, bytesize);
}

static CUresult allocate_rows(CUdeviceptr *address, size_t *pitch, size_t width, size_t height)
{
    *pitch = (width + PITCH_STEP - 1) / PITCH_STEP * PITCH_STEP;
    return allocate(address, *pitch * height);
}

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned int ElementSizeBytes)
{
    TRACED(cuMemAllocPitch_v2, allocate_rows(dptr, pPitch, WidthInBytes, Height), dptr, pPitch,
           WidthInBytes, Height, ElementSizeBytes);
}

CUresult cuMemFree_v2(CUdeviceptr dptr)
{
    TRACED(cuMemFree_v2, release((void *)dptr), dptr);
}

CUresult cuMemAllocHost_v2(void **pp, size_t bytesize)
{
    TRACED(cuMemAllocHost_v2, allocate_pinned(pp, bytesize), pp, bytesize);
}

CUresult cuMemFreeHost(void *p)
{
    TRACED(cuMemFreeHost, release(p), p);
}

static CUresult allocate_elsewhere(CUdeviceptr *address, int device, size_t bytes)
{
    *address = allocate_on(device, bytes);
    return CUDA_SUCCESS;
}

/* Whatever the handle, the memory is of a device that the process cannot see. */
CUresult cuIpcOpenMemHandle_v2(CUdeviceptr *pdptr, CUipcMemHandle handle, unsigned int Flags)
{
    TRACED(cuIpcOpenMemHandle_v2, allocate_elsewhere(pdptr, MAX_DEVICES, PITCH_STEP), pdptr, handle,
           Flags);
}

/* A pool's handle is its device's number. */
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    *pool_out = (CUmemoryPool)(intptr_t)dev;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    TRACED(cuMemAllocFromPoolAsync, allocate_elsewhere(dptr, (int)(intptr_t)pool, bytesize), dptr,
           bytesize, pool, hStream);
}

static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, uint8_t kind, CUstream stream)
{
    struct operation operation = {.kind = OPERATION_COPY,
                                  .duration = bytes,
                                  .to = (void *)to,
                                  .from = (void *)from,
                                  .bytes = bytes,
                                  .copy_kind = kind,
                                  .from_memory = DEVICE,
                                  .to_memory = DEVICE};
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD)
        operation.from_memory = operation.from == pinned_block ? PINNED : PAGEABLE;
    if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH)
        operation.to_memory = operation.to == pinned_block ? PINNED : PAGEABLE;
    return bytes ? double_submit(&operation, stream) : CUDA_SUCCESS;
}

CUresult double_copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    int source = device_of(from);
    int destination = device_of(to);
    uint8_t kind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD;
    if (source == NO_DEVICE)
        kind = destination == NO_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH
                                        : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    else if (destination != source)
        kind = destination == NO_DEVICE ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOH
                                        : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
    return copy(to, from, bytes, kind, stream);
}

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    TRACED(cuMemcpy, double_copy(dst, src, ByteCount, NULL), dst, src, ByteCount);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    TRACED(cuMemcpyHtoD_v2,
           copy(dstDevice, (uintptr_t)srcHost, ByteCount, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, NULL),
           dstDevice, srcHost, ByteCount);
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    TRACED(cuMemcpyDtoH_v2,
           copy((uintptr_t)dstHost, srcDevice, ByteCount, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, NULL),
           dstHost, srcDevice, ByteCount);
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                              CUstream hStream)
{
    TRACED(cuMemcpyHtoDAsync_v2,
           copy(dstDevice, (uintptr_t)srcHost, ByteCount, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, hStream),
           dstDevice, srcHost, ByteCount, hStream);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                              CUstream hStream)
{
    TRACED(cuMemcpyDtoDAsync_v2,
           copy(dstDevice, srcDevice, ByteCount, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, hStream),
           dstDevice, srcDevice, ByteCount, hStream);
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    uint8_t kind = dstContext->device == srcContext->device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD
                                                            : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
    TRACED(cuMemcpyPeer, copy(dstDevice, srcDevice, ByteCount, kind, NULL), dstDevice, dstContext,
           srcDevice, srcContext, ByteCount);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    struct operation fill = {.kind = OPERATION_FILL,
                             .duration = N,
                             .to = (void *)dstDevice,
                             .bytes = N,
                             .value = uc,
                             .to_memory = DEVICE};
    TRACED(cuMemsetD8Async, N ? double_submit(&fill, hStream) : CUDA_SUCCESS, dstDevice, uc, N,
           hStream);
}
