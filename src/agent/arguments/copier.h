/* Copies a call's arguments as base/signature.h describes. One copier serves one thread. */
#pragma once

#include <stdbool.h>

#include "agent/arguments/calls.h"

struct copier;

/* NULL when memory ran out. free() ends it. */
struct copier *copier_create(void);

/* The bytes last until the next copy. Both may change errno. */
struct call_bytes copier_inputs(struct copier *copier, const struct api_call *call);
struct call_bytes copier_outputs(struct copier *copier, const struct api_call *call,
                                 bool has_succeeded);
