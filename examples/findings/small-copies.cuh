// A copy for each row costs more than the row's bytes. SIZE: rows.
struct SmallCopies {
    static constexpr int DEFAULT_SIZE = 100;
    static constexpr size_t ROW = 64 * sizeof(float);
    int size;
    float *cells = on_device(CELLS * sizeof(float));
    float *input = pinned(size * ROW), *rows = on_device(size * ROW);

    void slow(int)
    {
        work_on_device(cells, size);
        for (int i = 0; i < 64 * size; i += 64)
            check(cudaMemcpyAsync(rows + i, input + i, ROW, cudaMemcpyHostToDevice)); // fault
    }

    void fixed(int)
    {
        work_on_device(cells, size);
        check(cudaMemcpyAsync(rows, input, size * ROW, cudaMemcpyHostToDevice));
    }
};
