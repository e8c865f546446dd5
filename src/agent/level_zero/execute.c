#include "agent/level_zero/execute.h"

#include "agent/level_zero/append.h"
#include "agent/level_zero/captures.h"
#include "agent/level_zero/lists.h"
#include "agent/level_zero/objects.h"
#include "agent/level_zero/own_events.h"
#include "agent/level_zero/program_events.h"
#include "agent/level_zero/timeline.h"
#include "base/clock.h"

#define OVERRUN_WAIT_NS (100 * NS_PER_MS)
#define OVERRUN_STEP_NS (20 * NS_PER_US)

/* The latest submission that signals a fence. */
struct fence {
    ze_command_queue_handle_t queue;
    uint64_t correlation;
};

static struct map queues, fences;

static struct l0_queue *queue_of(const struct l0_call *call)
{
    return l0_object_find(&queues, L0_ARGUMENT(call, 0, ze_command_queue_handle_t));
}

void l0_after_queue_create(struct l0_call *call)
{
    const ze_command_queue_create_params_t *parameters = call->parameters;
    if (!l0_call_succeeded(call))
        return;
    ze_command_queue_handle_t handle = **parameters->pphCommandQueue;
    l0_queue_retire(call->thread, l0_object_take(&queues, handle));
    struct l0_queue *queue =
        l0_queue_create(*parameters->phContext, l0_device_of(*parameters->phDevice));
    if (queue && !map_try_put(&queues, (uintptr_t)handle, map_value_of(queue)))
        l0_queue_retire(call->thread, queue);
}

void l0_before_queue_destroy(struct l0_call *call)
{
    l0_queue_retire(call->thread, l0_object_take(&queues, L0_ARGUMENT(call, 0, void *)));
}

void l0_before_fence_destroy(struct l0_call *call)
{
    free(l0_object_take(&fences, L0_ARGUMENT(call, 0, ze_fence_handle_t)));
}

void l0_before_context_destroy(struct l0_call *call)
{
    ze_context_handle_t context = L0_ARGUMENT(call, 0, ze_context_handle_t);
    if (!context)
        return;
    l0_queues_abandon(call->thread, context);
    l0_lists_forget_context(call->thread, context);
    l0_own_events_destroy(context);
}

/* Both functions that run lists have the count and the lists as their second and third arguments.
 */
static uint32_t list_count(const struct l0_call *call)
{
    return L0_ARGUMENT(call, 1, uint32_t);
}

static struct l0_list *list_at(const struct l0_call *call, uint32_t index)
{
    return l0_list_of(L0_ARGUMENT(call, 2, ze_command_list_handle_t *)[index]);
}

static bool is_running(struct agent_thread *thread, const struct l0_node *node)
{
    if (node->kind != L0_NODE_WORK || l0_timer_node(node->event) != node->work.graph_node)
        return false;
    l0_timer_collect(thread, node->event);
    return node->event->pending && !node->event->is_contested;
}

/*
 * The specification forbids running a list that is still running, but drivers allow it, and the new
 * run overwrites the old one's times. The old one may be waiting for this very thread, so it gets
 * a short time to finish, and none again if that was not enough. False if the program is exiting.
 */
static bool await_last_run(struct agent_thread *thread, struct l0_list *list)
{
    uint64_t deadline = 0;
    for (uint32_t i = 0; i < list->count; i++) {
        while (is_running(thread, &list->nodes[i]) && !list->has_overrun) {
            deadline = deadline ? deadline : clock_now() + OVERRUN_WAIT_NS;
            list->has_overrun = clock_now() > deadline;
            l0_timeline_unlock();
            sleep_for(OVERRUN_STEP_NS);
            if (!l0_timeline_relock())
                return false;
        }
    }
    return true;
}

static void prepare_lists(const struct l0_call *call)
{
    if (!api_can_read(call->thread, L0_ARGUMENT(call, 2, void *),
                      list_count(call) * sizeof(void *)))
        return;
    for (uint32_t index = 0; index < list_count(call); index++) {
        struct l0_list *list = list_at(call, index);
        if (!list)
            continue;
        l0_list_check_for_unseen_run(list);
        if (!await_last_run(call->thread, list))
            return;
        for (uint32_t i = 0; i < list->count; i++)
            l0_timer_vacate(call->thread, list->nodes[i].event);
    }
}

static void submit_lists(struct l0_call *call, struct l0_queue *queue)
{
    struct l0_submission submission = {call->details.correlation, call->begin};
    uint32_t work_count = 0;
    for (uint32_t index = 0; index < list_count(call); index++) {
        const struct l0_list *list = list_at(call, index);
        if (list)
            work_count += list->work_count;
        else
            agent_notice(SEVERITY_INCOMPLETE, "level-zero-unknown-list",
                         "the work of a cloned Level Zero command list is missing");
    }
    if (!work_count)
        call->outcome = OUTCOME_NO_WORK;
    for (uint32_t index = 0; index < list_count(call); index++) {
        const struct l0_list *list = list_at(call, index);
        for (uint32_t i = 0; list && i < list->count; i++)
            l0_node_submit(call, &list->nodes[i], queue, &submission);
    }
}

void l0_before_execute(struct l0_call *call)
{
    const struct l0_queue *queue = queue_of(call);
    if (queue) {
        call->details.queue = queue->id;
        prepare_lists(call);
    }
}

void l0_after_execute(struct l0_call *call)
{
    struct l0_queue *queue = queue_of(call);
    if (!queue || !l0_call_succeeded(call))
        return;
    submit_lists(call, queue);

    ze_fence_handle_t handle = L0_ARGUMENT(call, 3, ze_fence_handle_t);
    if (!handle)
        return;
    emit_dependency(call->thread, DEPENDENCY_SIGNAL, (uintptr_t)handle, queue->id, 0);
    struct fence *fence = l0_object_find(&fences, handle);
    if (fence || (fence = l0_object_add(&fences, handle, sizeof(*fence))))
        *fence = (struct fence){L0_ARGUMENT(call, 0, void *), call->details.correlation};
}

void l0_before_append_lists(struct l0_call *call)
{
    l0_before_append(call);
    if (call->list && call->list->queue)
        prepare_lists(call);
}

void l0_after_append_lists(struct l0_call *call)
{
    if (call->capture && l0_call_succeeded(call)) {
        call->outcome = OUTCOME_CAPTURED;
        l0_capture_note(call, L0_ARGUMENT(call, call->function->hooks->signal, ze_event_handle_t));
    }
    if (!call->list || !call->list->queue || !l0_call_succeeded(call))
        return;
    l0_append_waits(call);
    submit_lists(call, call->list->queue);
    l0_append_signal(call);
}

static void after_wait_for(const struct l0_call *call, struct l0_queue *queue)
{
    if (!queue || call->outcome == OUTCOME_FAILED)
        return;
    emit_dependency(call->thread, DEPENDENCY_HOST_WAITS, 0, queue->id, 0);
    if (l0_call_succeeded(call))
        l0_queue_finish_before(call->thread, queue, call->begin);
}

void l0_after_queue_wait(struct l0_call *call)
{
    after_wait_for(call, queue_of(call));
}

void l0_after_list_wait(struct l0_call *call)
{
    const struct l0_list *list = l0_list_of(L0_ARGUMENT(call, 0, ze_command_list_handle_t));
    after_wait_for(call, list ? list->queue : NULL);
}

/* Returns whether the wait ended with the handle signalled. */
static bool note_wait_for_handle(const struct l0_call *call)
{
    if (call->outcome != OUTCOME_FAILED)
        emit_dependency(call->thread, DEPENDENCY_HOST_WAITS,
                        (uintptr_t)L0_ARGUMENT(call, 0, void *), 0, 0);
    return l0_call_succeeded(call);
}

void l0_after_fence_wait(struct l0_call *call)
{
    if (!note_wait_for_handle(call))
        return;
    const struct fence *fence = l0_object_find(&fences, L0_ARGUMENT(call, 0, ze_fence_handle_t));
    struct l0_queue *queue = fence ? l0_object_find(&queues, fence->queue) : NULL;
    if (queue)
        l0_queue_finish(call->thread, queue, fence->correlation);
}

void l0_after_event_wait(struct l0_call *call)
{
    if (!note_wait_for_handle(call))
        return;
    struct l0_queue *queue =
        l0_timer_queue(l0_program_event(L0_ARGUMENT(call, 0, ze_event_handle_t)));
    if (queue)
        l0_queue_collect(call->thread, queue);
}

void l0_after_device_wait(struct l0_call *call)
{
    ze_device_handle_t device = L0_ARGUMENT(call, 0, ze_device_handle_t);
    if (!l0_call_succeeded(call))
        return;
    emit_dependency(call->thread, DEPENDENCY_HOST_WAITS, 0, 0, l0_device_id(device));
    l0_queues_finish_before(call->thread, device, call->begin);
}
