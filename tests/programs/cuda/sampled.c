/* Scenes of PC sampling. A spinning kernel gets samples in proportion to its time. */
#include <kernpath/kernpath.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "base/clock.h"
#include "gpu.h"

static struct gpu gpu;

#define SPIN(ms) gpu_launch(gpu.spin, gpu.stream, (uint64_t)(ms)*NS_PER_MS)

static void wait_for_stream(void)
{
    CHECK(cuStreamSynchronize(gpu.stream));
}

static void steady(long launches)
{
    gpu_open(&gpu, 0);
    for (long i = 0; i < launches; i++) {
        SPIN(50);
        wait_for_stream();
    }
}

/* The program itself waits only at the end. */
static void regions(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    kernpath_region_push("outer");
    SPIN(60); /* line: first of outer */
    SPIN(20); /* line: second of outer */
    kernpath_region_push("inner");
    SPIN(40); /* line: inner */
    kernpath_region_pop();
    kernpath_region_pop();
    SPIN(20); /* line: outside */
    wait_for_stream();
}

static void *spin_in_region(void *unused)
{
    CHECK(cuCtxSetCurrent(gpu.context));
    SPIN(20);
    return unused;
}

/* Another thread, which is in no region, launches while this one's is open. */
static void shared_region(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    kernpath_region_push("shared");
    SPIN(40);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin_in_region, NULL));
    CHECK(pthread_join(thread, NULL));
    kernpath_region_pop();
}

static void window(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    for (int i = 0; i < 2; i++) {
        SPIN(100);
        kernpath_start();
        SPIN(20);
        kernpath_stop();
    }
    SPIN(100);
    wait_for_stream();
}

/* All that would wait, start or stop happens while a stream is captured, and so does a drain. */
static void busy_capture(long has_warm_up)
{
    gpu_open(&gpu, 0);
    kernpath_start();
    if (has_warm_up)
        SPIN(20);
    CHECK(cuStreamBeginCapture(gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    kernpath_region_push("captured");
    SPIN(40);
    kernpath_sample();
    kernpath_region_pop();
    kernpath_stop();
    kernpath_start();
    sleep_for(400 * NS_PER_MS);
    CUgraph graph;
    CHECK(cuStreamEndCapture(gpu.stream, &graph));

    CUgraphExec executable;
    CHECK(cuGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < 2; i++)
        CHECK(cuGraphLaunch(executable, gpu.stream));
    wait_for_stream();
    CHECK(cuGraphExecDestroy(executable));
    CHECK(cuGraphDestroy(graph));
}

static void collective(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, gpu.module, "ncclDevKernel"));
    gpu_launch_many(kernel, gpu.stream, 3);
    SPIN(20);
}

static void unload(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    for (int i = 0; i < 2; i++) {
        SPIN(20);
        wait_for_stream();
        CHECK(cuModuleUnload(gpu.module));
        gpu_load_module(&gpu);
        CHECK(cuModuleGetFunction(&gpu.spin, gpu.module, "spin"));
    }
}

static void reset(long unused)
{
    (void)unused;
    for (int i = 0; i < 2; i++) {
        gpu_open(&gpu, 0);
        SPIN(20);
        CHECK(cuDevicePrimaryCtxReset(0));
    }
}

static void two_devices(long unused)
{
    (void)unused;
    for (int ordinal = 0; ordinal < 2; ordinal++) {
        gpu_open(&gpu, ordinal);
        SPIN(20 << ordinal);
        wait_for_stream();
    }
}

static void spin_in(const char *region, const struct gpu *device, long ms)
{
    kernpath_region_push(region);
    gpu_launch(device->spin, device->stream, (uint64_t)ms * NS_PER_MS);
    kernpath_region_pop();
}

static void *wait_for_peer(void *is_open)
{
    const long a_day_in_ms = 86400000;
    struct gpu own;
    gpu_open(&own, 1);
    CHECK(sem_post(is_open));
    spin_in("early", &own, a_day_in_ms);
    return NULL;
}

/* Another thread's device runs a kernel that does not end, as a collective that lacks its peer. */
static void late_peer(long unused)
{
    (void)unused;
    gpu_open(&gpu, 0);
    spin_in("late", &gpu, 20);
    static sem_t is_open;
    pthread_t thread;
    CHECK(sem_init(&is_open, 0, 0));
    CHECK(pthread_create(&thread, NULL, wait_for_peer, &is_open));
    CHECK(sem_wait(&is_open));
    sleep_for(300 * NS_PER_MS);
    spin_in("late", &gpu, 40);
}

static void unfinished(long ms)
{
    steady(1);
    SPIN(ms);
}

static void killed(long launches)
{
    steady(launches);
    sleep_for(NS_PER_S);
    raise(SIGKILL);
}

static void killed_after_sample(long launches)
{
    steady(launches - 1);
    SPIN(50);
    kernpath_sample();
    raise(SIGKILL);
}

const struct scene sampled_scenes[] = {
    {"sampled", steady},
    {"sampled-regions", regions},
    {"sampled-shared-region", shared_region},
    {"sampled-window", window},
    {"sampled-capture", busy_capture},
    {"sampled-collective", collective},
    {"sampled-unload", unload},
    {"sampled-reset", reset},
    {"sampled-two-devices", two_devices},
    {"sampled-late-peer", late_peer},
    {"sampled-unfinished", unfinished},
    {"sampled-killed", killed},
    {"sampled-killed-after-sample", killed_after_sample},
    {0},
};
