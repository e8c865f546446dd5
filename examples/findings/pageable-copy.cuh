// The driver must stage ordinary host memory through a buffer of its own. SIZE: MiB in a step.
#include <vector>

struct PageableCopy {
    static constexpr int DEFAULT_SIZE = 16;
    int size;
    size_t bytes = size * MIB;
    float *cells = on_device(CELLS * sizeof(float)), *batch = on_device(bytes);
    std::vector<char> ordinary = std::vector<char>(bytes, 1);
    float *locked = pinned(bytes);

    void slow(int)
    {
        check(cudaMemcpyAsync(batch, ordinary.data(), bytes, cudaMemcpyHostToDevice)); // fault
        work_on_device(cells, 100 * size);
    }

    void fixed(int)
    {
        check(cudaMemcpyAsync(batch, locked, bytes, cudaMemcpyHostToDevice));
        work_on_device(cells, 100 * size);
    }
};
