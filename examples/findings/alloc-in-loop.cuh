// Each step allocates and frees its scratch memory. SIZE: MiB of scratch, from 16.
struct AllocInLoop {
    static constexpr int DEFAULT_SIZE = 64;
    int size;
    float *kept = on_device(size * MIB);

    void slow(int)
    {
        float *scratch;
        check(cudaMalloc(&scratch, size * MIB)); // fault
        work_on_device(scratch, 500);
        check(cudaFree(scratch));
    }

    void fixed(int)
    {
        work_on_device(kept, 500);
    }
};
