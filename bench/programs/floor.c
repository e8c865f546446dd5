/*
 * The floor: the least that a CUPTI tracer with a timeline and launch callbacks can cost. It takes
 * kernel, copy and fill records and the driver's launch callbacks, and does nothing with them.
 * With FLOOR_EVERY_CALL set it takes every callback of the driver and the runtime.
 * The driver loads it through CUDA_INJECTION64_PATH.
 */
#include "floor.h"

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

int InitializeInjection(void)
{
    static CUpti_SubscriberHandle subscriber;
    if (subscriber)
        return 1;
    check(cuptiSubscribe(&subscriber, on_call, NULL));
    enable_records();
    if (getenv("FLOOR_EVERY_CALL")) {
        check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
        check(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
    } else {
        enable_launch_callbacks(subscriber);
    }
    return 1;
}
