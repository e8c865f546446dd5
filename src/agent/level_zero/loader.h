/* The program's loader, and the functions that the agent calls in it. */
#pragma once

#include <level_zero/layers/zel_tracing_api.h>
#include <stdbool.h>

#include "agent/level_zero/entry.h"
#include "agent/level_zero/newer.h"

#define L0_IMPORTS(X)                                                                              \
    X(zeCommandListAppendBarrier)                                                                  \
    X(zeCommandListAppendQueryKernelTimestamps)                                                    \
    X(zeCommandListAppendSignalEvent)                                                              \
    X(zeDeviceGetCommandQueueGroupProperties)                                                      \
    X(zeDeviceGetComputeProperties)                                                                \
    X(zeDeviceGetGlobalTimestamps)                                                                 \
    X(zeDeviceGetMemoryProperties)                                                                 \
    X(zeDeviceGetProperties)                                                                       \
    X(zeEventCreate)                                                                               \
    X(zeEventDestroy)                                                                              \
    X(zeEventHostReset)                                                                            \
    X(zeEventPoolCreate)                                                                           \
    X(zeEventPoolDestroy)                                                                          \
    X(zeEventQueryKernelTimestamp)                                                                 \
    X(zeEventQueryStatus)                                                                          \
    X(zeKernelGetProperties)                                                                       \
    X(zeMemAllocHost)                                                                              \
    X(zeMemFree)                                                                                   \
    X(zeMemGetAllocProperties)                                                                     \
    X(zelTracerCreate)                                                                             \
    X(zelTracerSetEnabled)

#define L0_IMPORT_MEMBER(name) __typeof__(name) *(name);
struct l0_imports {
    L0_IMPORTS(L0_IMPORT_MEMBER)
};

/* Constant once l0_loader_open() has succeeded. */
extern struct l0_imports ze;

/* For a call whose failure the program would feel, as it would a leak in its context. */
#define L0_TRY_TWICE(call) ((call) == ZE_RESULT_SUCCESS || (call) == ZE_RESULT_SUCCESS)

/* Keeps the loader from being unloaded. Gives a notice if it fails. */
bool l0_loader_open(const struct l0_found *found);

/* NULL if the loader lacks it. */
void *l0_loader_symbol(const char *name);

/* Visits each core function that the loader can trace, with the function that registers for it. */
void l0_loader_each_function(void (*visit)(const char *name, void *registrar, void *context),
                             void *context);

/* As "ZE_RESULT_ERROR_DEVICE_LOST". */
const char *l0_result_text(ze_result_t result);
