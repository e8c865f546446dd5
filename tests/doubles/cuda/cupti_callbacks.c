/* CUPTI's subscriber, callbacks and ids. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "cupti_double.h"

enum {
    DOMAIN_COUNT = 7,
    DOMAIN_STATE = 6,
    MAX_CALLBACKS = 1024
};

struct enumerator {
    uint32_t value;
    const char *name;
};

static const struct enumerator driver_callbacks[] = {
#include "driver_callbacks.inc"
};

static const struct enumerator runtime_callbacks[] = {
#include "runtime_callbacks.inc"
};

struct CUpti_Subscriber_st {
    CUpti_CallbackFunc function;
    void *context;
    atomic_bool enabled[DOMAIN_COUNT][MAX_CALLBACKS];
};

static struct CUpti_Subscriber_st the_subscriber;
static atomic_bool has_subscriber;
static _Atomic uint32_t next_correlation;
static _Thread_local uint32_t correlation, depth;
/* Reported calls of the driver that have not returned. CUPTI breaks if their hooks go off. */
static _Atomic uint32_t open_calls[MAX_CALLBACKS];

uint32_t callbacks_correlation(void)
{
    return depth ? correlation : 0;
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId callback, const void *data)
{
    if (the_subscriber.enabled[domain][callback])
        the_subscriber.function(the_subscriber.context, domain, callback, data);
}

static void on_call(struct api_call *call)
{
    bool is_entry = call->data.callbackSite == CUPTI_API_ENTER;
    if (is_entry) {
        call->is_reported = the_subscriber.enabled[call->domain][call->callback];
        /* A nested call has the id of the call around it, and 0 is never one. */
        if (call->is_reported && depth++ == 0)
            while ((correlation = next_correlation++) == 0)
                continue;
        call->data.correlationId = correlation;
    }
    if (!call->is_reported)
        return;
    if (call->domain == CUPTI_CB_DOMAIN_DRIVER_API)
        open_calls[call->callback] += is_entry ? 1 : UINT32_MAX;
    notify(call->domain, call->callback, &call->data);
    if (!is_entry)
        depth--;
}

static void on_resource(CUpti_CallbackId callback, CUpti_ResourceData *data)
{
    notify(CUPTI_CB_DOMAIN_RESOURCE, callback, data);
}

static void on_work(const struct operation *operation, CUstream stream, uint64_t start)
{
    if (operation->kind == OPERATION_HOST_FUNCTION)
        return;
    activity_record(operation, stream, start);
    sampling_record(operation, stream, start);
    profiler_record(operation, stream, start);
}

void callbacks_fail_fatally(void)
{
    struct {
        CUptiResult result;
        const char *message;
    } state = {CUPTI_ERROR_UNKNOWN, "the double gave up"};
    notify((CUpti_CallbackDomain)DOMAIN_STATE, 1, &state);
    cuptiFinalize();
}

/* For programs that test when the agent lets go. */
bool double_is_hooked(CUpti_CallbackId driver_callback);
bool double_is_hooked(CUpti_CallbackId driver_callback)
{
    return the_subscriber.enabled[CUPTI_CB_DOMAIN_DRIVER_API][driver_callback];
}

static void *wake_now_and_then(void *unused)
{
    for (;;)
        sleep_for(NS_PER_S);
    return unused;
}

/* The real libraries have such threads, under the program's name. */
bool double_start_service(uint32_t unused);
bool double_start_service(uint32_t unused)
{
    (void)unused;
    pthread_t thread;
    return pthread_create(&thread, NULL, wake_now_and_then, NULL) == 0;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    FAIL_IF_ASKED();
    *version = (uint32_t)double_setting("CUDA_DOUBLE_CUPTI", DOUBLE_MAJOR == 13 ? 130001 : 26);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    static const struct observer observer = {on_call, on_resource, on_work,
                                             activity_traces_whole_graphs};
    FAIL_IF_ASKED();
    if (double_setting("CUDA_DOUBLE_DRIVER", 13000) / 1000 < DOUBLE_MAJOR)
        return CUPTI_ERROR_NOT_INITIALIZED;
    if (atomic_exchange(&has_subscriber, true))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    the_subscriber.function = callback;
    the_subscriber.context = userdata;
    next_correlation = (uint32_t)double_setting("CUDA_DOUBLE_FIRST_ID", 1);
    *subscriber = &the_subscriber;
    double_observe(&observer);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    for (size_t domain = 0; domain < DOMAIN_COUNT; domain++)
        for (size_t callback = 0; callback < MAX_CALLBACKS; callback++)
            subscriber->enabled[domain][callback] = false;
    has_subscriber = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    activity_shut_down();
    return cuptiUnsubscribe(&the_subscriber);
}

/* CUPTI leaves it undefined if two threads switch hooks or ask about them at once. */
static void use_hooks(uint64_t duration_ns)
{
    static atomic_flag is_in_use = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_in_use))
        abort();
    if (duration_ns)
        sleep_for(duration_ns);
    atomic_flag_clear(&is_in_use);
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    FAIL_IF_ASKED();
    if (cbid > double_setting("CUDA_DOUBLE_LAST_CALLBACK", MAX_CALLBACKS))
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!has_subscriber || !subscriber || cbid >= MAX_CALLBACKS)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (!enable && domain == CUPTI_CB_DOMAIN_DRIVER_API && open_calls[cbid])
        abort();
    use_hooks(enable ? 0 : (uint64_t)double_setting("CUDA_DOUBLE_UNHOOK_NS", 0));
    subscriber->enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle subscriber,
                              CUpti_CallbackDomain domain)
{
    FAIL_IF_ASKED();
    if (!has_subscriber || !subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    use_hooks(0);
    for (size_t callback = 0; callback < MAX_CALLBACKS; callback++)
        subscriber->enabled[domain][callback] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackState(uint32_t *enable, CUpti_SubscriberHandle subscriber,
                                  CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    FAIL_IF_ASKED();
    if (!has_subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    use_hooks(0);
    *enable = subscriber->enabled[domain][cbid];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    FAIL_IF_ASKED();
    bool is_driver = domain == CUPTI_CB_DOMAIN_DRIVER_API;
    const struct enumerator *table = is_driver ? driver_callbacks : runtime_callbacks;
    size_t count = is_driver ? ARRAY_LENGTH(driver_callbacks) : ARRAY_LENGTH(runtime_callbacks);
    if (cbid >= count || table[cbid].value != cbid)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = strstr(table[cbid].name, "CBID_") + strlen("CBID_");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    static const struct enumerator results[] = {
#include "cupti_results.inc"
    };
    FAIL_IF_ASKED();
    for (size_t i = 0; i < ARRAY_LENGTH(results); i++) {
        if (results[i].value == result) {
            *str = results[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp)
{
    FAIL_IF_ASKED();
    *timestamp = double_now();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    FAIL_IF_ASKED();
    *deviceId = context->device;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetStreamIdEx(CUcontext context, CUstream stream, uint8_t perThreadStream,
                               uint32_t *streamId)
{
    FAIL_IF_ASKED();
    CUstream resolved = double_stream(stream, perThreadStream);
    if (resolved->context != context)
        return CUPTI_ERROR_INVALID_STREAM;
    *streamId = resolved->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphId(CUgraph graph, uint32_t *pId)
{
    FAIL_IF_ASKED();
    *pId = graph->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    FAIL_IF_ASKED();
    *nodeId = node->id;
    return CUPTI_SUCCESS;
}
