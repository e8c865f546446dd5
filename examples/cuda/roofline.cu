// Kernels whose bytes and floating-point operations are known, each launched from two call paths.
// The program prints those counts, for comparison with the hardware's.
//
//     nvcc -O2 -g -arch=native -o roofline roofline.cu
//     kernpath record -e roofline -- ./roofline
//     kernpath report roofline
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        cudaError_t status = (call);                                                               \
        if (status != cudaSuccess) {                                                               \
            fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status));                        \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

constexpr int BLOCK = 256, WARP = 32, TILE = 16, DEGREE = 1024;
// Many times a GPU's cache, so that nearly every byte goes to its memory.
constexpr size_t LONG = size_t{1} << 27;
constexpr size_t SHORT = size_t{1} << 20;

__device__ size_t thread_index()
{
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

// Bound by memory: 12 bytes for 2 operations.
__global__ void axpy(float a, const float4 *x, float4 *y)
{
    float4 u = x[thread_index()], v = y[thread_index()];
    y[thread_index()] = {fmaf(a, u.x, v.x), fmaf(a, u.y, v.y), fmaf(a, u.z, v.z),
                         fmaf(a, u.w, v.w)};
}

// Bound by arithmetic: a chain of multiply-adds on one value.
template <typename Real> __global__ void polynomial(Real a, Real *y)
{
    Real value = y[thread_index()];
#pragma unroll 64
    for (int i = 0; i < DEGREE; i++)
        value = fma(value, a, a);
    y[thread_index()] = value;
}

// Bound by the tensor cores: each warp multiplies two tiles again and again.
__global__ void tiles(const half *x, float *y)
{
#if __CUDA_ARCH__ >= 700
    using namespace nvcuda::wmma;
    fragment<matrix_a, TILE, TILE, TILE, half, row_major> left;
    fragment<matrix_b, TILE, TILE, TILE, half, col_major> right;
    fragment<accumulator, TILE, TILE, TILE, float> sum;
    load_matrix_sync(left, x, TILE);
    load_matrix_sync(right, x, TILE);
    fill_fragment(sum, 0);
    for (int i = 0; i < DEGREE; i++)
        mma_sync(sum, left, right, sum);
    store_matrix_sync(y + thread_index() / WARP * TILE * TILE, sum, TILE, mem_row_major);
#endif
}

static void expect(const char *caller, const char *kernel, size_t operations, size_t bytes)
{
    CHECK(cudaGetLastError());
    printf("%-8s %-19s %13zu operations %11zu bytes\n", caller, kernel, operations, bytes);
}

static __noinline__ void advance(const char *caller, float *x, float *y, size_t scale)
{
    size_t n = scale * LONG;
    axpy<<<n / 4 / BLOCK, BLOCK>>>(0.5f, (float4 *)x, (float4 *)y);
    expect(caller, "axpy", 2 * n, 3 * n * sizeof(float));

    n = scale * SHORT;
    polynomial<<<n / BLOCK, BLOCK>>>(0.5f, y);
    expect(caller, "polynomial<float>", 2 * DEGREE * n, 2 * n * sizeof(float));
    polynomial<<<n / BLOCK, BLOCK>>>(0.5, (double *)y);
    expect(caller, "polynomial<double>", 2 * DEGREE * n, 2 * n * sizeof(double));

    size_t elements = n / WARP * TILE * TILE;
    tiles<<<n / BLOCK, BLOCK>>>((half *)x, y);
    expect(caller, "tiles", 2 * DEGREE * TILE * elements, elements * sizeof(float));
}

static __noinline__ void predict(float *x, float *y)
{
    advance("predict", x, y, 1);
    CHECK(cudaDeviceSynchronize());
}

static __noinline__ void correct(float *x, float *y)
{
    advance("correct", x, y, 2);
    CHECK(cudaDeviceSynchronize());
}

int main()
{
    float *x, *y;
    size_t bytes = 2 * LONG * sizeof(float);
    CHECK(cudaMalloc(&x, bytes));
    CHECK(cudaMalloc(&y, bytes));
    CHECK(cudaMemset(x, 0, bytes));
    CHECK(cudaMemset(y, 0, bytes));
    predict(x, y);
    correct(x, y);
    CHECK(cudaFree(x));
    CHECK(cudaFree(y));
    return 0;
}
