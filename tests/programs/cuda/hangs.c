/* Scenes that get stuck behind a kernel, or whose kernel faults. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "gpu.h"

static struct gpu gpu;
static CUstream side;
static CUdeviceptr memory;

static void open_with_side_stream(void)
{
    gpu_open(&gpu, 0);
    CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&memory, 4096));
    /* A kernel's first launch may load it, which waits for the device. */
    gpu_launch(gpu.spin, gpu.stream, 1);
    gpu_launch(gpu.other, gpu.stream, 0);
    gpu_launch(gpu.empty, gpu.stream, 0);
    CHECK(cuMemsetD8Async(memory, 0, 4096, gpu.stream));
    CHECK(cuCtxSynchronize());
}

static void say_pid(void)
{
    printf("%d\n", (int)getpid());
    fflush(stdout);
}

/* All in one of CUPTI's buffers: work before the long kernel, on two streams, and behind it. */
static void hang(long milliseconds)
{
    open_with_side_stream();
    gpu_launch_many(gpu.empty, gpu.stream, 100);
    gpu_launch_many(gpu.empty, side, 50);
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)milliseconds * NS_PER_MS); /* line: stuck */
    gpu_launch_many(gpu.other, gpu.stream, 3);                            /* line: queued */
    CHECK(cuMemcpyDtoDAsync(memory, memory + 2048, 1000, gpu.stream));    /* line: copied */
    say_pid();
    CHECK(cuStreamSynchronize(gpu.stream)); /* line: waits */
}

static void hang_beside_work(long milliseconds)
{
    open_with_side_stream();
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)milliseconds * NS_PER_MS); /* line: blocks */
    gpu_launch_many(gpu.other, side, 3);
    say_pid();
    CHECK(cuStreamSynchronize(gpu.stream));
}

static SITE CUgraphExec capture(long milliseconds)
{
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    gpu_launch_many(gpu.empty, gpu.stream, 5);
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)milliseconds * NS_PER_MS); /* line: node */
    gpu_launch_many(gpu.other, gpu.stream, 5);
    CHECK(cuStreamEndCapture(gpu.stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void hang_in_graph(long milliseconds)
{
    open_with_side_stream();
    CUgraphExec executable = capture(milliseconds);
    CHECK(cuGraphLaunch(executable, gpu.stream)); /* line: replayed */
    say_pid();
    CHECK(cuCtxSynchronize());
}

/* It dies before any record of the work that it has waited for can have come. */
static void die_after_wait(long unused)
{
    (void)unused;
    open_with_side_stream();
    gpu_launch(gpu.spin, side, 60 * NS_PER_S);
    gpu_launch_many(gpu.empty, gpu.stream, 100);
    CHECK(cuStreamSynchronize(gpu.stream));
    raise(SIGKILL);
}

/* Only the double has this kernel. */
static void fault(long is_sudden)
{
    CUfunction faulty;
    open_with_side_stream();
    CHECK(cuModuleGetFunction(&faulty, gpu.module, "faulty"));
    gpu_launch_many(gpu.empty, gpu.stream, 100);
    gpu_launch(gpu.spin, side, 60 * NS_PER_S);
    gpu_launch(faulty, gpu.stream, 0); /* line: faults */
    gpu_launch(gpu.other, gpu.stream, 0);
    int result = cuStreamSynchronize(gpu.stream); /* line: learns */
    printf("%d %d\n", result, cuCtxSynchronize());
    fflush(stdout);
    if (is_sudden)
        raise(SIGKILL);
}

static void copy_at_exit(void)
{
    cuMemcpyDtoDAsync(memory, memory + 2048, 1000, gpu.stream);
}

/* The first copy has no width. With `is_late`, another comes after the last flush.
 */
static void odd_copies(long is_late)
{
    static char host[64];
    if (is_late)
        atexit(copy_at_exit);
    open_with_side_stream();
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = host,
                                      .srcPitch = sizeof(host),
                                      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                      .dstDevice = memory,
                                      .dstPitch = sizeof(host),
                                      .Height = 1}));
}

const struct scene hang_scenes[] = {
    {"hang", hang},
    {"hang-beside-work", hang_beside_work},
    {"hang-in-graph", hang_in_graph},
    {"die-after-wait", die_after_wait},
    {"fault", fault},
    {"odd-copies", odd_copies},
    {NULL, NULL},
};
