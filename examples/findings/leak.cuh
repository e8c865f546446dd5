// Each step takes a buffer from the pool and never gives it back. SIZE: MiB in a step, from 16.
struct Leak {
    static constexpr int DEFAULT_SIZE = 16;
    int size;

    void slow(int)
    {
        float *scratch;
        check(cudaMallocAsync(&scratch, size * MIB, 0)); // fault
        work_on_device(scratch, 2000);
    }

    void fixed(int)
    {
        float *scratch;
        check(cudaMallocAsync(&scratch, size * MIB, 0));
        work_on_device(scratch, 2000);
        check(cudaFreeAsync(scratch, 0));
    }
};
