// One cell in eight needs work. When those are spread over all warps, each warp runs the loop for
// four of its threads; when they lie together, whole warps skip it. SIZE: rounds for such a cell.
__global__ void refine_some(float *cells, int rounds, int together)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int group = together ? blockIdx.x : i;
    if (group % 8 != 0)
        return;
    float x = cells[i];
    for (int round = 0; round < rounds; round++)
        x = x * 0.5f + 1; // fault
    cells[i] = x;
}

struct Divergence {
    static constexpr int DEFAULT_SIZE = 4000;
    int size;
    float *cells = on_device(CELLS * sizeof(float));

    void slow(int)
    {
        refine_some<<<CELLS / BLOCK, BLOCK>>>(cells, size, false);
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        refine_some<<<CELLS / BLOCK, BLOCK>>>(cells, size, true);
        check(cudaGetLastError());
    }
};
