/*
 * Command queues. The agent turns profiling on in each, and hides that from the program.
 *
 * A queue's record is never freed, since its events can outlive it; the next queue at the same
 * address takes the record over. So finding one needs no lock, and works in a forked child.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/opencl/device.h"
#include "agent/opencl/pending.h"

enum {
    OPENCL_MAX_QUEUE_PROPERTIES = 32
};

struct opencl_queue_properties {
    /* With the final 0; a length of 0 stands for NULL. */
    cl_queue_properties words[OPENCL_MAX_QUEUE_PROPERTIES];
    size_t length;
};

struct opencl_queue {
    cl_command_queue handle;
    uint32_t id;
    struct opencl_device *device;
    _Atomic bool is_in_order;
    /* The program did not ask for profiling. */
    _Atomic bool hides_profiling;
    /* The runtime got another property list than `properties`, which the program gave. */
    bool hides_properties;
    struct opencl_queue_properties properties;
    struct opencl_pending pending;
    struct opencl_queue *next_in_bucket;
};

/* NULL for any handle that the agent has not seen. */
struct opencl_queue *opencl_queue_find(cl_command_queue handle);

/* Defines a valid queue, from inside the agent. NULL when it cannot. */
struct opencl_queue *opencl_queue_add(cl_command_queue handle);
