/*
 * The agent keeps each command's event and asks it for its status: after the program has waited,
 * now and then while it enqueues, on the agent's thread, and at exit. Completion callbacks would be
 * simpler, but a runtime may deliver them late or, at exit, never.
 *
 * `list_lock` guards the lists. It is never held over a call into the runtime, which may hold locks
 * of its own while a callback of the program's enqueues more. `collect_lock` is held over such
 * calls, so nobody waits for it without a time limit. Its holder takes a queue's list away, works
 * on it, and puts back what is unfinished; it also owns the devices' clocks.
 */
#include "agent/opencl/pending.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/emit.h"
#include "agent/opencl/queue.h"
#include "agent/opencl/route.h"
#include "base/clock.h"

enum {
    /* A queue is collected each time it has got this many commands, which keeps memory flat. */
    COLLECT_EVERY = 64,
    /* The program's threads give an out-of-order queue up at this many unfinished commands. */
    OUT_OF_ORDER_PATIENCE = 16,
};
#define LOCK_TIMEOUT_NS NS_PER_S

struct opencl_pending_node {
    struct opencl_command command;
    struct opencl_device *device;
    struct opencl_pending_node *next;
};

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t collect_lock = PTHREAD_MUTEX_INITIALIZER;
/* Every queue that has had a command. It only grows, at the front. */
static struct opencl_queue *_Atomic listed;
static atomic_bool is_closed;

static bool begin_collecting(void)
{
    if (pthread_mutex_trylock(&collect_lock) == 0)
        return true;
    struct timespec limit = timespec_of(clock_read(CLOCK_REALTIME) + LOCK_TIMEOUT_NS);
    return pthread_mutex_timedlock(&collect_lock, &limit) == 0;
}

static bool read_time(cl_event event, cl_profiling_info name, uint64_t *time)
{
    return opencl_next(event)->clGetEventProfilingInfo(event, name, sizeof(*time), time, NULL) ==
           CL_SUCCESS;
}

/* Leaves the work untimed if the runtime has no times for it. */
static void time_work(struct opencl_queue *queue, struct opencl_pending_node *node)
{
    struct opencl_command *command = &node->command;
    struct command_times times = {
        .call_begin = command->call_begin,
        .call_end = command->call_end,
        .seen = clock_now(),
    };
    if (!read_time(command->event, CL_PROFILING_COMMAND_START, &times.start) ||
        !read_time(command->event, CL_PROFILING_COMMAND_END, &times.end) || !times.start ||
        times.end < times.start)
        return;
    if (!read_time(command->event, CL_PROFILING_COMMAND_QUEUED, &times.queued))
        times.queued = 0;

    /* What followed the last command on the device's clock must follow it on the host's. */
    struct opencl_pending *pending = &queue->pending;
    uint64_t after = times.start >= pending->last_device_end ? pending->last_host_end : 0;
    command->work.start = device_clock_place(&node->device->clock, &times, after);
    command->work.end = command->work.start + (times.end - times.start);
    pending->last_device_end = times.end;
    pending->last_host_end = command->work.end;
}

static bool report_if_finished(struct agent_thread *thread, struct opencl_queue *queue,
                               struct opencl_pending_node *node, struct opencl_tally *tally)
{
    cl_event event = node->command.event;
    const cl_icd_dispatch *next = opencl_next(event);
    cl_int status;
    cl_int result = next->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status),
                                         &status, NULL);
    if (result == CL_SUCCESS && status > CL_COMPLETE) {
        tally->unfinished++;
        tally->under_way += status != CL_QUEUED;
        return false;
    }
    tally->finished++;
    /* A negative status is a command that was aborted. */
    if (result == CL_SUCCESS && status == CL_COMPLETE)
        time_work(queue, node);
    emit_work(thread, &node->command.work);
    next->clReleaseEvent(event);
    return true;
}

/* Stops at the `patience`th unfinished command. The caller holds collect_lock. */
static void collect_queue(struct agent_thread *thread, struct opencl_queue *queue, size_t patience,
                          struct opencl_tally *tally)
{
    struct opencl_pending *pending = &queue->pending;
    pthread_mutex_lock(&list_lock);
    struct opencl_pending_node *first = pending->first, *last = pending->last;
    pending->first = pending->last = NULL;
    pthread_mutex_unlock(&list_lock);

    struct opencl_pending_node **link = &first, *kept = NULL;
    while (*link && patience && !is_closed) {
        struct opencl_pending_node *node = *link;
        if (report_if_finished(thread, queue, node, tally)) {
            *link = node->next;
            free(node);
        } else {
            kept = node;
            link = &node->next;
            patience--;
        }
    }
    if (!first)
        return;
    if (!*link)
        last = kept;

    pthread_mutex_lock(&list_lock);
    last->next = pending->first;
    pending->first = first;
    if (!pending->last)
        pending->last = last;
    pthread_mutex_unlock(&list_lock);
}

static size_t patience_with(const struct opencl_queue *queue, size_t if_out_of_order)
{
    return queue->is_in_order ? 1 : if_out_of_order;
}

static void collect_briefly(struct agent_thread *thread, struct opencl_queue *queue)
{
    collect_queue(thread, queue, patience_with(queue, OUT_OF_ORDER_PATIENCE),
                  &(struct opencl_tally){0});
}

void opencl_pending_add(struct agent_thread *thread, struct opencl_queue *queue,
                        const struct opencl_command *command)
{
    struct opencl_pending_node *node = malloc(sizeof(*node));
    if (!node) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        opencl_next(command->event)->clReleaseEvent(command->event);
        return;
    }
    *node = (struct opencl_pending_node){.command = *command, .device = queue->device};

    struct opencl_pending *pending = &queue->pending;
    pthread_mutex_lock(&list_lock);
    *(pending->last ? &pending->last->next : &pending->first) = node;
    pending->last = node;
    if (!pending->is_listed) {
        pending->is_listed = true;
        pending->next_listed = listed;
        listed = queue;
    }
    bool is_due = ++pending->added % COLLECT_EVERY == 0;
    pthread_mutex_unlock(&list_lock);

    if (is_due && pthread_mutex_trylock(&collect_lock) == 0) {
        collect_briefly(thread, queue);
        pthread_mutex_unlock(&collect_lock);
    }
}

void opencl_pending_collect(struct agent_thread *thread, struct opencl_queue *queue)
{
    if (!begin_collecting())
        return;
    if (queue) {
        collect_briefly(thread, queue);
    } else {
        for (queue = listed; queue; queue = queue->pending.next_listed)
            collect_briefly(thread, queue);
    }
    pthread_mutex_unlock(&collect_lock);
}

static bool holds(cl_event event)
{
    bool found = false;
    pthread_mutex_lock(&list_lock);
    for (const struct opencl_queue *queue = listed; queue; queue = queue->pending.next_listed) {
        for (const struct opencl_pending_node *node = queue->pending.first; node && !found;
             node = node->next)
            found = node->command.event == event;
    }
    pthread_mutex_unlock(&list_lock);
    return found;
}

cl_int opencl_pending_count_references(cl_event event, size_t room, void *value, size_t *size)
{
    bool is_locked = begin_collecting();
    cl_int result =
        opencl_next(event)->clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, room, value, size);
    if (result == CL_SUCCESS && holds(event)) {
        cl_uint count;
        memcpy(&count, value, sizeof(count));
        count--;
        memcpy(value, &count, sizeof(count));
    }
    if (is_locked)
        pthread_mutex_unlock(&collect_lock);
    return result;
}

void opencl_pending_close(void)
{
    is_closed = true;
    /* Whoever is collecting must be done first. */
    if (agent_is_recording() && begin_collecting())
        pthread_mutex_unlock(&collect_lock);
}

struct opencl_tally opencl_pending_collect_all(uint64_t known)
{
    struct opencl_tally tally = {0};
    struct agent_visit visit = agent_visit_begin();
    if (!visit.thread)
        return tally;
    if (!is_closed && begin_collecting()) {
        for (struct opencl_queue *queue = listed; queue; queue = queue->pending.next_listed)
            collect_queue(visit.thread, queue, patience_with(queue, SIZE_MAX), &tally);
        pthread_mutex_unlock(&collect_lock);
        emit_work_known(visit.thread, SOURCE_OPENCL, known);
    }
    agent_visit_end(visit);
    return tally;
}

void opencl_pending_poll(void)
{
    /* A command may end before its enqueue call has listed it, so the claim lags a little. */
    opencl_pending_collect_all(clock_now() - AGENT_POLL_NS);
}
