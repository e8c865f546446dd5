#include <cudaProfiler.h>
#include <cupti_driver_cbid.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "gpu.h"
#include "script.h"

enum {
    /* More than any GPU has multiprocessors, and few enough to run all at once. */
    WIDE_GRID = 1024,
    FLOOD_THREADS = 3,
    FLOOD_BURST = 20,
};

static struct gpu gpu;
static CUdeviceptr counter;
static CUgraphExec executable;
static pthread_t flood_threads[FLOOD_THREADS];
static atomic_bool is_flooding;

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

/* Launches and waits without a pause, so that windows open and close in the middle of calls. */
static void *flood(void *unused)
{
    CUstream stream;
    CHECK(cuCtxSetCurrent(gpu.context));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    while (is_flooding) {
        gpu_launch_many(gpu.empty, stream, FLOOD_BURST);
        gpu_launch(gpu.spin, stream, 200 * NS_PER_US);
        CHECK(cuStreamSynchronize(stream));
    }
    return unused;
}

static void set_flood(bool is_on)
{
    is_flooding = is_on;
    for (size_t i = 0; i < FLOOD_THREADS; i++)
        CHECK(is_on ? pthread_create(&flood_threads[i], NULL, flood, NULL)
                    : pthread_join(flood_threads[i], NULL));
}

static void *sleep_until_woken(void *unused)
{
    static sem_t never_posted;
    CHECK(sem_init(&never_posted, 0, 0) || sem_wait(&never_posted));
    return unused;
}

static void *sleep_for_an_hour(void *unused)
{
    static sem_t never_posted;
    struct timespec limit = timespec_of(clock_read(CLOCK_REALTIME) + 3600 * NS_PER_S);
    CHECK(sem_init(&never_posted, 0, 0) || sem_timedwait(&never_posted, &limit));
    return unused;
}

static void *read_pipe(void *unused)
{
    int ends[2];
    CHECK(pipe(ends) || read(ends[0], ends, 1));
    return unused;
}

/* A thread that has made no CUDA call yet. */
static void add_bystander(void *(*wait)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait, NULL) || pthread_detach(thread));
}

/* Only the double can tell. A GPU's CUPTI is given some time, and then taken to agree. */
static bool ask_double(const char *function, uint32_t argument, bool on_gpu)
{
    void *cupti = dlopen("libcupti.so.13", RTLD_LAZY | RTLD_NOLOAD);
    bool (*ask)(uint32_t) = cupti ? dlsym(cupti, function) : NULL;
    for (int i = 0; i < 3; i++) {
        sleep_for((ask ? 5 : 100) * NS_PER_MS);
        CHECK(cuStreamSynchronize(gpu.stream));
    }
    return ask ? ask(argument) : on_gpu;
}

static bool is_hooked(uint32_t callback, bool on_gpu)
{
    return ask_double("double_is_hooked", callback, on_gpu);
}

static void await_unhooked(uint32_t callback)
{
    while (is_hooked(callback, false))
        continue;
}

static void await_free_counters(void)
{
    while (ask_double("double_counters_are_taken", 0, false))
        continue;
}

/* On a stream that nothing waits for. */
static void spin_aside(uint64_t ns)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    gpu_launch(gpu.spin, stream, ns);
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
    else if (strcmp(word, "fill") == 0)
        CHECK(cuMemsetD8Async(counter, 0, sizeof(uint64_t), gpu.stream));
    else if (strcmp(word, "flood") == 0)
        set_flood(number);
    else if (strcmp(word, "await-rest") == 0)
        await_unhooked(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
    else if (strcmp(word, "await-parting") == 0)
        await_unhooked(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2);
    else if (strcmp(word, "expect-no-parting") == 0)
        CHECK(!is_hooked(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, true));
    else if (strcmp(word, "expect-no-rest") == 0)
        CHECK(!is_hooked(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, true));
    else if (strcmp(word, "await-free-counters") == 0)
        await_free_counters();
    else if (strcmp(word, "stall-cupti") == 0)
        ask_double("double_stall", (uint32_t)number, false);
    else if (strcmp(word, "vendor-thread") == 0)
        CHECK(!ask_double("double_start_service", 0, true));
    else if (strcmp(word, "sleeper") == 0)
        add_bystander(sleep_until_woken);
    else if (strcmp(word, "timed-sleeper") == 0)
        add_bystander(sleep_for_an_hour);
    else if (strcmp(word, "reader") == 0)
        add_bystander(read_pipe);
    else if (strcmp(word, "spin-aside") == 0)
        spin_aside(number * NS_PER_MS);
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
