/* What a runtime leaves for later notifications: per thread, and as defaults for the process. */
#include <stdatomic.h>

#include "xptifw/api.h"

#define DEFAULT_STREAM "xpti.framework"

static _Thread_local struct {
    uint64_t uid;
    const char *key;
    uint64_t value;
    struct xpti_interface *scope;
} thread;

static _Atomic uint8_t default_stream;
static _Atomic uint16_t default_event_type = XPTI_ALGORITHM_EVENT;
static _Atomic uint16_t default_trace_type = XPTI_FUNCTION_BEGIN;
static atomic_bool scopes_notify, default_stream_is_open;
static atomic_int users;

void xptiFrameworkInitialize(void)
{
    users++;
}

/* Nothing is freed, because other threads and later destructors may still call in. */
void xptiFrameworkFinalize(void)
{
    if (--users == 0 && atomic_exchange(&default_stream_is_open, false))
        xptiFinalize(DEFAULT_STREAM);
}

uint64_t xptiGetUniversalId(void)
{
    return thread.uid;
}

void xptiSetUniversalId(uint64_t uid)
{
    thread.uid = uid;
}

xpti_result xptiStashTuple(const char *key, uint64_t value)
{
    if (!key)
        return XPTI_FAIL;
    thread.key = key;
    thread.value = value;
    return XPTI_SUCCESS;
}

xpti_result xptiGetStashedTuple(char **key, uint64_t *value)
{
    if (!key || !value)
        return XPTI_INVALID_ARGUMENT;
    if (!thread.key)
        return XPTI_NOT_FOUND;
    *key = (char *)thread.key;
    *value = thread.value;
    return XPTI_SUCCESS;
}

/* The pair stays, as in oneAPI's dispatcher: runtimes unstash before they notify. */
void xptiUnstashTuple(void)
{
}

struct xpti_interface *xptiRegisterTracepointScope(const char *function, const char *file,
                                                   uint32_t line, uint32_t column, void *code)
{
    return thread.scope = xptiCreateTracepoint(function, file, line, column, code);
}

struct xpti_interface *xptiGetTracepointScopeData(void)
{
    return thread.scope;
}

xpti_result xptiSetTracepointScopeData(struct xpti_interface *tracepoint)
{
    if (!tracepoint)
        return XPTI_INVALID_ARGUMENT;
    thread.scope = tracepoint;
    return XPTI_SUCCESS;
}

void xptiUnsetTracepointScopeData(void)
{
    thread.scope = NULL;
}

void xptiEnableTracepointScopeNotification(bool is_enabled)
{
    scopes_notify = is_enabled;
}

bool xptiCheckTracepointScopeNotification(void)
{
    return scopes_notify;
}

/* It is announced at its first use, so a program that has no scopes does not show it. */
uint8_t xptiGetDefaultStreamID(void)
{
    uint8_t none = 0;
    if (!default_stream && atomic_compare_exchange_strong(&default_stream, &none,
                                                          xptiRegisterStream(DEFAULT_STREAM))) {
        default_stream_is_open = true;
        xptiInitialize(DEFAULT_STREAM, 1, 0, "1.0.0");
    }
    return default_stream;
}

xpti_result xptiSetDefaultStreamID(uint8_t stream)
{
    if (!stream || stream == UINT8_MAX)
        return XPTI_INVALID_ARGUMENT;
    default_stream = stream;
    return XPTI_SUCCESS;
}

static xpti_result set_type(_Atomic uint16_t *setting, uint16_t type)
{
    if (!type)
        return XPTI_INVALID_ARGUMENT;
    *setting = type;
    return XPTI_SUCCESS;
}

uint16_t xptiGetDefaultEventType(void)
{
    return default_event_type;
}

xpti_result xptiSetDefaultEventType(uint16_t type)
{
    return set_type(&default_event_type, type);
}

uint16_t xptiGetDefaultTraceType(void)
{
    return default_trace_type;
}

xpti_result xptiSetDefaultTraceType(uint16_t type)
{
    return set_type(&default_trace_type, type);
}
