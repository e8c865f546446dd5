// A CUDA C++ program as users write it. It needs a GPU.
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (cudaError_t error = (call)) {                                                          \
            std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(error));                      \
            std::exit(EXIT_FAILURE);                                                               \
        }                                                                                          \
    } while (0)

constexpr int count = 1024;

template <typename Number> __global__ void add(Number *values, Number amount)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += amount;
}

__global__ void twice(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

static void run_eagerly(float *values, cudaStream_t stream)
{
    for (int i = 0; i < 3; i++)
        add<<<count / 256, 256, 0, stream>>>(values, 1.0f); // line: eager
}

static cudaGraphExec_t capture(float *values, cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    twice<<<count / 256, 256, 0, stream>>>(values); // line: captured
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    return executable;
}

int main()
{
    float *values;
    cudaStream_t stream;
    CHECK(cudaMalloc(&values, count * sizeof(float)));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMemsetAsync(values, 0, count * sizeof(float), stream));
    run_eagerly(values, stream);
    cudaGraphExec_t executable = capture(values, stream);
    for (int i = 0; i < 4; i++)
        CHECK(cudaGraphLaunch(executable, stream));

    float result;
    CHECK(cudaMemcpyAsync(&result, values, sizeof(result), cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    std::printf("result %g\n", result);

    // Nothing waits for this one but the reset.
    add<<<1, 32, 0, stream>>>(reinterpret_cast<int *>(values), 1);
    CHECK(cudaDeviceReset());
}
