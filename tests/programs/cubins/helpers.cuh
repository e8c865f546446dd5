// A second file for the line table, with two levels of inlining.
__device__ __forceinline__ float square(float x)
{
    return x * x;
}

__device__ __forceinline__ float norm(const float *values, int i)
{
    float sum = square(values[i]);
    return sum + square(values[i + 1]);
}
