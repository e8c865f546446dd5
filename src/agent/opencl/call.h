/* Recording one call of the program's. The real call runs outside the agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/emit.h"
#include "agent/opencl/api.h"

/*
 * agent_enter(), after starting the recording if need be. A program that only lists platforms and
 * devices never gets here, and leaves no trace.
 */
struct agent_thread *opencl_enter(void);

struct opencl_call {
    /* Whether its begin was recorded, and when. */
    bool is_open;
    uint64_t begin;
};

/* Fills in the function and the stack of `details`. */
struct opencl_call opencl_call_begin(enum opencl_function function, struct call details);

/* Enters the agent to describe or end an open call. NULL for any other. */
struct agent_thread *opencl_call_enter(struct opencl_call call);

/* Ends the call from inside the agent, and returns the time. `outcome` is that of a success. */
uint64_t opencl_call_emit_end(struct agent_thread *thread, cl_int result, enum outcome outcome);

/* Ends a call that needs no description. Returns `result`. */
cl_int opencl_call_end(struct opencl_call call, cl_int result);

/* Stands for the failure of a function that has no error code. */
#define OPENCL_RETURNED_NULL 1

/* The string id of a result's name. */
uint32_t opencl_result_name(cl_int result);

/* Where a function that returns an object is to put its error, though the program did not ask. */
#define OPENCL_ERROR_SLOT(error) ((error) ? (error) : &(cl_int){CL_SUCCESS})
