// A row of the tile is as long as there are banks, so a column lies in one bank. One more cell in
// each row spreads it over all of them. SIZE: reads by each thread.
template <int ROW> __global__ void sum_columns(float *cells, int reads)
{
    __shared__ float tile[WARP][ROW];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int cell = threadIdx.x; cell < WARP * WARP; cell += blockDim.x)
        tile[cell / WARP][cell % WARP] = cells[i];
    __syncthreads();

    float sum = 0;
    for (int read = 0; read < reads; read++)
        sum += tile[threadIdx.x % WARP][read % WARP]; // fault
    cells[i] = sum;
}

struct BankConflicts {
    static constexpr int DEFAULT_SIZE = 100;
    int size;
    float *cells = on_device(CELLS * sizeof(float));

    void slow(int)
    {
        sum_columns<WARP><<<CELLS / BLOCK, BLOCK>>>(cells, size);
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        sum_columns<WARP + 1><<<CELLS / BLOCK, BLOCK>>>(cells, size);
        check(cudaGetLastError());
    }
};
