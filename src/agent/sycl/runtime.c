/*
 * DPC++ announces a node when the program submits, and brackets the node's enqueue as a task. The
 * task usually follows at once, but one that depends on the host comes later and on any thread. So
 * a node's call path is kept for its task, under the event and instance that both carry.
 *
 * An exception skips the end of a task or a wait. A task holds no other event of this stream, and
 * a wait holds no submission, so those show what was abandoned. It is left without an end.
 */
#include "agent/sycl/runtime.h"

#include <pthread.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/stack/capture.h"
#include "agent/sycl/functions.h"
#include "agent/sycl/plain_arguments.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/prefix.h"

enum {
    MAX_OPEN = 8,
    /* Past this, nodes whose tasks never came are forgotten. */
    MAX_HELD_BACK = 1 << 20,
};

enum span_kind {
    SPAN_WAIT,
    SPAN_TASK,
    /* A USM operation. It may hand itself to the scheduler, and is then over. */
    SPAN_TRANSFER,
};

struct span {
    enum span_kind kind;
    uint64_t key;
    uint32_t stack;
    /* The thread's depth inside it. */
    uint16_t depth;
};

static _Thread_local struct spans {
    size_t count;
    struct span items[MAX_OPEN];
} thread_spans;

static pthread_mutex_t nodes_lock = PTHREAD_MUTEX_INITIALIZER;
/* From a node's key to its stack's id plus 1. */
static struct map nodes;

static void remember_node(uint64_t key, uint32_t stack)
{
    pthread_mutex_lock(&nodes_lock);
    if (nodes.count == MAX_HELD_BACK)
        map_deinit(&nodes);
    if (!map_try_put(&nodes, key, (uint64_t)stack + 1))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    pthread_mutex_unlock(&nodes_lock);
}

static bool recall_node(uint64_t key, uint32_t *stack)
{
    pthread_mutex_lock(&nodes_lock);
    uint64_t value = map_remove(&nodes, key);
    pthread_mutex_unlock(&nodes_lock);
    *stack = (uint32_t)(value - 1);
    return value != 0;
}

/* NULL also while a call of another layer is open inside it. */
static struct span *innermost(const struct agent_thread *thread)
{
    struct spans *spans = &thread_spans;
    struct span *span = spans->count ? &spans->items[spans->count - 1] : NULL;
    return span && span->depth == thread->depth ? span : NULL;
}

static void end_innermost(struct agent_thread *thread, uint32_t result, enum outcome outcome)
{
    thread_spans.count--;
    emit_call_end(thread, result, outcome);
}

/* The collector sees from the depth of the next record that the call never ended. */
static void abandon_innermost(struct agent_thread *thread)
{
    thread_spans.count--;
    thread->depth--;
}

static void leave_task(struct agent_thread *thread)
{
    const struct span *span = innermost(thread);
    if (span && span->kind == SPAN_TRANSFER)
        end_innermost(thread, 0, OUTCOME_OK);
    else if (span && span->kind == SPAN_TASK)
        abandon_innermost(thread);
}

static void begin(struct agent_thread *thread, const char *name, struct span span,
                  const struct xpti_event *event)
{
    const struct sycl_function *function = sycl_function(SOURCE_SYCL, name);
    if (!function || thread_spans.count == MAX_OPEN)
        return;
    struct plain_event arguments = plain_event_of(span.kind == SPAN_WAIT ? NULL : event);
    struct api_call described = plain_event_call(span.kind == SPAN_WAIT ? NULL : &arguments);
    api_call_begin(thread, &(struct call){.function = function->id, .stack = span.stack},
                   &described);
    span.depth = thread->depth;
    thread_spans.items[thread_spans.count++] = span;
}

static void begin_task(struct agent_thread *thread, uint64_t key, const struct xpti_event *event,
                       const char *text)
{
    leave_task(thread);
    struct span span = {.kind = SPAN_TASK, .key = key};
    const char *name = "submit";
    if (!recall_node(key, &span.stack)) {
        bool is_transfer = has_prefix(text, "memory_transfer_node");
        span.kind = is_transfer ? SPAN_TRANSFER : SPAN_TASK;
        span.stack = stack_capture(thread);
        name = is_transfer ? "usm_transfer" : "scheduler_task";
    }
    begin(thread, name, span, event);
}

static void begin_wait(struct agent_thread *thread, uint64_t key, const char *text)
{
    leave_task(thread);
    struct span span = {.kind = SPAN_WAIT, .key = key, .stack = stack_capture(thread)};
    begin(thread, has_prefix(text, "queue.") ? "queue.wait" : "event.wait", span, NULL);
}

static void end(struct agent_thread *thread, uint64_t key, bool is_wait)
{
    const struct spans *spans = &thread_spans;
    size_t count = spans->count;
    while (count && (spans->items[count - 1].key != key ||
                     (spans->items[count - 1].kind == SPAN_WAIT) != is_wait))
        count--;
    while (count && spans->count > count && innermost(thread))
        abandon_innermost(thread);
    if (count && innermost(thread))
        end_innermost(thread, 0, OUTCOME_OK);
}

static void submit(struct agent_thread *thread, uint64_t key)
{
    leave_task(thread);
    while (innermost(thread))
        abandon_innermost(thread);
    remember_node(key, stack_capture(thread));
}

void sycl_runtime_hear(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                       uint64_t instance, const void *data)
{
    (void)parent;
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    uint64_t key = hash_mix(hash_mix(1, (uintptr_t)event), instance);
    if (type == XPTI_NODE_CREATE && has_prefix(data, "command_group_node"))
        submit(thread, key);
    else if (type == XPTI_TASK_BEGIN)
        begin_task(thread, key, event, data);
    else if (type == XPTI_WAIT_BEGIN)
        begin_wait(thread, key, data);
    else if (type != XPTI_NODE_CREATE)
        end(thread, key, type == XPTI_WAIT_END);
    agent_leave(thread);
}

uint32_t sycl_runtime_task_stack(const struct agent_thread *thread)
{
    const struct span *span = innermost(thread);
    return span && span->kind != SPAN_WAIT ? span->stack : 0;
}

void sycl_runtime_fail_task(struct agent_thread *thread, uint32_t result)
{
    const struct span *span = innermost(thread);
    if (span && span->kind != SPAN_WAIT)
        end_innermost(thread, result, OUTCOME_FAILED);
}
