/* What the floors share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cupti.h>

/* A floor that half works would be too low, so any failure ends the worker. */
static inline void check(CUptiResult result)
{
    if (result != CUPTI_SUCCESS) {
        fprintf(stderr, "floor: CUPTI error %d\n", (int)result);
        _exit(EXIT_FAILURE);
    }
}

static inline void enable_launch_callbacks(CUpti_SubscriberHandle subscriber)
{
    const CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API;
    for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name;
        if (cuptiGetCallbackName(domain, id, &name) == CUPTI_SUCCESS && strstr(name, "Launch"))
            check(cuptiEnableCallback(1, subscriber, domain, id));
    }
}
