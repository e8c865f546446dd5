/* The driver's and the runtime's functions that the agent hooks. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/arguments/table.h"
#include "agent/cuda/details.h"
#include "agent/cuda/roles.h"
#include "agent/publish/publish.h"

/* What a call tells of a kernel's name. */
enum cuda_naming {
    NAMING_NONE,
    /* CUPTI gives the symbol. */
    NAMING_LAUNCH,
    /* The parameters are a handle to fill in, a module and the name. */
    NAMING_LOOKUP,
};

/* What a call does under --capture=api. */
enum cuda_control {
    CONTROL_NONE,
    CONTROL_START,
    CONTROL_STOP,
};

/* What a call tells of the program's threads, streams and peers (company.h, parting.h, kinds.h). */
enum cuda_watch {
    WATCH_NONE,
    WATCH_THREAD,
    WATCH_CAPTURE,
    WATCH_STREAM_BEGINS,
    WATCH_STREAM_ENDS,
    /* It takes in memory from elsewhere, which may be another device's. */
    WATCH_IMPORT,
};

struct cuda_function {
    /* CUPTI's name for it, or NULL when there is none. */
    const char *name;
    const struct api_table *table;
    /* NULL for a function that is newer than the headers. */
    const struct api_function *description;
    /* Its wire id, once it has been called. */
    _Atomic uint32_t id;
    uint8_t function_class, detail, control, watch;
    /* The null stream is the thread's own. */
    bool per_thread;
    /* The device's records carry its calls' ids. */
    bool issues_work;
    /* --api=work records it. */
    bool is_work;
    /* The work before it has finished when it returns. */
    bool blocks;
    /* It returns something other than a result code. */
    bool has_no_result;
    bool is_published;
    /* It makes nothing that a later window needs, so it is left out between them (rest.h). */
    bool can_rest;
    bool is_hooked;
    enum publish_api streams;
    enum cuda_naming naming;
    enum cuda_role role;
};

/* Asks CUPTI which functions there are. */
bool cuda_functions_init(void);

/*
 * Hooks every function if --api or a subscriber asks, else those of work. Outside a window it
 * leaves out the driver's that can rest.
 */
bool cuda_functions_enable(bool is_in_window);

/* These hook and unhook just those. Waits stay hooked, and so does what subscribers hear. */
bool cuda_functions_wake(void);
void cuda_functions_rest(void);

/* NULL for one that CUPTI has no name for. */
struct cuda_function *cuda_function_find(CUpti_CallbackDomain domain, CUpti_CallbackId callback);

/* All versions of a function get one wire id, under the name that programs write. */
uint32_t cuda_function_define(struct cuda_function *function);

static inline uint32_t cuda_function_id(struct cuda_function *function)
{
    uint32_t id = function->id;
    return LIKELY(id) ? id : cuda_function_define(function);
}
