/* What the floors share. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cupti.h>

enum {
    BUFFER_SIZE = 1024 * 1024,
    /* Without one, CUPTI's thread gets in the way of replays. */
    FLUSH_PERIOD_MS = 25,
};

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

static inline void CUPTIAPI give_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    if (!*buffer)
        check(CUPTI_ERROR_OUT_OF_MEMORY);
    *size = BUFFER_SIZE;
    *max_records = 0;
}

static inline void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer,
                                        size_t size, size_t used)
{
    (void)context, (void)stream, (void)size, (void)used;
    free(buffer);
}

static inline void enable_records(void)
{
    check(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY));
    check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    check(cuptiActivityFlushPeriod(FLUSH_PERIOD_MS));
}
