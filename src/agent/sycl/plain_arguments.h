/* Arguments that no header describes. */
#pragma once

#include "agent/arguments/calls.h"
#include "base/xpti.h"

/* What the runtime says of a task: its kernel or purpose, and where it was submitted. */
struct plain_event {
    const char *name, *file;
    uint32_t line;
};

/* `event` may be NULL. The result points into it. */
struct plain_event plain_event_of(const struct xpti_event *event);

/* NULL gives a call without arguments. */
struct api_call plain_event_call(const struct plain_event *event);

/* A call whose arguments are one text, which is read at its end. */
struct api_call plain_text_call(const char *const *text);
