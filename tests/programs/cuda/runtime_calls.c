/* Calls of the runtime, each of which makes a call of the driver. */
#include <cuda_runtime_api.h>
#include <stdio.h>

#include "gpu.h"

int main(void)
{
    static char host[1000];
    struct gpu gpu;
    void *device;
    void *too_large;
    gpu_open(&gpu, 0);
    CHECK(cudaMalloc(&device, sizeof(host)));
    cudaError_t refusal = cudaMalloc(&too_large, (size_t)1 << 44); /* line: too large */
    CHECK(refusal != cudaErrorMemoryAllocation);
    CHECK(cudaMemcpy(device, host, 1000, cudaMemcpyHostToDevice)); /* line: upload */
    CHECK(cudaMemcpy(device, host, 0, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(host, device, 10, cudaMemcpyDeviceToHost));
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaFree(device));
    puts("done");
    return 0;
}
