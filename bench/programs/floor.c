/*
 * The floor: the least that a CUPTI tracer with a timeline and launch callbacks can cost. It takes
 * kernel, copy and fill records and the driver's launch callbacks, and does nothing with them.
 * With FLOOR_EVERY_CALL set it takes every callback of the driver and the runtime.
 * The driver loads it through CUDA_INJECTION64_PATH.
 */
#include "floor.h"

enum {
    BUFFER_SIZE = 1024 * 1024,
    /* Without one, CUPTI's thread gets in the way of replays. */
    FLUSH_PERIOD_MS = 25,
};

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

static void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    if (!*buffer)
        check(CUPTI_ERROR_OUT_OF_MEMORY);
    *size = BUFFER_SIZE;
    *max_records = 0;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

int InitializeInjection(void)
{
    static CUpti_SubscriberHandle subscriber;
    if (subscriber)
        return 1;
    check(cuptiSubscribe(&subscriber, on_call, NULL));
    check(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    check(cuptiActivityFlushPeriod(FLUSH_PERIOD_MS));
    if (getenv("FLOOR_EVERY_CALL")) {
        check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
        check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    } else {
        enable_launch_callbacks(subscriber);
    }
    return 1;
}
