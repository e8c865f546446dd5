/* memory_scenes SCENE: allocates known amounts from marked lines, and prints "done". */
#include <stdio.h>
#include <string.h>

#include "../cuda/gpu.h"

#define MIB ((size_t)1 << 20)
/* No device has so much, so asking for it harms nobody who shares the device. */
#define IMPOSSIBLE ((size_t)1 << 42)

enum {
    STEPS = 40,
};

static struct gpu gpu;

static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};

static void kinds(void)
{
    CUdeviceptr kept, early, passing, pooled;
    void *pinned;
    CHECK(cuMemAlloc(&kept, 0) - CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemAlloc(&kept, 2 * MIB));  /* line: kept */
    CHECK(cuMemAlloc(&early, 8 * MIB)); /* line: early */
    CHECK(cuMemFree(early));
    CHECK(cuMemAlloc(&passing, 6 * MIB));                 /* line: passing */
    CHECK(cuMemAllocAsync(&pooled, 4 * MIB, gpu.stream)); /* line: pooled */
    CHECK(cuMemFree(passing));
    CHECK(cuMemFreeAsync(pooled, gpu.stream));
    CHECK(cuMemAllocHost(&pinned, 16 * MIB)); /* line: pinned */
    CHECK(cuMemFreeHost(pinned));
}

static void map_and_release(CUdeviceptr address, CUmemGenericAllocationHandle handle)
{
    CHECK(cuMemMap(address, 2 * MIB, 0, handle, 0));
    CHECK(cuMemRelease(handle));
}

static void mapped(void)
{
    CUdeviceptr range;
    CUmemGenericAllocationHandle handle;
    CHECK(cuMemAddressReserve(&range, 8 * MIB, 0, 0, 0));
    for (size_t piece = 0; piece < 3; piece++) {
        CHECK(cuMemCreate(&handle, 2 * MIB, &on_device, 0)); /* line: released first */
        map_and_release(range + piece * 2 * MIB, handle);
    }
    CHECK(cuMemUnmap(range, 4 * MIB));

    CHECK(cuMemCreate(&handle, 2 * MIB, &on_device, 0)); /* line: unmapped only */
    CHECK(cuMemMap(range, 2 * MIB, 0, handle, 0));
    CHECK(cuMemUnmap(range, 2 * MIB));
    CHECK(cuMemCreate(&handle, 2 * MIB, &on_device, 0)); /* line: never mapped */
    CHECK(cuMemRelease(handle));
}

static void refused(void)
{
    CUdeviceptr model, huge, small;
    CHECK(cuMemAlloc(&model, 8 * MIB));                              /* line: model */
    CHECK(cuMemAlloc(&huge, IMPOSSIBLE) - CUDA_ERROR_OUT_OF_MEMORY); /* line: refused */
    CHECK(cuMemFree(model));
    CHECK(cuMemAlloc(&small, 2 * MIB)); /* line: afterwards */
}

static void retried(void)
{
    CUdeviceptr workspace;
    size_t size = IMPOSSIBLE;
    while (cuMemAlloc(&workspace, size) != CUDA_SUCCESS) /* line: workspace */
        size = 2 * MIB;
}

/* The host gets far ahead of the device. */
static void loop(int growing_steps)
{
    for (int step = 0; step < STEPS; step++) {
        CUdeviceptr history, scratch;
        if (step < growing_steps)
            CHECK(cuMemAllocAsync(&history, 2 * MIB, gpu.stream)); /* line: history */
        CHECK(cuMemAllocAsync(&scratch, 4 * MIB, gpu.stream));     /* line: scratch */
        gpu_launch(gpu.spin, gpu.stream, 2000000);
        gpu_launch(gpu.empty, gpu.stream, 0);
        CHECK(cuMemFreeAsync(scratch, gpu.stream));
    }
}

static void leak(void)
{
    loop(STEPS);
}

static void cache(void)
{
    loop(STEPS / 2);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"kinds", kinds},     {"mapped", mapped}, {"refused", refused},
                  {"retried", retried}, {"leak", leak},     {"cache", cache}};
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(scenes[i].name, argv[1]) != 0)
            continue;
        gpu_open(&gpu, 0);
        scenes[i].play();
        CHECK(cuCtxSynchronize());
        puts("done");
        return 0;
    }
    fputs("usage: memory_scenes SCENE\n", stderr);
    return 2;
}
