/*
 * notify DISPATCHER: prints the nanoseconds of CPU time that it takes to notify one empty callback,
 * as the best of a few batches.
 */
#include <dlfcn.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/macros.h"
#include "xptifw/api.h"

enum {
    BATCHES = 5,
    BATCH_SIZE = 200000
};

#define FUNCTION(name) ((__typeof__(&(name)))dlsym(dispatcher, #name))

static long heard;

static void hear(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                 uint64_t instance, const void *data)
{
    (void)type, (void)parent, (void)event, (void)instance, (void)data;
    heard++;
}

int main(int argc, char **argv)
{
    void *dispatcher = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
    if (!dispatcher) {
        fprintf(stderr, "%s\n", argc == 2 ? dlerror() : "usage: notify DISPATCHER");
        return 1;
    }
    FUNCTION(xptiFrameworkInitialize)();
    FUNCTION(xptiForceSetTraceEnabled)(true);
    uint8_t stream = FUNCTION(xptiRegisterStream)("bench");
    FUNCTION(xptiRegisterCallback)(stream, XPTI_FUNCTION_BEGIN, hear);
    __typeof__(&xptiNotifySubscribers) notify = FUNCTION(xptiNotifySubscribers);

    uint64_t best = UINT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
        for (uint64_t i = 0; i < BATCH_SIZE; i++)
            notify(stream, XPTI_FUNCTION_BEGIN, NULL, NULL, i, "function");
        uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
        best = MIN_OF(best, spent);
    }
    printf("%.3f\n", (double)best / BATCH_SIZE);
    return heard != BATCHES * BATCH_SIZE;
}
