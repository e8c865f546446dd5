/*
 * What all clEnqueue* hooks share. A hook begins, makes the real call with `next` and `event`, and
 * ends with the function that fits its command. Each of those returns `result`.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/opencl/call.h"
#include "agent/opencl/queue.h"

/* The arguments that nearly every enqueue function has. */
struct opencl_request {
    enum opencl_function function;
    cl_command_queue queue;
    cl_uint wait_count;
    const cl_event *waits;
    cl_event *event;
    cl_bool blocking;
    /* The name of the kernel to launch, a string. */
    uint32_t name;
};

/* For a hook whose parameters have these names. More members of the request may follow. */
#define OPENCL_REQUEST(name, ...)                                                                  \
    (&(struct opencl_request){.function = OPENCL_##name,                                           \
                              .queue = queue,                                                      \
                              .wait_count = wait_count,                                            \
                              .waits = waits,                                                      \
                              .event = event,                                                      \
                              __VA_ARGS__})

struct opencl_enqueue {
    const cl_icd_dispatch *next;
    /* The program's pointer, or one to `own_event` if it gave none and the agent needs an event. */
    cl_event *event;

    struct opencl_request request;
    struct opencl_call call;
    struct opencl_queue *queue;
    uint64_t correlation;
    cl_event own_event;
};

/* Begins a command that a device will spend time on. */
void opencl_enqueue_begin(struct opencl_enqueue *enqueue, const struct opencl_request *request);

/* Begins a command that only orders others, such as a marker. */
void opencl_enqueue_begin_untimed(struct opencl_enqueue *enqueue,
                                  const struct opencl_request *request);

/* Whether the command was accepted and is being recorded: its arguments may now be read. */
static inline bool opencl_enqueue_accepted(const struct opencl_enqueue *enqueue, cl_int result)
{
    return enqueue->call.is_open && result == CL_SUCCESS;
}

/* Ends a command that is untimed, was refused, or has nothing to do. */
cl_int opencl_enqueue_end(struct opencl_enqueue *enqueue, cl_int result);

cl_int opencl_enqueue_end_kernel(struct opencl_enqueue *enqueue, cl_int result,
                                 const struct launch_shape *shape);

/* Memory of unknown kind is the host's. `bytes` may be NONE64; 0 means that there is no work. */
cl_int opencl_enqueue_end_copy(struct opencl_enqueue *enqueue, cl_int result, enum memory_kind from,
                               enum memory_kind to, uint64_t bytes);
cl_int opencl_enqueue_end_peer_copy(struct opencl_enqueue *enqueue, cl_int result, uint64_t bytes);
cl_int opencl_enqueue_end_fill(struct opencl_enqueue *enqueue, cl_int result, enum memory_kind to,
                               uint64_t bytes);

cl_int opencl_enqueue_end_migration(struct opencl_enqueue *enqueue, cl_int result,
                                    cl_mem_migration_flags flags, enum memory_kind kind,
                                    uint64_t bytes);

static inline uint64_t opencl_add_sizes(uint64_t a, uint64_t b)
{
    return a == NONE64 || b == NONE64 ? NONE64 : a + b;
}
