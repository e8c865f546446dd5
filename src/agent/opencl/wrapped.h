/*
 * What the generated wrappers call (tools/api_tables/opencl_wrappers.py). With --api=all, with
 * --api=args or with a subscriber, every call goes through its wrapper first, and from there to its
 * hook if it has one. A function's number is that of agent/tables/opencl.h.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/arguments/calls.h"
#include "agent/opencl/call.h"

/* One call, on its wrapper's stack. */
struct opencl_wrapped {
    struct opencl_wrapped *outer;
    uint32_t number;
    struct api_call arguments;
    /* Whether its begin was recorded, and how many calls were open after that. */
    bool is_open;
    uint16_t depth;
    /* From a hook that has ended the call, else 0 and OUTCOME_OK. */
    uint64_t end_time;
    enum outcome outcome;
};

/* Returns the function to call. `object` tells the vendor. It and `kernel` may be NULL. */
void *opencl_wrapped_begin(struct opencl_wrapped *wrapped, uint32_t number, const void *parameters,
                           const void *object, cl_kernel kernel);
void opencl_wrapped_end(struct opencl_wrapped *wrapped, cl_int result, void *returned);

/*
 * A hook's call under a wrapper. Only the hook knows the details, and only the wrapper sees the
 * return value, so the end is recorded by the wrapper. Without a wrapper these two are emit.h's.
 */
uint64_t opencl_wrapped_emit_begin(struct agent_thread *thread, const struct call *call);
uint64_t opencl_wrapped_emit_end(struct agent_thread *thread, cl_int result, enum outcome outcome);

/* The object by which a loader picks the vendor of a new context. */
const void *opencl_context_vendor(const cl_context_properties *properties, cl_uint device_count,
                                  const cl_device_id *devices);

/* Whether the settings ask for wrappers. It does not start the recording. */
bool opencl_wrappers_are_wanted(void);

/* Fills a table with the wrappers if they are wanted, else with the hooks. */
void opencl_entry_points(cl_icd_dispatch *table);
