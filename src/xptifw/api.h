/*
 * The rest of the dispatcher's exports, which only SYCL runtimes and C++ subscribers use. The proxy
 * in a runtime resolves every name or none, so one that is missing turns tracing off in silence.
 */
#pragma once

#include "base/xpti.h"

/* The C++ interfaces, as tracepoints.c imitates them. */
struct xpti_interface;

XPTI_PUBLIC void xptiForceSetTraceEnabled(bool is_enabled);
XPTI_PUBLIC void xptiTraceTryToEnable(void);
XPTI_PUBLIC xpti_result xptiUnregisterStream(const char *name);
XPTI_PUBLIC uint16_t xptiRegisterUserDefinedTracePoint(const char *tool, uint8_t type);
XPTI_PUBLIC uint16_t xptiRegisterUserDefinedEventType(const char *tool, uint8_t type);

XPTI_PUBLIC uint32_t xptiRegisterString(const char *text, char **stored);
XPTI_PUBLIC int32_t xptiRegisterObject(const char *data, size_t size, uint8_t type);

XPTI_PUBLIC uint64_t xptiRegisterPayload(struct xpti_payload *payload);
XPTI_PUBLIC void xptiReleaseEvent(struct xpti_event *event);
XPTI_PUBLIC xpti_result xptiAddMetadata(struct xpti_event *event, const char *key, int32_t value);

XPTI_PUBLIC void xptiSetUniversalId(uint64_t uid);
XPTI_PUBLIC xpti_result xptiStashTuple(const char *key, uint64_t value);
XPTI_PUBLIC void xptiUnstashTuple(void);

/* From here on, new in oneAPI 2025. */
XPTI_PUBLIC struct xpti_interface *xptiCreateTracepoint(const char *function, const char *file,
                                                        uint32_t line, uint32_t column, void *code);
XPTI_PUBLIC xpti_result xptiDeleteTracepoint(struct xpti_interface *tracepoint);
XPTI_PUBLIC struct xpti_interface *xptiLookupPayload(uint64_t uid);
XPTI_PUBLIC struct xpti_interface *xptiLookupEvent(uint64_t uid);

XPTI_PUBLIC struct xpti_interface *xptiRegisterTracepointScope(const char *function,
                                                               const char *file, uint32_t line,
                                                               uint32_t column, void *code);
XPTI_PUBLIC struct xpti_interface *xptiGetTracepointScopeData(void);
XPTI_PUBLIC xpti_result xptiSetTracepointScopeData(struct xpti_interface *tracepoint);
XPTI_PUBLIC void xptiUnsetTracepointScopeData(void);
XPTI_PUBLIC void xptiEnableTracepointScopeNotification(bool is_enabled);
XPTI_PUBLIC bool xptiCheckTracepointScopeNotification(void);

XPTI_PUBLIC uint8_t xptiGetDefaultStreamID(void);
XPTI_PUBLIC xpti_result xptiSetDefaultStreamID(uint8_t stream);
XPTI_PUBLIC uint16_t xptiGetDefaultEventType(void);
XPTI_PUBLIC xpti_result xptiSetDefaultEventType(uint16_t type);
XPTI_PUBLIC uint16_t xptiGetDefaultTraceType(void);
XPTI_PUBLIC xpti_result xptiSetDefaultTraceType(uint16_t type);
