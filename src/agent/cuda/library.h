/* CUPTI, loaded at run time. Releases 12 and 13 share every layout that the agent reads. */
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <stdbool.h>
#include <stdint.h>

#define CUPTI_FUNCTIONS(X)                                                                         \
    X(ActivityDisable)                                                                             \
    X(ActivityEnable)                                                                              \
    X(ActivityFlushAll)                                                                            \
    X(ActivityFlushPeriod)                                                                         \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)                                                                \
    X(ActivityRegisterCallbacks)                                                                   \
    X(EnableCallback)                                                                              \
    X(EnableDomain)                                                                                \
    X(Finalize)                                                                                    \
    X(GetCallbackName)                                                                             \
    X(GetCallbackState)                                                                            \
    X(GetDeviceId)                                                                                 \
    X(GetGraphId)                                                                                  \
    X(GetGraphNodeId)                                                                              \
    X(GetResultString)                                                                             \
    X(GetStreamIdEx)                                                                               \
    X(GetTimestamp)                                                                                \
    X(GetVersion)                                                                                  \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)

#define CUPTI_SAMPLING_FUNCTIONS(X)                                                                \
    X(GetCubinCrc)                                                                                 \
    X(PCSamplingDisable)                                                                           \
    X(PCSamplingEnable)                                                                            \
    X(PCSamplingGetData)                                                                           \
    X(PCSamplingGetNumStallReasons)                                                                \
    X(PCSamplingGetStallReasons)                                                                   \
    X(PCSamplingSetConfigurationAttribute)                                                         \
    X(PCSamplingStart)                                                                             \
    X(PCSamplingStop)

struct cupti {
#define DECLARE(name) __typeof__(&cupti##name) name; /* NOLINT(bugprone-macro-parentheses) */
    CUPTI_FUNCTIONS(DECLARE)
    CUPTI_SAMPLING_FUNCTIONS(DECLARE)
#undef DECLARE
    /* NULL before 12.3. */
    CUptiResult (*GetGraphExecId)(CUgraphExec executable, uint32_t *id);
    /* From dlopen(). */
    void *library;
    uint32_t version;
    CUpti_SubscriberHandle subscriber;
};

/* Constant once cupti_open() has succeeded. Only the samplers and counters call it under a lock. */
extern struct cupti cupti;

/* Loads the first CUPTI that works with this driver and subscribes, or tells the user why not. */
bool cupti_open(CUpti_CallbackFunc callback);

/* Adds the functions of PC sampling, or tells the user why not. */
bool cupti_bind_sampling(void);

const char *cupti_result_name(CUptiResult result);

/* Tells the user of the first call that fails. */
bool cupti_check(CUptiResult result, const char *function);
#define CUPTI_TRY(name, ...) cupti_check(cupti.name(__VA_ARGS__), "cupti" #name)

enum {
    CUDA_MAX_DEVICES = 64
};

/* False for a null context. An ordinal is below CUDA_MAX_DEVICES. */
bool cuda_ordinal_of(CUcontext context, uint32_t *ordinal);

/* Found early, since that takes the loader's lock. Constant once cupti_open() has succeeded. */
extern struct cuda_driver {
    __typeof__(&cuCtxPushCurrent_v2) push;
    __typeof__(&cuCtxPopCurrent_v2) pop;
    CUresult (*synchronize)(void);
} cuda_driver;

/* A function of the driver that loaded the agent, or NULL. */
void *cuda_driver_symbol(const char *name);
#define CUDA_DRIVER_FUNCTION(name) ((__typeof__(&(name)))cuda_driver_symbol(#name))
