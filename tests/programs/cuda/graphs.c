/* Scenes of CUDA graphs. */
#include <pthread.h>
#include <stdio.h>

#include "base/clock.h"
#include "gpu.h"

static struct gpu gpu;
static CUdeviceptr counter, copy;

static void open_with_memory(void)
{
    gpu_open(&gpu, 0);
    CHECK(cuMemAlloc(&counter, 64));
    CHECK(cuMemAlloc(&copy, 64));
}

static void begin_capture(void)
{
    CHECK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end_capture(void)
{
    CUgraph graph;
    CHECK(cuStreamEndCapture(gpu.stream, &graph));
    return graph;
}

/* Takes the graph. */
static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return executable;
}

SITE static CUgraph capture_step(void)
{
    begin_capture();
    CHECK(cuMemsetD8Async(counter, 0, 64, gpu.stream));      /* line: fill */
    gpu_launch(gpu.increment, gpu.stream, counter);          /* line: first increment */
    gpu_launch(gpu.increment, gpu.stream, counter);          /* line: second increment */
    gpu_launch(gpu.spin, gpu.stream, NS_PER_MS);             /* line: spin */
    CHECK(cuMemcpyDtoDAsync(copy, counter, 32, gpu.stream)); /* line: copy */
    return end_capture();
}

SITE static void replay(CUgraphExec executable, long count)
{
    for (long i = 0; i < count; i++)
        CHECK(cuGraphLaunch(executable, gpu.stream)); /* line: replay */
}

/* The graph is destroyed while its replays may still run. */
static void replay_and_destroy(CUgraphExec executable, long count)
{
    replay(executable, count);
    CHECK(cuGraphExecDestroy(executable));
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void print_result(void)
{
    uint32_t result;
    CHECK(cuMemcpyDtoH(&result, copy, sizeof(result)));
    printf("result %u\n", result);
}

static void captured(long count)
{
    open_with_memory();
    CUgraphExec executable = instantiate(capture_step());
    /* Long enough for whatever was destroyed so far to be forgotten. */
    sleep_for(300 * NS_PER_MS);
    replay_and_destroy(executable, count);
    print_result();
}

static void cloned(long count)
{
    open_with_memory();
    CUgraph original = capture_step();
    CUgraph clone;
    CHECK(cuGraphClone(&clone, original));
    CHECK(cuGraphDestroy(original));
    replay_and_destroy(instantiate(clone), count);
    print_result();
}

SITE static CUgraph build_around(CUgraph child)
{
    uint64_t unused = 0;
    CUDA_KERNEL_NODE_PARAMS launch = {gpu.other, 1, 1, 1,
                                      1,         1, 1, .kernelParams = (void *[]){&unused}};
    CUgraph graph;
    CUgraphNode first;
    CUgraphNode second;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&first, graph, NULL, 0, &launch)); /* line: by hand */
    CHECK(cuGraphAddChildGraphNode(&second, graph, &first, 1, child));
    CHECK(cuGraphDestroy(child));
    return graph;
}

static void nested(long count)
{
    open_with_memory();
    replay_and_destroy(instantiate(build_around(capture_step())), count);
    print_result();
}

static void updated(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    begin_capture();
    gpu_launch(gpu.empty, gpu.stream, 0); /* line: before the update */
    CUgraphExec executable = instantiate(end_capture());
    replay(executable, 2);

    begin_capture();
    gpu_launch(gpu.other, gpu.stream, 0); /* line: after the update */
    CUgraph graph = end_capture();
    CUgraphExecUpdateResultInfo result;
    CHECK(cuGraphExecUpdate(executable, graph, &result));
    CHECK(cuGraphDestroy(graph));
    replay_and_destroy(executable, 3);
}

static void empty(long count)
{
    gpu_open(&gpu, 0);
    begin_capture();
    replay_and_destroy(instantiate(end_capture()), count);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

static void host_first(long count)
{
    gpu_open(&gpu, 0);
    gpu_launch(gpu.other, gpu.stream, 0);
    begin_capture();
    CHECK(cuLaunchHostFunc(gpu.stream, do_nothing, NULL));
    gpu_launch(gpu.empty, gpu.stream, 0);
    replay_and_destroy(instantiate(end_capture()), count);
}

/* Replays of 100 empty kernels. */
static void wide(long count)
{
    gpu_open(&gpu, 0);
    begin_capture();
    gpu_launch_many(gpu.empty, gpu.stream, 100);
    replay_and_destroy(instantiate(end_capture()), count);
}

static void *launch_slowly(void *stream)
{
    CHECK(cuCtxSetCurrent(gpu.context));
    for (int i = 0; i < 30; i++) {
        gpu_launch(gpu.other, stream, 0);
        sleep_for(10 * NS_PER_MS);
    }
    return NULL;
}

/* A capture that stays open over several flushes, while another thread launches. */
static void beside_thread(long count)
{
    CUstream side;
    pthread_t thread;
    gpu_open(&gpu, 0);
    CHECK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    begin_capture();
    gpu_launch(gpu.empty, gpu.stream, 0);
    CHECK(pthread_create(&thread, NULL, launch_slowly, side));
    CHECK(pthread_join(thread, NULL));
    gpu_launch(gpu.empty, gpu.stream, 0);
    replay_and_destroy(instantiate(end_capture()), count);
    CHECK(cuCtxSynchronize());
}

const struct scene graph_scenes[] = {
    {"graph", captured},
    {"cloned-graph", cloned},
    {"nested-graph", nested},
    {"updated-graph", updated},
    {"empty-graph", empty},
    {"host-first-graph", host_first},
    {"wide-graph", wide},
    {"capture-beside-thread", beside_thread},
    {NULL, NULL},
};
