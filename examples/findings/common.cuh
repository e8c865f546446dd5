// What the twins share: memory, a healthy kernel, and a stand-in for work on the host.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using Clock = std::chrono::steady_clock;

constexpr int STEPS = 40;
constexpr int WARP = 32, BLOCK = 256;
// Enough threads to fill any GPU.
constexpr int CELLS = 1 << 22;
constexpr size_t MIB = 1 << 20;

static void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        fprintf(stderr, "twins: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

static float *on_device(size_t bytes)
{
    float *memory;
    check(cudaMalloc(&memory, bytes));
    check(cudaMemset(memory, 0, bytes));
    return memory;
}

static float *pinned(size_t bytes)
{
    float *memory;
    check(cudaMallocHost(&memory, bytes));
    memset(memory, 0, bytes);
    return memory;
}

static void work_on_host(int microseconds)
{
    auto end = Clock::now() + std::chrono::microseconds(microseconds);
    while (Clock::now() < end)
        continue;
}

__global__ void relax(float *cells, int rounds)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = cells[i];
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        x = x * 0.5f + 1;
    cells[i] = x;
}

// About so long on an H200.
static void work_on_device(float *cells, int microseconds, cudaStream_t stream = 0)
{
    relax<<<CELLS / BLOCK, BLOCK, 0, stream>>>(cells, 6 * microseconds);
}
