// Each block asks for far more shared memory than it uses, so too few warps fit on a
// multiprocessor to hide the time that loads take. SIZE: MiB of cells.
__global__ void reverse_tiles(float *cells)
{
    extern __shared__ float staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[threadIdx.x] = cells[i];
    __syncthreads();
    cells[i] = staged[blockDim.x - 1 - threadIdx.x];
}

struct LowOccupancy {
    static constexpr int DEFAULT_SIZE = 64, TILE = 2 * WARP;
    int size;
    int tiles = size * MIB / sizeof(float) / TILE;
    float *cells = on_device(size * MIB);

    void slow(int)
    {
        reverse_tiles<<<tiles, TILE, 48 * 1024>>>(cells); // fault
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        reverse_tiles<<<tiles, TILE, TILE * sizeof(float)>>>(cells);
        check(cudaGetLastError());
    }
};
