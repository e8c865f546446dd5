/* A worker that launches empty CUDA kernels, one by one or as the nodes of a graph, or a copy. */
#include <cuda_runtime.h>

#include "progress.h"
#include "serve.h"

constexpr int GRAPH_NODES = 100, COPY_BYTES = 4096;

static cudaStream_t stream;
static char *memory;

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

__global__ void empty()
{
}

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        empty<<<1, 1, 0, stream>>>();
    check(cudaGetLastError());
}

static void run_launches(long count)
{
    launch(count);
    check(cudaStreamSynchronize(stream));
}

/* One stream for all would have the threads take turns. */
static void run_on_own_stream(long count)
{
    for (long i = 0; i < count; i++)
        empty<<<1, 1, 0, cudaStreamPerThread>>>();
    check(cudaStreamSynchronize(cudaStreamPerThread));
}

static void run_threads(long count)
{
    run_in_threads(run_on_own_stream, count);
}

static void run_counted(long count)
{
    launch_with_progress(
        count, [] { launch(1); }, [] { check(cudaStreamSynchronize(stream)); });
}

static void launch_kernels()
{
    launch(GRAPH_NODES);
}

/* CUPTI has leaked device memory for the copies and fills among a graph's kernels. */
static void launch_mixture()
{
    launch(GRAPH_NODES - 2);
    check(cudaMemsetAsync(memory, 0, COPY_BYTES, stream));
    check(
        cudaMemcpyAsync(memory + COPY_BYTES, memory, COPY_BYTES, cudaMemcpyDeviceToDevice, stream));
}

static cudaGraphExec_t make_graph(void (*issue)())
{
    cudaGraph_t captured;
    cudaGraphExec_t graph;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    issue();
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiateWithFlags(&graph, captured, 0));
    return graph;
}

/* `count` is a multiple of GRAPH_NODES. */
static void replay(cudaGraphExec_t graph, long count)
{
    for (long i = 0; i < count / GRAPH_NODES; i++)
        check(cudaGraphLaunch(graph, stream));
    check(cudaStreamSynchronize(stream));
}

static void run_nodes(long count)
{
    /* No sooner: from then on CUPTI 13.0 leaks at each launch, which would hide a leak of ours. */
    static cudaGraphExec_t graph = make_graph(launch_kernels);
    replay(graph, count);
}

static void run_mixture(long count)
{
    if (!memory)
        check(cudaMalloc(&memory, 2 * COPY_BYTES));
    static cudaGraphExec_t graph = make_graph(launch_mixture);
    replay(graph, count);
}

__global__ void scale(float4 *to, const float4 *from)
{
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
    float4 value = from[i];
    to[i] = {2 * value.x, 2 * value.y, 2 * value.z, 2 * value.w};
}

/* A kernel that reads and writes far more than the cache holds. */
static void run_streaming(long count)
{
    constexpr unsigned ELEMENTS = 1 << 25, THREADS = 256;
    static float4 *memory;
    if (!memory)
        check(cudaMalloc(&memory, 2 * sizeof(float4) * ELEMENTS));
    for (long i = 0; i < count; i++)
        scale<<<ELEMENTS / THREADS, THREADS, 0, stream>>>(memory + ELEMENTS, memory);
    check(cudaStreamSynchronize(stream));
}

static void run_calls(long count)
{
    int device;
    for (long i = 0; i < count; i++)
        check(cudaGetDevice(&device));
}

int main()
{
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

    const workload workloads[] = {{"launch", run_launches}, {"threads", run_threads},
                                  {"node", run_nodes},      {"stream", run_streaming},
                                  {"mixture", run_mixture}, {"counted", run_counted},
                                  {"call", run_calls},      {}};
    return serve(workloads);
}
