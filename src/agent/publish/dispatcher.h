/* The process's one XPTI dispatcher: the program's own where it has one, else kernpath's. */
#pragma once

#include "base/xpti.h"

#define DISPATCHER_FUNCTIONS(X)                                                                    \
    X(CheckTraceEnabled)                                                                           \
    X(Finalize)                                                                                    \
    X(FrameworkInitialize)                                                                         \
    X(GetStashedTuple)                                                                             \
    X(GetUniqueId)                                                                                 \
    X(Initialize)                                                                                  \
    X(LookupObject)                                                                                \
    X(LookupString)                                                                                \
    X(MakeEvent)                                                                                   \
    X(NotifySubscribers)                                                                           \
    X(QueryMetadata)                                                                               \
    X(QueryPayload)                                                                                \
    X(RegisterCallback)                                                                            \
    X(RegisterStream)                                                                              \
    X(TraceEnabled)

struct dispatcher {
#define DECLARE(name) __typeof__(&xpti##name) name; /* NOLINT(bugprone-macro-parentheses) */
    DISPATCHER_FUNCTIONS(DECLARE)
#undef DECLARE
};

/*
 * Loads it if nobody has. NULL when no subscriber is named, when tracing is turned off, or, with a
 * notice, when it cannot be used. It takes the loader's lock and none of the agent's.
 */
const struct dispatcher *dispatcher_find(void);
