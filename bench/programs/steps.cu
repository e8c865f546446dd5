/* steps STEPS ROUNDS: a loop whose kernels take time in proportion to ROUNDS. */
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

constexpr int BLOCKS = 2048, THREADS = 256;

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

__global__ void iterate(float *values, int rounds)
{
    float *own = values + blockIdx.x * blockDim.x + threadIdx.x, value = *own;
    for (int round = 0; round < rounds; round++)
        value = value * value * 0.25F + 0.5F;
    *own = value;
}

__global__ void shift(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 0.125F;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    int steps = atoi(argv[1]), rounds = atoi(argv[2]);
    float *values, first;
    check(cudaMalloc(&values, sizeof(float) * BLOCKS * THREADS));
    check(cudaMemset(values, 0, sizeof(float) * BLOCKS * THREADS));
    for (int step = 0; step < steps; step++) {
        shift<<<BLOCKS, THREADS>>>(values);
        for (int layer = 0; layer < 4; layer++)
            iterate<<<BLOCKS, THREADS>>>(values, rounds);
        check(cudaMemcpy(&first, values, sizeof(first), cudaMemcpyDeviceToHost));
    }
    return EXIT_SUCCESS;
}
