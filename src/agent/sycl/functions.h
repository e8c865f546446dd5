/* The streams name their functions anew in each call, and any version may bring more. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/arguments/table.h"
#include "base/vocabulary.h"
#include "base/xpti.h"

struct sycl_function {
    uint32_t id;
    /* It hands a command to a queue. */
    bool is_enqueue;
    /* As it was first given. */
    const char *name_address;
    /* Owned by ur_arguments.c. `layout` is set before `is_checked`. */
    const struct api_function *_Atomic layout;
    atomic_bool is_checked;
};

/* Defines it on first use, and takes no lock after that. NULL, and counted, if there is no room. */
struct sycl_function *sycl_function(enum source source, const char *name);

/* The same for a call to the adapter, found faster by its number. */
struct sycl_function *sycl_function_called(const struct xpti_function *call);
