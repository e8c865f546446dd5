// Every thread adds to one address. The twin sums within each warp first. SIZE: MiB of cells.
__global__ void sum_by_threads(const float *cells, float *total)
{
    atomicAdd(total, cells[blockIdx.x * blockDim.x + threadIdx.x]); // fault
}

__global__ void sum_by_warps(const float *cells, int count, float *total)
{
    float sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        sum += cells[i];
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % WARP == 0)
        atomicAdd(total, sum);
}

struct AtomicContention {
    static constexpr int DEFAULT_SIZE = 4;
    int size;
    int count = size * MIB / sizeof(float);
    float *cells = on_device(size * MIB), *total = on_device(sizeof(float));

    void slow(int)
    {
        sum_by_threads<<<count / BLOCK, BLOCK>>>(cells, total);
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        sum_by_warps<<<BLOCK, BLOCK>>>(cells, count, total);
        check(cudaGetLastError());
    }
};
