// Device functions that are not inlined, and that start with inlined code or with none.
#include "helpers.cuh"

__device__ __noinline__ float at_once(const float *values, int i)
{
    return norm(values, i); // calls norm
}

__device__ __noinline__ float later(const float *values, int i)
{
    __syncthreads();
    float x = values[7];
    x += norm(values, i); // calls norm
    return x;
}

__device__ __noinline__ float in_loop(const float *values, int count)
{
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++)
        sum += norm(values, i); // calls norm
    return sum;
}

__global__ void caller(float *out, int i)
{
    out[0] = at_once(out, i) / out[5];
    out[1] = later(out, i);
    out[2] = in_loop(out, i);
    out[3] = norm(out, 3); // calls norm
}
