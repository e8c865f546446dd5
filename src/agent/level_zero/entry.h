/* What the auditor calls in the agent, in place of the program's zeInit and zeInitDrivers. */
#pragma once

#include <stdint.h>

/*
 * The functions that the agent also calls outside its callbacks. Through the loader, the program's
 * own tracers would hear those calls.
 */
#define L0_UNTRACED(X)                                                                             \
    X(zeDeviceGetGlobalTimestamps)                                                                 \
    X(zeEventDestroy)                                                                              \
    X(zeEventHostReset)                                                                            \
    X(zeEventPoolDestroy)                                                                          \
    X(zeEventQueryKernelTimestamp)                                                                 \
    X(zeEventQueryStatus)                                                                          \
    X(zeMemFree)

#define L0_UNTRACED_MEMBER(name) void *(name);

/* The auditor's findings. They are complete once an init has succeeded. */
struct l0_found {
    /* The file name of the loaded loader. */
    const char *loader;
    /* What the tracing layer calls on to, or NULL. */
    L0_UNTRACED(L0_UNTRACED_MEMBER)
};

/* `real` is the function to call. */
int kernpathZeInit(const struct l0_found *found, int (*real)(uint32_t), uint32_t flags);
int kernpathZeInitDrivers(const struct l0_found *found, int (*real)(uint32_t *, void *, void *),
                          uint32_t *count, void *drivers, void *description);
