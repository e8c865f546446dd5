// Neighbouring threads touch cells that lie a row apart. SIZE: the matrix's side, in blocks.
__global__ void halve_by_columns(float *matrix, int side)
{
    int along = blockIdx.x * blockDim.x + threadIdx.x;
    matrix[along * side + blockIdx.y] *= 0.5f; // fault
}

__global__ void halve_by_rows(float *matrix, int side)
{
    int along = blockIdx.x * blockDim.x + threadIdx.x;
    matrix[blockIdx.y * side + along] *= 0.5f;
}

struct Uncoalesced {
    static constexpr int DEFAULT_SIZE = 24;
    int size;
    int side = size * BLOCK;
    float *matrix = on_device(sizeof(float) * side * side);

    void slow(int)
    {
        halve_by_columns<<<dim3(size, side), BLOCK>>>(matrix, side);
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        halve_by_rows<<<dim3(size, side), BLOCK>>>(matrix, side);
        check(cudaGetLastError());
    }
};
