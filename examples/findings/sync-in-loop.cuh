// Each step reads a result back, so the host cannot prepare the next one while the device works.
// SIZE: microseconds of device work in a step.
struct SyncInLoop {
    static constexpr int DEFAULT_SIZE = 1000;
    int size;
    float *cells = on_device(CELLS * sizeof(float));
    float *results = pinned(STEPS * sizeof(float));

    void slow(int step)
    {
        work_on_host(size / 2);
        work_on_device(cells, size);
        check(cudaMemcpy(&results[step], cells, sizeof(float), cudaMemcpyDeviceToHost)); // fault
    }

    void fixed(int step)
    {
        work_on_host(size / 2);
        work_on_device(cells, size);
        check(cudaMemcpyAsync(&results[step], cells, sizeof(float), cudaMemcpyDeviceToHost));
    }
};
