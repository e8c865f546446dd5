/*
 * Records a call as --api asks. A source that hooks every function uses these two in place of
 * emit_call_begin() and emit_call_end(). No pointer among the arguments can make them fault.
 */
#pragma once

#include "agent/arguments/table.h"
#include "agent/emit.h"

/* Where a call's arguments are. With no `function` the call shows by name alone. */
struct api_call {
    const struct api_table *table;
    const struct api_function *function;
    /* The API's structure of parameters. */
    const void *parameters;
    /* At the end: the address of the return value, for a table that has PASSING_RETURNED. */
    const void *returned;
};

/*
 * Adds the inputs under --api=args. `call->name` is shown beside the handle of a kernel, also in a
 * call that launches nothing. Only a call of a class other than CLASS_OTHER needs `call->stack`.
 */
uint64_t api_call_begin(struct agent_thread *thread, const struct call *call,
                        const struct api_call *arguments);

/*
 * For a source that looks at an argument which the API has not accepted. It is free for the
 * thread's own stack, and costs a system call a page elsewhere.
 */
bool api_can_read(struct agent_thread *thread, const void *address, size_t size);

/* The first argument that is a kernel's handle, or NULL. NULL too without --api=args. */
void *api_call_kernel(const struct api_call *arguments);

/* Adds the outputs under --api=args, and the call path if it failed. `time` is when it returned. */
void api_call_end(struct agent_thread *thread, uint64_t time, uint32_t result, enum outcome outcome,
                  const struct api_call *arguments);
