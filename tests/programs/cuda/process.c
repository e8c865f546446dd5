/* Scenes in which the process ends, forks or profiles itself. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "gpu.h"

static struct gpu gpu;

static void exit_while_running(long milliseconds)
{
    gpu_open(&gpu, 0);
    gpu_launch(gpu.empty, gpu.stream, 0);
    gpu_launch(gpu.spin, gpu.stream, (uint64_t)milliseconds * NS_PER_MS);
}

/* By the signal, or with 0 by _exit(). */
static void die(long signal_number)
{
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, 1000);
    CHECK(cuCtxSynchronize());
    sleep_for(2 * NS_PER_S);
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    if (signal_number) {
        signal((int)signal_number, SIG_DFL);
        raise((int)signal_number);
    }
    _exit(7);
}

static void *launch_in_bursts(void *unused)
{
    CHECK(cuCtxSetCurrent(gpu.context));
    for (int burst = 0; burst < 100; burst++) {
        gpu_launch_many(gpu.other, gpu.stream, 50);
        sleep_for(NS_PER_MS);
    }
    return unused;
}

static void forks(long count)
{
    pthread_t thread;
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, 10);
    CHECK(pthread_create(&thread, NULL, launch_in_bursts, NULL));
    for (long i = 0; i < count; i++) {
        pid_t child = fork();
        if (child == 0)
            exit(EXIT_SUCCESS);
        int status;
        CHECK(waitpid(child, &status, 0) != child || status != 0);
    }
    CHECK(pthread_join(thread, NULL));
    CHECK(cuCtxSynchronize());
}

static long peak_kilobytes(void)
{
    struct rusage usage;
    CHECK(getrusage(RUSAGE_SELF, &usage));
    return usage.ru_maxrss;
}

/* Prints the peak memory after a fifth of the launches and after all. */
static void soak(long count)
{
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, count / 5);
    long early = peak_kilobytes();
    gpu_launch_many(gpu.empty, gpu.stream, count - count / 5);
    CHECK(cuCtxSynchronize());
    printf("%ld %ld\n", early, peak_kilobytes());
}

static void *cupti_function(const char *name)
{
    void *library = dlopen("libcupti.so.13", RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    CHECK(function == NULL);
    return function;
}

#define CUPTI(name) ((__typeof__(&(name)))cupti_function(#name))

static void ignore_callback(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId callback,
                            const void *data)
{
    (void)context, (void)domain, (void)callback, (void)data;
}

static void lend_buffer(uint8_t **records, size_t *size, size_t *max_records)
{
    *size = 1 << 16;
    *records = malloc(*size);
    *max_records = 0;
}

static void discard_buffer(CUcontext context, uint32_t stream, uint8_t *records, size_t size,
                           size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(records);
}

static void rival_first(long unused)
{
    (void)unused;
    CUpti_SubscriberHandle subscriber;
    CHECK(CUPTI(cuptiSubscribe)(&subscriber, ignore_callback, NULL));
    gpu_open(&gpu, 0);
    gpu_launch(gpu.empty, gpu.stream, 0);
    CHECK(cuCtxSynchronize());
}

enum rival_move {
    TAKES_BUFFERS,
    DISABLES_KERNELS,
    FINALIZES,
};

static void rival_midway(long move)
{
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, 20);
    CHECK(cuCtxSynchronize());
    CHECK(CUPTI(cuptiActivityFlushAll)(0));

    CUpti_SubscriberHandle subscriber;
    printf("subscribing gave %d\n", CUPTI(cuptiSubscribe)(&subscriber, ignore_callback, NULL));
    if (move == TAKES_BUFFERS)
        CHECK(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, discard_buffer));
    else if (move == DISABLES_KERNELS)
        CHECK(CUPTI(cuptiActivityDisable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    else if (move == FINALIZES)
        CHECK(CUPTI(cuptiFinalize)());
    gpu_launch_many(gpu.other, gpu.stream, 20);
    CHECK(cuCtxSynchronize());
}

const struct scene process_scenes[] = {
    {"exit-while-running", exit_while_running},
    {"die", die},
    {"forks", forks},
    {"soak", soak},
    {"rival-first", rival_first},
    {"rival-midway", rival_midway},
    {NULL, NULL},
};
