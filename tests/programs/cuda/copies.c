/* Scenes of the copies that are not plain and linear. */
#include <stdio.h>

#include "gpu.h"

enum {
    WIDTH = 64,
    HEIGHT = 4,
    DEPTH = 2,
    BYTES = WIDTH * HEIGHT * DEPTH,
};

static struct gpu gpu;
static char host[2][BYTES];
static CUdeviceptr device[2];
static CUarray arrays[2];
static int owed;

/* Counts a call that moves something. */
#define COPY(width, call) (owed += (width) > 0, CHECK(call))

static void open_with_memory(void)
{
    CUDA_ARRAY_DESCRIPTOR row = {WIDTH, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    gpu_open(&gpu, 0);
    for (int i = 0; i < 2; i++) {
        CHECK(cuMemAlloc(&device[i], BYTES));
        CHECK(cuArrayCreate(&arrays[i], &row));
    }
}

/* From the host. */
#define ROWS(type, address, width)                                                                 \
    .srcMemoryType = CU_MEMORYTYPE_HOST, .srcHost = host[0], .srcPitch = WIDTH,                    \
    .dstMemoryType = (type), .dstHost = (void *)(address), .dstDevice = (address),                 \
    .dstPitch = WIDTH, .WidthInBytes = (width), .Height = HEIGHT

#define LAYERS .srcHeight = HEIGHT, .dstHeight = HEIGHT, .Depth = DEPTH

static void copy_from_host(CUmemorytype type, CUdeviceptr to, size_t width)
{
    COPY(width, cuMemcpy(to, (uintptr_t)host[0], width));
    COPY(width, cuMemcpy2D(&(CUDA_MEMCPY2D){ROWS(type, to, width)}));
    COPY(width, cuMemcpy3D(&(CUDA_MEMCPY3D){ROWS(type, to, width), LAYERS}));
}

static void copy_on_device(size_t width)
{
    COPY(width, cuMemcpyPeer(device[0], gpu.context, device[1], gpu.context, width));
    COPY(width, cuMemcpy3DPeer(&(CUDA_MEMCPY3D_PEER){ROWS(CU_MEMORYTYPE_DEVICE, device[0], width),
                                                     LAYERS, .srcContext = gpu.context,
                                                     .dstContext = gpu.context}));
    COPY(width, cuMemsetD2D8(device[0], WIDTH, 1, width, HEIGHT));
    COPY(width, cuMemcpyHtoA(arrays[0], 0, host[0], width));
    COPY(width, cuMemcpyAtoA(arrays[1], 0, arrays[0], 0, width));
}

#if CUDA_VERSION >= 13000
static void copy_batches(CUdeviceptr to)
{
    CUdeviceptr from = (uintptr_t)host[0];
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    COPY(WIDTH, cuMemcpyBatchAsync(&to, &from, &(size_t){WIDTH}, 1, &attributes, &(size_t){0}, 1,
                                   gpu.stream));
    CUDA_MEMCPY3D_BATCH_OP box = {.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = from},
                                  .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = to},
                                  .extent = {WIDTH, HEIGHT, DEPTH},
                                  .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    COPY(WIDTH, cuMemcpy3DBatchAsync(1, &box, 0, gpu.stream));
}
#endif

/* Each kind, empty and not. It prints how many calls moved something. */
static void shaped(long unused)
{
    (void)unused;
    open_with_memory();
    for (size_t width = 0; width <= WIDTH; width += WIDTH) {
        copy_from_host(CU_MEMORYTYPE_DEVICE, device[0], width);
        copy_from_host(CU_MEMORYTYPE_HOST, (uintptr_t)host[1], width);
        copy_on_device(width);
    }
#if CUDA_VERSION >= 13000
    copy_batches(device[0]);
    copy_batches((uintptr_t)host[1]);
#endif
    CHECK(cuCtxSynchronize());
    printf("%d\n", owed);
}

/* These two are for the double. Each copies from a device on which it has no context. */
static void imported(long unused)
{
    (void)unused;
    CUdeviceptr remote;
    open_with_memory();
    CHECK(cuIpcOpenMemHandle(&remote, (CUipcMemHandle){{0}}, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    CHECK(cuMemcpy(device[0], remote, 256));
    CHECK(cuMemFree(remote));
}

static void pooled_elsewhere(long unused)
{
    (void)unused;
    CUmemoryPool pool;
    CUdeviceptr remote;
    open_with_memory();
    CHECK(cuDeviceGetDefaultMemPool(&pool, 1));
    CHECK(cuMemAllocFromPoolAsync(&remote, 256, pool, NULL));
    CHECK(cuMemcpy(device[0], remote, 256));
    CHECK(cuMemFree(remote));
}

const struct scene copy_scenes[] = {
    {"other-pool", pooled_elsewhere},
    {"shaped-copies", shaped},
    {"imported-memory", imported},
    {NULL, NULL},
};
