/* Scenes of counters. Each launch has a grid of its own, by which its values can be told. */
#include <kernpath/kernpath.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/macros.h"
#include "gpu.h"

static struct gpu gpu;
static atomic_bool has_ended;

#define ARGUMENTS ((void *[]){&(uint64_t){0}})

static void launch(CUfunction kernel, CUstream stream, long blocks)
{
    CHECK(cuLaunchKernel(kernel, (unsigned)blocks, 1, 1, 32, 1, 1, 0, stream, ARGUMENTS, NULL));
}

/* Odd grids come from one line and even ones from another, which is in a region. */
static void growing(long launches)
{
    gpu_open(&gpu, 0);
    for (long blocks = 1; blocks <= launches; blocks += 2) {
        launch(gpu.empty, gpu.stream, blocks); /* line: odd */
        kernpath_region_push("even");
        launch(gpu.other, gpu.stream, blocks + 1); /* line: even */
        kernpath_region_pop();
    }
}

static void every_function(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    launch(gpu.empty, CU_STREAM_PER_THREAD, 1);
    if (cuLaunchKernel(gpu.empty, 9, 1, 1, 4096, 1, 1, 0, NULL, ARGUMENTS, NULL) == CUDA_SUCCESS)
        CHECK(CUDA_ERROR_UNKNOWN);
    CHECK(cuLaunchCooperativeKernel(gpu.empty, 2, 1, 1, 32, 1, 1, 0, gpu.stream, ARGUMENTS));
    CUlaunchConfig config = {.gridDimX = 3,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = 32,
                             .blockDimY = 1,
                             .blockDimZ = 1};
    CHECK(cuLaunchKernelEx(&config, gpu.empty, ARGUMENTS, NULL));
}

static void mangled(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    const char *const symbols[] = {"_ZN2ns5scaleIfEEvPT_", "_ZN2ns5scaleIdEEvPT_"};
    for (size_t i = 0; i < ARRAY_LENGTH(symbols); i++) {
        CUfunction kernel;
        CHECK(cuModuleGetFunction(&kernel, gpu.module, symbols[i]));
        launch(kernel, gpu.stream, (long)i + 1);
    }
}

/* The pause is long enough for the first values to be fetched in it. */
static void paused(long blocks)
{
    gpu_open(&gpu, 0);
    launch(gpu.empty, gpu.stream, blocks);
    kernpath_region_push("idle");
    sleep_for(1300 * NS_PER_MS);
    kernpath_region_pop();
    launch(gpu.empty, gpu.stream, 2 * blocks);
}

static CUstream join_context(void)
{
    CUstream stream;
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

/* `grids` has the first and the last. */
static void *launch_grids(void *grids)
{
    CUstream stream = join_context();
    for (long blocks = ((long *)grids)[0]; blocks <= ((long *)grids)[1]; blocks++)
        launch(gpu.empty, stream, blocks);
    return NULL;
}

/* All that could pass for a measured kernel: other kernels, fills, captures and replays. */
static void *disturb(void *unused)
{
    CUstream stream = join_context();
    CUdeviceptr memory;
    CHECK(cuMemAlloc(&memory, 4096));
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(gpu.other, stream, 7777);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    while (!has_ended) {
        launch(gpu.other, stream, 9999);
        CHECK(cuMemsetD8Async(memory + 1, 1, 4001, stream));
        CHECK(cuGraphLaunch(executable, stream));
        sleep_for(50 * NS_PER_US);
    }
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuGraphExecDestroy(executable));
    CHECK(cuGraphDestroy(graph));
    CHECK(cuMemFree(memory));
    return unused;
}

static void crowded(long launches)
{
    gpu_open(&gpu, 0);
    long grids[2][2] = {{1, launches / 2}, {launches / 2 + 1, launches}};
    pthread_t disturber, launchers[2];
    CHECK(pthread_create(&disturber, NULL, disturb, NULL));
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
        CHECK(pthread_create(&launchers[i], NULL, launch_grids, grids[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(launchers); i++)
        CHECK(pthread_join(launchers[i], NULL));
    has_ended = true;
    CHECK(pthread_join(disturber, NULL));
}

/* A launch behind a kernel that runs for long must return before its end. */
static void behind_long_kernel(long ms)
{
    gpu_open(&gpu, 0);
    launch(gpu.other, gpu.stream, 1);
    launch(gpu.empty, gpu.stream, 5);
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)ms * NS_PER_MS);
    launch(gpu.other, NULL, 1);
    CHECK(cuStreamQuery(gpu.stream) != CUDA_ERROR_NOT_READY);
}

static void overlap(long ms)
{
    gpu_open(&gpu, 0);
    /* It starts whatever takes long to start. */
    launch(gpu.empty, gpu.stream, 1);
    CUstream second = join_context();
    kernpath_region_push("first");
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)ms * NS_PER_MS);
    kernpath_region_pop();
    gpu_launch(gpu.spin, second, (uint64_t)ms * NS_PER_MS);
}

const struct scene counted_scenes[] = {
    {"counted-overlap", overlap},
    {"counted", growing},
    {"counted-functions", every_function},
    {"counted-mangled", mangled},
    {"counted-pause", paused},
    {"counted-crowd", crowded},
    {"counted-behind", behind_long_kernel},
    {0},
};
