/* What a driver call means to the modes that start and stop a measurement around launches. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/library.h"

enum cuda_role {
    ROLE_NONE,
    ROLE_KERNEL,
    ROLE_GRAPH,
    /* A copy or a fill. */
    ROLE_COPY,
    ROLE_BEGIN_CAPTURE,
    ROLE_END_CAPTURE,
    ROLE_UNLOAD,
    ROLE_END_CONTEXT,
};

/* ROLE_NONE for all but those of a capture, unless PC samples or counters are wanted. */
enum cuda_role cuda_role_of(const char *driver_function);

/* Whether a launch is of a collective. Its ranks wait for each other, so holding one up can hang.
 */
bool cuda_is_collective(const CUpti_CallbackData *call);

/* At a call's exit: whether there is one capture fewer than after its entry. */
bool cuda_has_ended_capture(enum cuda_role role, const CUpti_CallbackData *call);
