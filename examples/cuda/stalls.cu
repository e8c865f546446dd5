// Four kernels, each with one bottleneck on the line marked "slow".
//
//     nvcc -O2 -lineinfo -o stalls stalls.cu -ldl
//     kernpath record --pc-sampling -- ./stalls
//     kernpath report lines
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <nvtx3/nvToolsExt.h>

constexpr int WARP = 32;
constexpr int RING_SIZE = 1 << 24;
constexpr int ROUNDS = 4;

// Each load needs the one before it for its address.
__global__ void chase_pointers(const int *ring, int *out, int steps)
{
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    int next = thread;
#pragma unroll 1
    for (int step = 0; step < steps; step++)
        next = ring[next]; // slow: long_scoreboard
    out[thread] = next;
}

// A row is as long as there are banks, so a column lies in one bank. WARP + 1 would cure it.
__global__ void conflict_in_banks(int *out, int steps)
{
    __shared__ int tile[WARP][WARP];
    for (int i = threadIdx.x; i < WARP * WARP; i += blockDim.x)
        tile[i / WARP][i % WARP] = (i + 1) % WARP;
    __syncthreads();

    int column = 0;
#pragma unroll 8
    for (int step = 0; step < steps; step++)
        column = tile[threadIdx.x % WARP][column]; // slow: short_scoreboard
    out[blockIdx.x * blockDim.x + threadIdx.x] = column;
}

// One warp works while the others of its block wait.
__global__ void wait_at_barrier(int *out, int steps)
{
    float x = threadIdx.x;
    int positive = 0;
    for (int step = 0; step < steps; step++) {
        for (int i = 0; threadIdx.x < WARP && i < 256; i++)
            x = x * 0.5f + 1;
        positive += __syncthreads_count(x > 0); // slow: barrier
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = positive;
}

// Each multiply needs the one before it, and there are too few warps to fill the gaps.
__global__ void chain_math(int *out, int steps)
{
    float x = threadIdx.x * 0.001f;
#pragma unroll 128
    for (int step = 0; step < steps; step++)
        x = x * x + 0.125f; // slow: wait
    out[blockIdx.x * blockDim.x + threadIdx.x] = __float_as_int(x);
}

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "stalls: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

// One cycle through all places, in jumps that no cache can follow.
static int *make_ring()
{
    std::vector<int> next(RING_SIZE);
    for (unsigned i = 0; i < RING_SIZE; i++)
        next[i] = (i * 1664525u + 1013904223u) % RING_SIZE;
    int *ring;
    check(cudaMalloc(&ring, RING_SIZE * sizeof(int)));
    check(cudaMemcpy(ring, next.data(), RING_SIZE * sizeof(int), cudaMemcpyHostToDevice));
    return ring;
}

int main()
{
    int blocks;
    check(cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0));
    int *ring = make_ring(), *out;
    check(cudaMalloc(&out, blocks * 8 * WARP * sizeof(int)));

    for (int round = 0; round < ROUNDS; round++) {
        nvtxRangePushA("memory");
        chase_pointers<<<blocks, 4 * WARP>>>(ring, out, 20000);
        conflict_in_banks<<<blocks, 4 * WARP>>>(out, 160000);
        nvtxRangePop();
        nvtxRangePushA("compute");
        wait_at_barrier<<<blocks, 8 * WARP>>>(out, 8000);
        chain_math<<<blocks, 4 * WARP>>>(out, 4000000);
        nvtxRangePop();
        check(cudaGetLastError());
    }
    check(cudaDeviceSynchronize());
    printf("ran 4 kernels %d times\n", ROUNDS);
    return 0;
}
