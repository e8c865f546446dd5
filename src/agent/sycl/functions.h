/* The streams name their functions anew in each call, and any version may bring more. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "agent/arguments/table.h"
#include "base/vocabulary.h"

struct sycl_function {
    uint32_t id;
    /* It hands a command to a queue. */
    bool is_enqueue;
    /* Owned by ur_arguments.c. `layout` is set before `is_checked`. */
    const struct api_function *_Atomic layout;
    atomic_bool is_checked;
};

/* Defines it on first use, and takes no lock after that. NULL, and counted, if there is no room. */
struct sycl_function *sycl_function(enum source source, const char *name);
