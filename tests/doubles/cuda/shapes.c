/* Copies and fills of rectangles, boxes, arrays and batches. Rows must follow without a gap. */
#include "double.h"

#define ADDRESS_OF(copy, side)                                                                     \
    ((copy)->side##MemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)(copy)->side##Host                \
                                                    : (copy)->side##Device)

#define COPY_ROWS(copy, depth)                                                                     \
    double_copy(ADDRESS_OF(copy, dst), ADDRESS_OF(copy, src),                                      \
                (copy)->WidthInBytes *(copy)->Height *(depth), NULL)

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *pCopy)
{
    TRACED(cuMemcpy2D_v2, COPY_ROWS(pCopy, 1), pCopy);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *pCopy)
{
    TRACED(cuMemcpy3D_v2, COPY_ROWS(pCopy, pCopy->Depth), pCopy);
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *pCopy)
{
    TRACED(cuMemcpy3DPeer, COPY_ROWS(pCopy, pCopy->Depth), pCopy);
}

CUresult cuMemsetD2D8_v2(CUdeviceptr dstDevice, size_t dstPitch, unsigned char uc, size_t Width,
                         size_t Height)
{
    struct operation fill = {.kind = OPERATION_FILL,
                             .duration = Width * Height,
                             .to = (void *)dstDevice,
                             .bytes = Width * Height,
                             .value = uc,
                             .to_memory = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE};
    TRACED(cuMemsetD2D8_v2, fill.bytes ? double_submit(&fill, NULL) : CUDA_SUCCESS, dstDevice,
           dstPitch, uc, Width, Height);
}

/* An array is a block of bytes on the device. */
CUresult cuArrayCreate_v2(CUarray *pHandle, const CUDA_ARRAY_DESCRIPTOR *pAllocateArray)
{
    CUdeviceptr block = 0;
    CUresult result = cuMemAlloc_v2(&block, pAllocateArray->Width);
    *pHandle = (CUarray)block;
    return result;
}

CUresult cuMemcpyHtoA_v2(CUarray dstArray, size_t dstOffset, const void *srcHost, size_t ByteCount)
{
    TRACED(cuMemcpyHtoA_v2,
           double_copy((uintptr_t)dstArray + dstOffset, (uintptr_t)srcHost, ByteCount, NULL),
           dstArray, dstOffset, srcHost, ByteCount);
}

CUresult cuMemcpyAtoA_v2(CUarray dstArray, size_t dstOffset, CUarray srcArray, size_t srcOffset,
                         size_t ByteCount)
{
    TRACED(cuMemcpyAtoA_v2,
           double_copy((uintptr_t)dstArray + dstOffset, (uintptr_t)srcArray + srcOffset, ByteCount,
                       NULL),
           dstArray, dstOffset, srcArray, srcOffset, ByteCount);
}

#if CUDA_VERSION >= 13000
/* Of a batch, only the first copy is made. */
CUresult cuMemcpyBatchAsync_v2(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                               CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                               CUstream hStream)
{
    TRACED(cuMemcpyBatchAsync_v2, double_copy(*dsts, *srcs, *sizes, hStream), dsts, srcs, sizes,
           count, attrs, attrsIdxs, numAttrs, hStream);
}

CUresult cuMemcpy3DBatchAsync_v2(size_t numOps, CUDA_MEMCPY3D_BATCH_OP *opList,
                                 unsigned long long flags, CUstream hStream)
{
    size_t bytes = opList->extent.width * opList->extent.height * opList->extent.depth;
    TRACED(cuMemcpy3DBatchAsync_v2,
           double_copy(opList->dst.op.ptr.ptr, opList->src.op.ptr.ptr, bytes, hStream), numOps,
           opList, flags, hStream);
}
#endif
