/* Copies a call's arguments as base/signature.h describes. One copier serves one thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/arguments/calls.h"

struct copier;

/* NULL when memory ran out. free() ends it. */
struct copier *copier_create(void);

bool copier_can_read(struct copier *copier, const void *address, size_t size);

/* The bytes last until the next copy. Any of the three may change errno. */
struct call_bytes copier_inputs(struct copier *copier, const struct api_call *call);
struct call_bytes copier_outputs(struct copier *copier, const struct api_call *call,
                                 bool has_succeeded);
