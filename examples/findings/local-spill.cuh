// Registers cannot be indexed at run time, so the window goes to local memory. Unrolling makes
// each index a constant. SIZE: passes over the window.
constexpr int WINDOW = 32;

template <int UNROLL> __global__ void smooth_window(float *cells, int passes)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float window[WINDOW], x = cells[i];
    for (int place = 0; place < WINDOW; place++)
        window[place] = x + place;
    for (int pass = 0; pass < passes; pass++) {
#pragma unroll UNROLL
        for (int place = 0; place < WINDOW; place++)
            x = window[place] = 0.5f * (window[place] + x); // fault
    }
    cells[i] = x;
}

struct LocalSpill {
    static constexpr int DEFAULT_SIZE = 8;
    int size;
    float *cells = on_device(CELLS * sizeof(float));

    void slow(int)
    {
        smooth_window<1><<<CELLS / BLOCK, BLOCK>>>(cells, size);
        check(cudaGetLastError());
    }

    void fixed(int)
    {
        smooth_window<WINDOW><<<CELLS / BLOCK, BLOCK>>>(cells, size);
        check(cudaGetLastError());
    }
};
