// What makes a cubin's line table hard: several kernels, each at address 0, that inline the same
// functions from different lines, and functions that are not inlined.
#include "helpers.cuh"

__device__ __noinline__ float series(const float *values, int count)
{
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        sum += norm(values, i);
    return sum;
}

extern "C" __global__ void first(float *out, const float *in)
{
    out[threadIdx.x] = norm(in, threadIdx.x);
}

__global__ void second(float *out, const float *in, int count)
{
    float value = series(in, count);
    value += __shfl_xor_sync(~0u, norm(in, threadIdx.x), 1);
    atomicAdd(out, value / in[count]);
}

template <int STEP> __global__ void third(float *out, const float *in)
{
    out[0] = square(in[STEP]);
    out[1] = series(in, STEP) + norm(out, STEP);
}

template __global__ void third<3>(float *, const float *);
