/*
 * One call of the program's, from its prologue to its epilogue, and the hooks that act on it.
 *
 * Hooks run inside the agent and hold the lock of the timeline (timeline.h). They make no call into
 * the driver that can wait for a device, because the device may be waiting for the program.
 */
#pragma once

#include "agent/arguments/calls.h"
#include "agent/level_zero/loader.h"

struct l0_call;
struct l0_event;
struct l0_list;

struct l0_hooks {
    const char *name;
    enum function_class function_class;
    /* Which argument is the event that it signals; the wait list follows. 0 if there is none. */
    uint8_t signal;
    /* Runs before the call's begin is recorded. The arguments may be ones that the API refuses. */
    void (*before)(struct l0_call *call);
    /* Runs before its end is recorded, and after it was timed. */
    void (*after)(struct l0_call *call);
    /* For a function that appends work: fills in what that is. */
    void (*describe)(const struct l0_call *call, struct wire_work *work);
};

struct l0_function {
    /* The id on the debug stream. */
    uint32_t number;
    const char *name;
    const struct l0_hooks *hooks;
    /* NULL for a function that is newer than the table. */
    const struct api_function *in_table;
    bool takes_kernel;
    bool is_recorded;
    /* Its begin and its end are all that anyone wants of it: no hook, path or argument. */
    bool is_plain;
    /* It returns a handle, in place of a result. */
    bool cannot_fail;
    _Atomic uint32_t id;
};

struct l0_call {
    struct l0_function *function;
    /* The API's structure of parameters: the address of each argument. */
    void *parameters;
    struct agent_thread *thread;
    struct call details;
    /* 0 if the call is not recorded. */
    uint64_t begin;
    ze_result_t result;
    enum outcome outcome;

    /* While the driver runs, this argument has this value. Records show the program's. */
    void **replaced;
    void *replacement;

    /* From a `before` to its `after`. */
    struct l0_list *list;
    /* If the command goes into a graph (captures.h), `list` is NULL. */
    uint64_t capture;
    struct l0_event *timer;
    /* The program's event, if the timer took its place. It is signalled after the command. */
    ze_event_handle_t displaced;
    ze_event_pool_desc_t pool_description;
};

#define L0_ARGUMENT(call, index, type) (*(type *)((void **)(call)->parameters)[index])

static inline bool l0_call_succeeded(const struct l0_call *call)
{
    return call->result == ZE_RESULT_SUCCESS;
}

static inline void l0_call_replace(struct l0_call *call, size_t argument, void *value)
{
    call->replaced = &L0_ARGUMENT(call, argument, void *);
    call->replacement = value;
}

/* Whether a structure of this type is among the extensions behind a pNext. It cannot fault. */
bool l0_chain_has(const struct l0_call *call, const void *next, uint32_t type);

/* Call these outside the agent. If the first returns true, the second must follow. */
bool l0_call_begin(struct l0_call *call, struct l0_function *function, void *parameters);
void l0_call_end(struct l0_call *call, ze_result_t result);

/* The same for a plain function, as most are, at half of the cost. */
bool l0_plain_call_begin(struct l0_function *function);
void l0_plain_call_end(ze_result_t result);
