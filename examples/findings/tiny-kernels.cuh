// A launch for each row costs more than the row's work. SIZE: rows.
__global__ void scale_rows(float *rows)
{
    rows[blockIdx.x * BLOCK + threadIdx.x] *= 0.5f;
}

struct TinyKernels {
    static constexpr int DEFAULT_SIZE = 100;
    int size;
    float *cells = on_device(CELLS * sizeof(float));
    float *rows = on_device(size * BLOCK * sizeof(float));

    void slow(int)
    {
        work_on_device(cells, size);
        for (int row = 0; row < size; row++)
            scale_rows<<<1, BLOCK>>>(rows + row * BLOCK); // fault
    }

    void fixed(int)
    {
        work_on_device(cells, size);
        scale_rows<<<size, BLOCK>>>(rows);
    }
};
