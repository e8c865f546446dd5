#include "agent/level_zero/save.h"

#include "agent/level_zero/lists.h"
#include "agent/level_zero/own_events.h"
#include "agent/level_zero/timeline.h"

/*
 * The program has ordered the coming command after the signal, so the query comes after it too. An
 * append may block until the device makes room, so the lock is let go. If this fails, `query` is
 * taken out of use, since it may yet be signalled.
 */
static bool append_query(const struct l0_call *call, ze_event_handle_t event,
                         struct l0_event *query)
{
    ze_command_list_handle_t list = L0_ARGUMENT(call, 0, ze_command_list_handle_t);
    l0_timeline_unlock();
    ze_result_t result = ze.zeCommandListAppendQueryKernelTimestamps(
        list, 1, &event, (void *)query->saved, NULL, query->handle, 0, NULL);
    if (result == ZE_RESULT_SUCCESS && !call->list->is_in_order)
        result = ze.zeCommandListAppendBarrier(list, NULL, 0, NULL);
    l0_timeline_relock();
    if (result != ZE_RESULT_SUCCESS) {
        query->is_due = true;
        l0_timer_expect_reset(call->thread, query);
    }
    return result == ZE_RESULT_SUCCESS;
}

static void save_pending(const struct l0_call *call, struct l0_event *event)
{
    l0_timer_collect(call->thread, event);
    if (l0_timer_queue(event) != call->list->queue)
        return;
    struct l0_event *query = l0_own_event_take_for_query(call->list->context);
    if (!query)
        return;
    l0_timer_hand_over(event, query);
    append_query(call, event->handle, query);
    l0_event_release(query);
}

static void save_node(struct l0_call *call, struct l0_event *event)
{
    struct l0_list *list = call->list;
    struct l0_node *node = event->last_node < list->count ? &list->nodes[event->last_node] : NULL;
    if (!node || node->event != event || node->kind != L0_NODE_WORK)
        return;
    struct l0_event *query = l0_own_event_take_for_query(list->context);
    if (!query || !append_query(call, event->handle, query)) {
        l0_event_release(query);
        return;
    }
    node->event = query;
    l0_list_add(call, &(struct l0_node){.kind = L0_NODE_SIGNAL, .event = event});
    l0_event_release(event);
}

void l0_save_times(struct l0_call *call, struct l0_event *event)
{
    /* Drivers run the query as a kernel. */
    if (!call->list->can_compute)
        return;
    if (call->list->queue)
        save_pending(call, event);
    else
        save_node(call, event);
}
