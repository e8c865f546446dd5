#include "base/clock.h"
#include "gpu.h"
#include "work.h"

static struct gpu gpu;

void work_open(void)
{
    gpu_open(&gpu, 0);
}

void work_launch(long count)
{
    CHECK(cuCtxSetCurrent(gpu.context));
    gpu_launch_many(gpu.empty, gpu.stream, count);
}

void work_launch_long(void)
{
    gpu_launch(gpu.spin, gpu.stream, 60 * NS_PER_S);
}

void work_wait(void)
{
    CHECK(cuStreamSynchronize(gpu.stream));
}

void work_close(void)
{
    CHECK(cuDevicePrimaryCtxReset(0));
}
