/*
 * A square plate cools through its edges: the heat equation by finite differences, in CUDA.
 *
 *     kernpath record -- build/examples/heat-cuda
 *     kernpath report tree
 *
 * The first steps are launched one by one and the rest are replayed from a graph. The plate starts
 * as one sine wave, which keeps its shape as it fades, so the exact answer is known.
 */
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>

constexpr int SIZE = 2048, TILE = 16, WAVES = 9;
constexpr size_t BYTES = sizeof(float) * SIZE * SIZE;
constexpr int DIRECT_STEPS = 200, GRAPH_STEPS = 20, REPLAYS = 40;
constexpr float RATE = 0.2f;
constexpr double ANGLE = WAVES * M_PI / (SIZE - 1);

struct Plate {
    float *now, *next, *energy;
    cudaStream_t stream;
};

/* A named range for as long as it is in scope. */
struct Region {
    explicit Region(const char *name)
    {
        nvtxRangePushA(name);
    }
    ~Region()
    {
        nvtxRangePop();
    }
};

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "heat: %s\n", cudaGetErrorString(error));
        exit(EXIT_FAILURE);
    }
}

__global__ void diffuse(const float *now, float *next)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x == SIZE - 1 || y == SIZE - 1)
        return;
    int i = y * SIZE + x;
    float around = now[i - 1] + now[i + 1] + now[i - SIZE] + now[i + SIZE];
    next[i] = now[i] + RATE * (around - 4 * now[i]);
}

__global__ void cool_edges(float *plate)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    plate[i] = plate[(SIZE - 1) * SIZE + i] = 0;
    plate[i * SIZE] = plate[i * SIZE + SIZE - 1] = 0;
}

/* One warp for each row. */
__global__ void sum_squares(const float *plate, float *total)
{
    const float *row = plate + blockIdx.x * SIZE;
    float sum = 0;
    for (int x = threadIdx.x; x < SIZE; x += warpSize)
        sum += row[x] * row[x];
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x == 0)
        atomicAdd(total, sum);
}

static Plate create_plate()
{
    Region region("set up");
    std::vector<float> start(SIZE * SIZE);
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            start[y * SIZE + x] = sin(ANGLE * x) * sin(ANGLE * y);

    Plate plate;
    check(cudaStreamCreate(&plate.stream));
    check(cudaMalloc(&plate.now, BYTES));
    check(cudaMalloc(&plate.next, BYTES));
    check(cudaMalloc(&plate.energy, sizeof(float)));
    check(cudaMemcpy(plate.now, start.data(), BYTES, cudaMemcpyHostToDevice));
    return plate;
}

static void destroy_plate(Plate &plate)
{
    check(cudaFree(plate.now));
    check(cudaFree(plate.next));
    check(cudaFree(plate.energy));
    check(cudaStreamDestroy(plate.stream));
}

static void step(Plate &plate)
{
    dim3 grid(SIZE / TILE, SIZE / TILE), block(TILE, TILE);
    diffuse<<<grid, block, 0, plate.stream>>>(plate.now, plate.next);
    cool_edges<<<SIZE / 256, 256, 0, plate.stream>>>(plate.next);
    check(cudaGetLastError());
    std::swap(plate.now, plate.next);
}

static double measure_energy(const Plate &plate)
{
    Region region("measure");
    float energy;
    check(cudaMemsetAsync(plate.energy, 0, sizeof energy, plate.stream));
    sum_squares<<<SIZE, 32, 0, plate.stream>>>(plate.now, plate.energy);
    check(cudaGetLastError());
    check(cudaMemcpy(&energy, plate.energy, sizeof energy, cudaMemcpyDeviceToHost));
    return energy;
}

static void solve_directly(Plate &plate)
{
    Region region("direct");
    for (int i = 0; i < DIRECT_STEPS; i++)
        step(plate);
    check(cudaStreamSynchronize(plate.stream));
}

static cudaGraphExec_t capture_steps(Plate &plate)
{
    static_assert(GRAPH_STEPS % 2 == 0, "a replay must end in the buffer that it starts from");
    cudaGraph_t graph;
    check(cudaStreamBeginCapture(plate.stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < GRAPH_STEPS; i++)
        step(plate);
    check(cudaStreamEndCapture(plate.stream, &graph));

    cudaGraphExec_t steps;
    check(cudaGraphInstantiateWithFlags(&steps, graph, 0));
    check(cudaGraphDestroy(graph));
    return steps;
}

static void solve_with_graph(Plate &plate)
{
    Region region("graph");
    cudaGraphExec_t steps = capture_steps(plate);
    for (int i = 0; i < REPLAYS; i++)
        check(cudaGraphLaunch(steps, plate.stream));
    check(cudaStreamSynchronize(plate.stream));
    check(cudaGraphExecDestroy(steps));
}

int main()
{
    Plate plate = create_plate();
    double before = measure_energy(plate);
    solve_directly(plate);
    solve_with_graph(plate);
    double left = measure_energy(plate) / before;
    destroy_plate(plate);

    int steps = DIRECT_STEPS + GRAPH_STEPS * REPLAYS;
    double exact = pow(1 - 4 * RATE * (1 - cos(ANGLE)), 2 * steps);
    bool right = fabs(left - exact) < 1e-4;
    printf("%.1f%% of the energy is left after %d steps: %s\n", 100 * left, steps,
           right ? "correct" : "WRONG");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
