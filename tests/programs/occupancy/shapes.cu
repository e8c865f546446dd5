// Launches kernels of many shapes, and prints how many blocks of each the runtime says will fit.
#include <cstdio>

template <int Id, int Values, int SharedWords> __global__ void shaped(float *data, int rounds)
{
    __shared__ float shared[SharedWords];
    float values[Values];
    for (int i = 0; i < Values; i++)
        values[i] = data[i];
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < Values; i++)
            values[i] *= values[(i + 1) % Values];
    shared[threadIdx.x % SharedWords] = values[0];
    __syncthreads();
    for (int i = 0; i < Values; i++)
        data[i] = values[i] + shared[rounds % SharedWords];
}

template <int Id, int Values, int SharedWords>
static bool launch(float *data, int threads, int dynamic_bytes)
{
    auto kernel = shaped<Id, Values, SharedWords>;
    int blocks = 0;
    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic_bytes);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, dynamic_bytes);
    kernel<<<1, threads, dynamic_bytes>>>(data, 1);
    printf("shaped<%d, %d\n", Id, blocks);
    return cudaGetLastError() == cudaSuccess;
}

int main()
{
    float *data;
    bool is_fine = cudaMalloc(&data, 4096) == cudaSuccess;
    is_fine &= launch<0, 1, 1>(data, 256, 0);
    is_fine &= launch<1, 1, 1>(data, 17, 0);
    is_fine &= launch<2, 1, 1>(data, 700, 0);
    is_fine &= launch<3, 40, 1>(data, 96, 0);
    is_fine &= launch<4, 70, 1>(data, 160, 0);
    is_fine &= launch<5, 150, 1>(data, 32, 0);
    is_fine &= launch<6, 1, 3000>(data, 64, 0);
    is_fine &= launch<7, 1, 1>(data, 64, 60000);
    // With the driver's 1 KiB, eight blocks fill Hopper's 228 KiB exactly. One byte more is too
    // many.
    is_fine &= launch<8, 1, 1024>(data, 32, 24064);
    is_fine &= launch<9, 1, 1024>(data, 32, 24065);
    return !is_fine || cudaDeviceSynchronize() != cudaSuccess;
}
