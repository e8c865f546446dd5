// Several kernels, each at address 0, that inline the same functions from different lines.
#include "helpers.cuh"

extern "C" __global__ void first(float *out, const float *in)
{
    out[threadIdx.x] = norm(in, threadIdx.x); // first
}

__global__ void second(float *out, const float *in, int count)
{
    float value = in[count];
    value += __shfl_xor_sync(~0u, norm(in, threadIdx.x), 1); // second
    atomicAdd(out, value / in[count + 1]);                   // atomic
}

template <int STEP> __global__ void third(float *out, const float *in)
{
    out[0] = square(in[STEP]);
    out[1] = norm(out, STEP);
}

template __global__ void third<3>(float *, const float *);
