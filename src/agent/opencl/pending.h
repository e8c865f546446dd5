/* Commands that have been enqueued and not yet reported. Call these from inside the agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/opencl/api.h"
#include "agent/thread.h"
#include "wire/records.h"

struct opencl_queue;

struct opencl_command {
    /* The agent owns one reference. */
    cl_event event;
    uint64_t call_begin, call_end;
    /* All but its times. */
    struct wire_work work;
};

/* A queue's part of the state. It starts zeroed, and only pending.c touches it. */
struct opencl_pending {
    struct opencl_pending_node *first, *last;
    uint32_t added;
    /* Where the last command that was reported ended. */
    uint64_t last_device_end, last_host_end;
    bool is_listed;
    struct opencl_queue *next_listed;
};

/* Takes over the command's reference to its event. */
void opencl_pending_add(struct agent_thread *thread, struct opencl_queue *queue,
                        const struct opencl_command *command);

/* Reports finished commands of `queue`, or of every queue for NULL. It waits for none. */
void opencl_pending_collect(struct agent_thread *thread, struct opencl_queue *queue);

/* clGetEventInfo for CL_EVENT_REFERENCE_COUNT, less the agent's reference. */
cl_int opencl_pending_count_references(cl_event event, size_t room, void *value, size_t *size);

struct opencl_tally {
    /* Only the first unfinished command of an in-order queue is looked at. */
    size_t finished, unfinished;
    /* The unfinished ones that a device has been given. */
    size_t under_way;
};

/* No event is asked anything after this. It may be called from outside the agent. */
void opencl_pending_close(void);

/* These two enter the agent themselves. The first vouches for all that ended before `known`. */
struct opencl_tally opencl_pending_collect_all(uint64_t known);
void opencl_pending_poll(void);
