/* Scenes of kernels, copies and waits. */
#include <pthread.h>
#include <stddef.h>

#include "base/clock.h"
#include "gpu.h"

/* What cuda.h calls in place of cuLaunchKernel with --default-stream=per-thread. */
__typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

static struct gpu gpu;

SITE static void forward(void)
{
    for (int i = 0; i < 3; i++)
        gpu_launch(gpu.spin, gpu.stream, 2 * NS_PER_MS); /* line: forward */
}

SITE static void backward(void)
{
    gpu_launch(gpu.spin, gpu.stream, 10 * NS_PER_MS); /* line: backward */
    gpu_launch_many(gpu.empty, gpu.stream, 5);
}

static void paths(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    forward();
    backward();
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void launches(long count)
{
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, count);
    CHECK(cuCtxSynchronize());
}

static void every_launch_function(long unused)
{
    void *arguments[] = {&unused};
    gpu_open(&gpu, 0);
    CHECK(cuLaunchKernel(gpu.empty, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuLaunchKernel_ptsz(gpu.empty, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
    CHECK(cuLaunchCooperativeKernel(gpu.empty, 1, 1, 1, 1, 1, 1, 0, gpu.stream, arguments));
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, gpu.stream, NULL, 0};
    CHECK(cuLaunchKernelEx(&config, gpu.empty, arguments, NULL));
    CUresult too_large = cuLaunchKernel(gpu.other, 1, 1, 1, 5000, 1, 1, 0, NULL, arguments, NULL);
    CHECK(too_large != CUDA_ERROR_INVALID_VALUE);
    CHECK(cuCtxSynchronize());
}

static void shape(long unused)
{
    gpu_open(&gpu, 0);
    CHECK(cuLaunchKernel(gpu.empty, 2, 3, 4, 8, 4, 2, 128, NULL, (void *[]){&unused}, NULL));
    CHECK(cuCtxSynchronize());
}

static void copies(long unused)
{
    (void)unused;
    static char pageable[4096];
    CUdeviceptr first;
    CUdeviceptr second;
    void *pinned;
    gpu_open(&gpu, 0);
    CHECK(cuMemAlloc(&first, 1 << 20));
    CHECK(cuMemAlloc(&second, 1 << 16));
    CHECK(cuMemAllocHost(&pinned, 8192));
    CUdeviceptr too_large;
    CHECK(cuMemAlloc(&too_large, (size_t)1 << 44) != CUDA_ERROR_OUT_OF_MEMORY);

    CHECK(cuMemcpyHtoD(first, pageable, 4096));
    CHECK(cuMemcpyHtoD(first, pageable, 0));
    CHECK(cuMemcpyHtoDAsync(first, pinned, 8192, gpu.stream));
    CHECK(cuMemsetD8Async(second, 7, 500, gpu.stream));
    CHECK(cuMemcpyDtoDAsync(first, second, 2000, gpu.stream));
    CHECK(cuStreamSynchronize(gpu.stream));
    CHECK(cuMemcpyDtoH(pageable, first, 100));
    CHECK(pageable[99] != 7);

    CHECK(cuMemFreeHost(pinned));
    CHECK(cuMemFree(second));
    CHECK(cuMemFree(first));
}

static void pitched(long rows)
{
    CUdeviceptr image;
    size_t pitch;
    gpu_open(&gpu, 0);
    CHECK(cuMemAllocPitch(&image, &pitch, 100, rows, sizeof(float)));
    CHECK(cuMemFree(image));
}

/* Two kernels side by side, and one that waits for the first. */
static void streams(long unused)
{
    (void)unused;
    CUstream side;
    CUevent event;
    gpu_open(&gpu, 0);
    CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    CHECK(cuEventCreate(&event, 0));
    gpu_launch(gpu.spin, gpu.stream, 400 * NS_PER_MS);
    gpu_launch(gpu.spin, side, 10 * NS_PER_MS);
    CHECK(cuEventRecord(event, gpu.stream));
    CHECK(cuStreamWaitEvent(side, event, 0));
    gpu_launch(gpu.spin, side, 20 * NS_PER_MS);
    CHECK(cuEventSynchronize(event));
    CHECK(cuStreamSynchronize(side));
    CHECK(cuEventDestroy(event));
    CHECK(cuStreamDestroy(side));
}

SITE static void *worker(void *unused)
{
    CHECK(cuCtxSetCurrent(gpu.context));
    for (int round = 0; round < 5; round++) {
        CUstream stream;
        CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
        gpu_launch_many(gpu.empty, stream, 100);
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuStreamDestroy(stream));
    }
    return unused;
}

static void threads(long rounds)
{
    enum {
        AT_ONCE = 8
    };
    gpu_open(&gpu, 0);
    for (long round = 0; round < rounds; round++) {
        pthread_t workers[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_create(&workers[i], NULL, worker, NULL));
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_join(workers[i], NULL));
    }
}

static void two_devices(long unused)
{
    (void)unused;
    struct gpu gpus[2];
    CUdeviceptr memory[2];
    for (int i = 0; i < 2; i++) {
        gpu_open(&gpus[i], i);
        CHECK(cuMemAlloc(&memory[i], 256));
        gpu_launch_many(gpus[i].empty, gpus[i].stream, 3 + i);
        CHECK(cuCtxSynchronize());
    }
    CHECK(cuMemcpyPeer(memory[0], gpus[0].context, memory[1], gpus[1].context, 256));
    CHECK(cuMemFree(memory[0]));
    CHECK(cuMemFree(memory[1]));
}

/* The context goes while its kernel runs. */
static void reset(long unused)
{
    (void)unused;
    for (int round = 0; round < 2; round++) {
        gpu_open(&gpu, 0);
        gpu_launch(gpu.spin, gpu.stream, 20 * NS_PER_MS);
        CHECK(cuDevicePrimaryCtxReset(0));
    }
}

/* The second kernel may get the handle of the first. */
static void reload(long unused)
{
    (void)unused;
    CUfunction kernel;
    gpu_open(&gpu, 0);
    gpu_launch(gpu.empty, gpu.stream, 0);
    CHECK(cuCtxSynchronize());
    CHECK(cuModuleUnload(gpu.module));
    gpu_load_module(&gpu);
    CHECK(cuModuleGetFunction(&kernel, gpu.module, "other"));
    gpu_launch_many(kernel, gpu.stream, 2);
}

const struct scene work_scenes[] = {
    {"paths", paths},     {"launches", launches}, {"every-launch-function", every_launch_function},
    {"shape", shape},     {"copies", copies},     {"pitched", pitched},
    {"streams", streams}, {"threads", threads},   {"two-devices", two_devices},
    {"reset", reset},     {"reload", reload},     {NULL, NULL},
};
