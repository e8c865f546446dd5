/* The side of XPTI that feeds streams, which the agent calls and the dispatcher implements. */
#pragma once

#include <kernpath/subscriber.h>

#define XPTI_DISPATCHER_FILE_NAME "libxptifw.so"
#define XPTI_DISPATCHER_VARIABLE "XPTI_FRAMEWORK_DISPATCHER"
/* Libraries, with commas between. */
#define XPTI_SUBSCRIBERS_VARIABLE "XPTI_SUBSCRIBERS"
#define XPTI_ENABLE_VARIABLE "XPTI_TRACE_ENABLE"

enum {
    XPTI_ALGORITHM_EVENT = 2,
    XPTI_ACTIVE = 1,
};

/* Tracing is on unless the variable has a value other than 1 or true. */
bool xpti_is_enabled_by_environment(void);

/* Each user of the dispatcher brackets its use with these. */
XPTI_PUBLIC void xptiFrameworkInitialize(void);
XPTI_PUBLIC void xptiFrameworkFinalize(void);

/* These call every subscriber's xptiTraceInit() and xptiTraceFinish(). */
XPTI_PUBLIC xpti_result xptiInitialize(const char *stream, uint32_t major, uint32_t minor,
                                       const char *version);
XPTI_PUBLIC void xptiFinalize(const char *stream);

XPTI_PUBLIC bool xptiTraceEnabled(void);
/* Whether a callback is registered. Type 0 stands for any. */
XPTI_PUBLIC bool xptiCheckTraceEnabled(uint16_t stream, uint16_t type);

XPTI_PUBLIC uint64_t xptiGetUniqueId(void);
XPTI_PUBLIC struct xpti_event *xptiMakeEvent(const char *name, struct xpti_payload *payload,
                                             uint16_t type, int activity, uint64_t *instance);
XPTI_PUBLIC xpti_result xptiNotifySubscribers(uint8_t stream, uint16_t type,
                                              struct xpti_event *parent, struct xpti_event *event,
                                              uint64_t instance, const void *data);
