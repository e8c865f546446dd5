/*
 * cuda_arguments [double]: calls whose arguments a test knows. It prints the handles that it got.
 * With `double` it also does what only the double is sure to take.
 */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "gpu.h"

static void launch_with_attributes(const struct gpu *gpu)
{
    CUlaunchAttribute attributes[] = {
        {.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = -1},
        {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 0},
    };
    CUlaunchConfig config = {2, 3, 4, 32, 1, 1, 64, gpu->stream, attributes, 2};
    CHECK(cuLaunchKernelEx(&config, gpu->other, (void *[]){&(uint64_t){0}}, NULL));
}

static void poll_a_busy_stream(const struct gpu *gpu)
{
    gpu_launch(gpu->spin, gpu->stream, 1000000000);
    CHECK(cudaStreamQuery(gpu->stream) != cudaErrorNotReady);
    CHECK(cuStreamSynchronize(gpu->stream));
}

static void use_the_double(const struct gpu *gpu)
{
    CUfunction function;
    CHECK(cuModuleGetFunction(&function, NULL, (const char *)16) != CUDA_ERROR_INVALID_HANDLE);
    CHECK(cudaLaunchKernel(gpu->empty, (dim3){5, 1, 1}, (dim3){8, 4, 2}, NULL, 0, gpu->stream));
}

int main(int argc, char **argv)
{
    (void)argv;
    static char host[1000];
    struct gpu gpu;
    int ordinal = -1;
    void *device, *too_large = &too_large;
    CUstream unmade;
    gpu_open(&gpu, 0);
    CHECK(cudaGetDevice(&ordinal));
    CHECK(cudaMalloc(&device, sizeof(host)));
    CHECK(cudaMalloc(&too_large, (size_t)1 << 44) != cudaErrorMemoryAllocation);
    CHECK(cudaMemcpy(device, host, sizeof(host), cudaMemcpyHostToDevice));
    CHECK(cuStreamCreate(&unmade, 0x71) != CUDA_ERROR_INVALID_VALUE); /* line: refused */
    launch_with_attributes(&gpu);
    poll_a_busy_stream(&gpu);
    if (argc > 1)
        use_the_double(&gpu);
    CHECK(cudaDeviceSynchronize());
    printf("{\"device\": \"%p\", \"host\": \"%p\", \"stream\": \"%p\", \"other\": \"%p\"}\n",
           device, (void *)host, (void *)gpu.stream, (void *)gpu.other);
    return 0;
}
