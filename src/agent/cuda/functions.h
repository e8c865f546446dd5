/* The driver's and the runtime's functions that the agent hooks. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/details.h"

struct cuda_function {
    /* CUPTI's name for it, or NULL when it is not hooked. */
    const char *name;
    /* Its wire id, once it has been called. */
    _Atomic uint32_t id;
    uint8_t function_class, detail;
    /* The null stream is the thread's own. */
    bool per_thread;
    /* The device's records carry its calls' ids. */
    bool issues_work;
};

/* Asks CUPTI which functions there are. */
bool cuda_functions_init(void);

/* Turns the hooks on or off. */
bool cuda_functions_enable(bool enable);

/* NULL for a function that is not hooked. */
struct cuda_function *cuda_function_find(CUpti_CallbackDomain domain, CUpti_CallbackId callback);

/* All versions of a function get one wire id, under the name that programs write. */
uint32_t cuda_function_id(struct cuda_function *function);
