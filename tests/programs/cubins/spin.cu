extern "C" __global__ void spin(float *out, int steps)
{
    float x = threadIdx.x * 0.001f;
#pragma unroll 64
    for (int step = 0; step < steps; step++)
        x = x * x + 0.125f; // slow
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
