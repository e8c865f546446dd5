#include <cudaProfiler.h>
#include <string.h>

#include "base/clock.h"
#include "gpu.h"
#include "script.h"

enum {
    /* More than any GPU has multiprocessors, and few enough to run all at once. */
    WIDE_GRID = 1024
};

static struct gpu gpu;
static CUdeviceptr counter;
static CUgraphExec executable;

void device_open(void)
{
    gpu_open(&gpu, 0);
    CHECK(cuMemAlloc(&counter, sizeof(uint64_t)));
}

void device_wait(void)
{
    if (gpu.stream)
        CHECK(cuStreamSynchronize(gpu.stream));
}

SITE static void capture(void)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    gpu_launch(gpu.increment, gpu.stream, counter); /* line: captured */
    CHECK(cuStreamEndCapture(gpu.stream, &graph));
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
}

SITE static void spin_wide(uint64_t ns)
{
    CHECK(cuLaunchKernel(gpu.spin, WIDE_GRID, 1, 1, 1, 1, 1, 0, gpu.stream, (void *[]){&ns}, NULL));
}

static bool do_once(const char *word, long number)
{
    if (strcmp(word, "hold") == 0)
        gpu_launch(gpu.spin, gpu.stream, 200 * NS_PER_MS);
    else if (strcmp(word, "spin") == 0)
        gpu_launch(gpu.spin, gpu.stream, number * NS_PER_MS); /* line: narrow */
    else if (strcmp(word, "spin-wide") == 0)
        spin_wide(number * NS_PER_MS); /* line: wide */
    else if (strcmp(word, "capture") == 0)
        capture();
    else if (strcmp(word, "profiler-start") == 0)
        CHECK(cuProfilerStart());
    else if (strcmp(word, "profiler-stop") == 0)
        CHECK(cuProfilerStop());
    else
        return false;
    return true;
}

bool device_do(const char *word, long number)
{
    if (strcmp(word, "launch") == 0) {
        for (long i = 0; i < number; i++)
            gpu_launch(gpu.increment, gpu.stream, counter);
    } else if (strcmp(word, "other") == 0) {
        gpu_launch_many(gpu.other, gpu.stream, number);
    } else if (strcmp(word, "replay") == 0) {
        for (long i = 0; i < number; i++)
            CHECK(cuGraphLaunch(executable, gpu.stream)); /* line: replay */
    } else {
        return do_once(word, number);
    }
    return true;
}
