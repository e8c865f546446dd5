/* Helpers over the driver API, so that the same scenes run on a GPU and on the double. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#define CHECK(call) gpu_check((int)(call), #call)
void gpu_check(int result, const char *call);

/* Keeps a function, and the line of each call in it, on the stack. */
#define SITE __attribute__((noinline))

struct gpu {
    CUcontext context;
    CUmodule module;
    CUstream stream;
    /* They do nothing, under two names. */
    CUfunction empty, other;
    /* Runs for as many nanoseconds as its argument says. */
    CUfunction spin;
    /* Adds 1 to the integer that its argument points to. */
    CUfunction increment;
};

/* Makes the device's primary context current. */
void gpu_open(struct gpu *gpu, int ordinal);
void gpu_load_module(struct gpu *gpu);

/* One thread of one block. */
void gpu_launch(CUfunction kernel, CUstream stream, uint64_t argument);
void gpu_launch_many(CUfunction kernel, CUstream stream, long count);

struct scene {
    const char *name;
    void (*play)(long argument);
};

/* Each ends with a null name. */
extern const struct scene work_scenes[], copy_scenes[], counted_scenes[], graph_scenes[],
    hang_scenes[], process_scenes[], sampled_scenes[];
