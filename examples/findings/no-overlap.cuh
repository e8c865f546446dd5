// Copies and kernels take turns, though the device could do both at once. SIZE: MiB in a step,
// from 16.
struct NoOverlap {
    static constexpr int DEFAULT_SIZE = 32;
    int size;
    size_t bytes = size * MIB;
    float *input = pinned(bytes);
    float *batches[2] = {on_device(bytes), on_device(bytes)};
    cudaStream_t streams[2] = {new_stream(), new_stream()};

    static cudaStream_t new_stream()
    {
        cudaStream_t stream;
        check(cudaStreamCreate(&stream));
        return stream;
    }

    void slow(int)
    {
        float *batch = batches[0];
        check(cudaMemcpyAsync(batch, input, bytes, cudaMemcpyHostToDevice, streams[0])); // fault
        work_on_device(batch, 40 * size, streams[0]);
    }

    void fixed(int step)
    {
        float *batch = batches[step % 2];
        check(cudaMemcpyAsync(batch, input, bytes, cudaMemcpyHostToDevice, streams[step % 2]));
        work_on_device(batch, 40 * size, streams[step % 2]);
    }
};
