/*
 * xpti_cuda_plugin before|after [finalizes]: a stand-in for DPC++'s CUDA plugin. Before or after
 * cuInit(), it announces the two CUDA streams and asks CUPTI for every driver call, heedless of the
 * answers. Newer plugins also unsubscribe and finalize, from a destructor.
 */
#include <cupti.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cuda/gpu.h"
#include "base/xpti.h"

static const char *const streams[] = {"sycl.experimental.cuda.call",
                                      "sycl.experimental.cuda.debug"};
static struct xpti_event *parents[2];
static CUpti_SubscriberHandle subscriber;
static bool finalizes;

static void *function_in(const char *file, const char *name)
{
    void *library = dlopen(file, RTLD_LAZY);
    void *function = library ? dlsym(library, name) : NULL;
    gpu_check(function == NULL, name);
    return function;
}

#define CUPTI(name) ((__typeof__(&(name)))function_in("libcupti.so.13", #name))
#define XPTI(name) ((__typeof__(&(name)))function_in(getenv(XPTI_DISPATCHER_VARIABLE), #name))

static void on_call(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data)
{
    (void)context, (void)domain;
    static _Thread_local uint64_t instance;
    const CUpti_CallbackData *call = data;
    bool is_end = call->callbackSite == CUPTI_API_EXIT;
    if (!is_end)
        instance = XPTI(xptiGetUniqueId)();
    struct xpti_function function = {id, call->functionName, (void *)call->functionParams,
                                     call->functionReturnValue, call->context};
    const uint16_t types[] = {XPTI_FUNCTION_BEGIN, XPTI_FUNCTION_WITH_ARGS_BEGIN};
    const void *payloads[] = {function.name, &function};
    for (int i = 0; i < 2; i++) {
        uint8_t stream = XPTI(xptiRegisterStream)(streams[i]);
        XPTI(xptiNotifySubscribers)
        (stream, types[i] + is_end, parents[i], 0, instance, payloads[i]);
    }
}

static void enable_tracing(void)
{
    const char *const names[] = {"CUDA Plugin Layer", "CUDA Plugin Debug Layer"};
    XPTI(xptiFrameworkInitialize)();
    if (!XPTI(xptiTraceEnabled)())
        return;
    for (int i = 0; i < 2; i++) {
        struct xpti_payload payload = {.name = names[i], .flags = XPTI_HAS_NAME};
        uint64_t instance;
        XPTI(xptiRegisterStream)(streams[i]);
        XPTI(xptiInitialize)(streams[i], 0, 1, "0.1");
        parents[i] =
            XPTI(xptiMakeEvent)(names[i], &payload, XPTI_ALGORITHM_EVENT, XPTI_ACTIVE, &instance);
    }
    const CUpti_CallbackDomain driver = CUPTI_CB_DOMAIN_DRIVER_API;
    printf("subscribing gave %d\n", CUPTI(cuptiSubscribe)(&subscriber, on_call, NULL));
    CUPTI(cuptiEnableDomain)(1, subscriber, driver);
    CUPTI(cuptiEnableCallback)(0, subscriber, driver, CUPTI_DRIVER_TRACE_CBID_cuGetErrorString);
    CUPTI(cuptiEnableCallback)(0, subscriber, driver, CUPTI_DRIVER_TRACE_CBID_cuGetErrorName);
}

__attribute__((destructor)) static void disable_tracing(void)
{
    if (!finalizes)
        return;
    if (subscriber)
        CUPTI(cuptiUnsubscribe)(subscriber);
    XPTI(xptiFinalize)(streams[0]);
    XPTI(xptiFinalize)(streams[1]);
    XPTI(xptiFrameworkFinalize)();
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "after") == 0)
        CHECK(cuInit(0));
    enable_tracing();
    finalizes = argc > 2;

    struct gpu gpu;
    const char *text;
    gpu_open(&gpu, 0);
    gpu_launch_many(gpu.empty, gpu.stream, 7); /* line: launch */
    CHECK(cuGetErrorName(CUDA_ERROR_INVALID_VALUE, &text));
    CHECK(cuGetErrorString(CUDA_ERROR_INVALID_VALUE, &text));
    CHECK(cuCtxSynchronize());
    puts("done");
    return 0;
}
