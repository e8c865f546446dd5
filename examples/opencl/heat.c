/*
 * A square plate cools through its edges: the heat equation by finite differences, in OpenCL.
 *
 *     kernpath record -- build/examples/heat-opencl
 *     kernpath report tree
 *
 * The plate starts as one sine wave, which keeps its shape as it fades, so the exact answer is
 * known.
 */
#define CL_TARGET_OPENCL_VERSION 200

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include <CL/cl.h>

enum {
    SIZE = 512,
    WAVES = 5,
    ROUNDS = 4,
    STEPS_PER_ROUND = 50,
    MAX_PLATFORMS = 16
};
#define BYTES (sizeof(float) * SIZE * SIZE)
#define RATE 0.2
#define ANGLE (WAVES * M_PI / (SIZE - 1))

static const char *source =
    "kernel void diffuse(global const float *now, global float *next)\n"
    "{\n"
    "    int i = get_global_id(1) * SIZE + get_global_id(0);\n"
    "    float around = now[i - 1] + now[i + 1] + now[i - SIZE] + now[i + SIZE];\n"
    "    next[i] = now[i] + RATE * (around - 4 * now[i]);\n"
    "}\n"
    "kernel void cool_edges(global float *plate)\n"
    "{\n"
    "    int i = get_global_id(0);\n"
    "    plate[i] = plate[(SIZE - 1) * SIZE + i] = 0;\n"
    "    plate[i * SIZE] = plate[i * SIZE + SIZE - 1] = 0;\n"
    "}\n"
    "kernel void sum_squares(global const float *plate, global float *sums)\n"
    "{\n"
    "    int y = get_global_id(0);\n"
    "    float sum = 0;\n"
    "    for (int x = 0; x < SIZE; x++)\n"
    "        sum += plate[y * SIZE + x] * plate[y * SIZE + x];\n"
    "    sums[y] = sum;\n"
    "}\n";

struct plate {
    cl_context context;
    cl_command_queue queue;
    cl_kernel diffuse, cool_edges, sum_squares;
    cl_mem now, next, sums;
};

static void check(cl_int error)
{
    if (error != CL_SUCCESS) {
        fprintf(stderr, "heat: OpenCL error %d\n", error);
        exit(EXIT_FAILURE);
    }
}

static cl_device_id first_device(void)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint count = 0;
    clGetPlatformIDs(MAX_PLATFORMS, platforms, &count);
    for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
        cl_device_id device;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL) == CL_SUCCESS)
            return device;
    }
    fprintf(stderr, "heat: no OpenCL device; pocl-opencl-icd offers one on any CPU\n");
    exit(EXIT_FAILURE);
}

static void build_kernels(struct plate *plate)
{
    char options[64];
    snprintf(options, sizeof options, "-DSIZE=%d -DRATE=%ff", SIZE, RATE);
    cl_int error;
    cl_program program = clCreateProgramWithSource(plate->context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    plate->diffuse = clCreateKernel(program, "diffuse", &error);
    check(error);
    plate->cool_edges = clCreateKernel(program, "cool_edges", &error);
    check(error);
    plate->sum_squares = clCreateKernel(program, "sum_squares", &error);
    check(error);
    check(clReleaseProgram(program));
}

static cl_mem create_buffer(const struct plate *plate, size_t bytes)
{
    cl_int error;
    cl_mem buffer = clCreateBuffer(plate->context, CL_MEM_READ_WRITE, bytes, NULL, &error);
    check(error);
    return buffer;
}

static void plate_init(struct plate *plate)
{
    cl_device_id device = first_device();
    cl_int error;
    plate->context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error);
    plate->queue = clCreateCommandQueueWithProperties(plate->context, device, NULL, &error);
    check(error);
    build_kernels(plate);
    plate->now = create_buffer(plate, BYTES);
    plate->next = create_buffer(plate, BYTES);
    plate->sums = create_buffer(plate, sizeof(float) * SIZE);

    static float start[SIZE][SIZE];
    for (int y = 0; y < SIZE; y++)
        for (int x = 0; x < SIZE; x++)
            start[y][x] = (float)(sin(ANGLE * x) * sin(ANGLE * y));
    check(clEnqueueWriteBuffer(plate->queue, plate->now, CL_TRUE, 0, BYTES, start, 0, NULL, NULL));
}

static void plate_deinit(struct plate *plate)
{
    check(clReleaseMemObject(plate->now));
    check(clReleaseMemObject(plate->next));
    check(clReleaseMemObject(plate->sums));
    check(clReleaseKernel(plate->diffuse));
    check(clReleaseKernel(plate->cool_edges));
    check(clReleaseKernel(plate->sum_squares));
    check(clReleaseCommandQueue(plate->queue));
    check(clReleaseContext(plate->context));
}

static void step(struct plate *plate)
{
    const size_t corner[] = {1, 1}, inside[] = {SIZE - 2, SIZE - 2}, side = SIZE;
    cl_command_queue queue = plate->queue;
    cl_mem now = plate->now, next = plate->next;

    check(clSetKernelArg(plate->diffuse, 0, sizeof(cl_mem), &now));
    check(clSetKernelArg(plate->diffuse, 1, sizeof(cl_mem), &next));
    check(clEnqueueNDRangeKernel(queue, plate->diffuse, 2, corner, inside, NULL, 0, NULL, NULL));
    check(clSetKernelArg(plate->cool_edges, 0, sizeof(cl_mem), &next));
    check(clEnqueueNDRangeKernel(queue, plate->cool_edges, 1, NULL, &side, NULL, 0, NULL, NULL));
    plate->now = next;
    plate->next = now;
}

static double measure_energy(const struct plate *plate)
{
    const size_t rows = SIZE;
    cl_command_queue queue = plate->queue;
    float sums[SIZE];

    check(clSetKernelArg(plate->sum_squares, 0, sizeof(cl_mem), &plate->now));
    check(clSetKernelArg(plate->sum_squares, 1, sizeof(cl_mem), &plate->sums));
    check(clEnqueueNDRangeKernel(queue, plate->sum_squares, 1, NULL, &rows, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, plate->sums, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    double energy = 0;
    for (int y = 0; y < SIZE; y++)
        energy += sums[y];
    return energy;
}

/* Returns the energy that is left. */
static double solve(struct plate *plate)
{
    double energy = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS_PER_ROUND; i++)
            step(plate);
        energy = measure_energy(plate);
    }
    return energy;
}

int main(void)
{
    struct plate plate;
    plate_init(&plate);
    double before = measure_energy(&plate);
    double left = solve(&plate) / before;
    plate_deinit(&plate);

    int steps = ROUNDS * STEPS_PER_ROUND;
    double exact = pow(1 - 4 * RATE * (1 - cos(ANGLE)), 2 * steps);
    bool right = fabs(left - exact) < 1e-4;
    printf("%.1f%% of the energy is left after %d steps: %s\n", 100 * left, steps,
           right ? "correct" : "WRONG");
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
