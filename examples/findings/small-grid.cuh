// Eight blocks leave most of the device's multiprocessors with nothing to do. SIZE: MiB of cells.
__global__ void take_roots(float *cells, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        cells[i] = sqrtf(cells[i] + 1);
}

struct SmallGrid {
    static constexpr int DEFAULT_SIZE = 16;
    int size;
    int count = size * MIB / sizeof(float);
    float *cells = on_device(size * MIB);

    void slow(int)
    {
        take_roots<<<8, BLOCK>>>(cells, count); // fault
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        take_roots<<<count / BLOCK, BLOCK>>>(cells, count);
        check(cudaGetLastError());
    }
};
