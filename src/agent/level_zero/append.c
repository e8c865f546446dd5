/*
 * A command has room for one signal event, and that must be its timer:
 *
 *  - With none from the program, it gets one of ours.
 *  - The program's own serves if it has timestamps, as those of its ordinary pools do.
 *  - Else, in an in-order list, ours takes its place, and it is signalled by the next command.
 *    Any other list would have to stop for that, which changes what overlaps.
 *
 * Nothing ever waits for an event of ours, so the host can reset one as soon as it is signalled.
 */
#include "agent/level_zero/append.h"

#include "agent/agent.h"
#include "agent/level_zero/captures.h"
#include "agent/level_zero/kernels.h"
#include "agent/level_zero/lists.h"
#include "agent/level_zero/own_events.h"
#include "agent/level_zero/program_events.h"
#include "agent/level_zero/save.h"

/* Leaves `call->list` NULL unless the list is one whose commands we follow. For `waits`, see
 * l0_capture_of(). */
static bool find_list(struct l0_call *call, size_t waits)
{
    struct l0_list *list = l0_list_of(L0_ARGUMENT(call, 0, ze_command_list_handle_t));
    call->capture = l0_capture_of(call, list, waits);
    call->list = call->capture ? NULL : list;
    if (call->list && list->queue)
        call->details.queue = list->queue->id;
    else if (list)
        call->details.correlation = 0;
    return call->list != NULL;
}

static ze_event_handle_t signal_of(const struct l0_call *call)
{
    return L0_ARGUMENT(call, call->function->hooks->signal, ze_event_handle_t);
}

/* A regular list's events are vacated when it is run. */
static struct l0_event *vacate(struct l0_call *call, ze_event_handle_t handle)
{
    struct l0_event *event = handle ? l0_program_event(handle) : NULL;
    if (event && event->is_counter_based && call->list->is_in_order)
        l0_save_times(call, event);
    if (call->list->queue)
        l0_timer_vacate(call->thread, event);
    return event;
}

static void choose_timer(struct l0_call *call, struct l0_event *event)
{
    const struct l0_list *list = call->list;
    ze_event_handle_t handle = signal_of(call);
    bool can_borrow = event && event->has_timestamps;
    bool can_displace = event && event->can_be_displaced && list->is_in_order;
    if (list->is_hands_off) {
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-mutable-list",
                     "work in mutable and cloneable Level Zero command lists has no times");
    } else if (!handle || (can_displace && (!can_borrow || event->is_contested))) {
        call->timer = l0_own_event_take(list->context);
        if (!call->timer)
            return;
        l0_call_replace(call, call->function->hooks->signal, call->timer->handle);
        call->displaced = handle;
    } else if (can_borrow) {
        call->timer = l0_event_retain(event);
    } else {
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-foreign-event",
                     "some Level Zero work has no times: it signals an event that is shared "
                     "between processes, or was made by a driver's extension");
    }
}

void l0_before_append(struct l0_call *call)
{
    const struct l0_hooks *hooks = call->function->hooks;
    if (!find_list(call, hooks->signal + 1))
        return;
    struct l0_event *event = vacate(call, signal_of(call));
    if (hooks->describe)
        choose_timer(call, event);
    if (hooks->describe && hooks->function_class == CLASS_LAUNCH)
        call->details.name = l0_kernel_name(L0_ARGUMENT(call, 1, ze_kernel_handle_t));
}

void l0_append_signal_displaced(const struct l0_call *call)
{
    ze_command_list_handle_t list = L0_ARGUMENT(call, 0, ze_command_list_handle_t);
    ze_result_t result = ze.zeCommandListAppendSignalEvent(list, call->displaced);
    if (result != ZE_RESULT_SUCCESS)
        result = ze.zeCommandListAppendBarrier(list, call->displaced, 0, NULL);
    if (result != ZE_RESULT_SUCCESS)
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-signal-lost",
                     "kernpath could not signal one of the program's events (%s); leave level-zero "
                     "out of --sources",
                     l0_result_text(result));
}

static void add_event_node(struct l0_call *call, enum l0_node_kind kind, ze_event_handle_t handle)
{
    if (!handle)
        return;
    struct l0_node node = {.kind = kind, .handle = handle};
    if (kind != L0_NODE_WAIT)
        node.event = l0_program_event(handle);
    l0_list_add(call, &node);
}

/* The count is at `argument`, and the events follow. */
static void add_waits(struct l0_call *call, size_t argument)
{
    const ze_event_handle_t *events = L0_ARGUMENT(call, argument + 1, ze_event_handle_t *);
    for (uint32_t i = 0; events && i < L0_ARGUMENT(call, argument, uint32_t); i++)
        add_event_node(call, L0_NODE_WAIT, events[i]);
}

void l0_append_waits(struct l0_call *call)
{
    add_waits(call, call->function->hooks->signal + 1);
}

void l0_append_signal(struct l0_call *call)
{
    add_event_node(call, L0_NODE_SIGNAL, signal_of(call));
}

static void add_work(struct l0_call *call)
{
    bool is_borrowed = call->timer && !call->timer->owner;
    struct l0_node node = {
        .kind = L0_NODE_WORK,
        .handle = is_borrowed ? signal_of(call) : NULL,
        .event = call->timer,
        .work = {.bytes = NONE64, .shape = unknown_launch_shape},
    };
    call->function->hooks->describe(call, &node.work);
    l0_list_add(call, &node);
    if (!is_borrowed)
        l0_append_signal(call);
}

void l0_after_append(struct l0_call *call)
{
    bool is_work = call->function->hooks->describe;
    if (l0_call_succeeded(call) && is_work && !call->details.correlation)
        call->outcome = OUTCOME_CAPTURED;
    if (l0_call_succeeded(call) && call->capture)
        l0_capture_note(call, signal_of(call));
    if (l0_call_succeeded(call) && call->list) {
        l0_append_waits(call);
        (is_work ? add_work : l0_append_signal)(call);
    }
    l0_event_release(call->timer);
}

void l0_before_append_signal(struct l0_call *call)
{
    if (find_list(call, 0))
        vacate(call, L0_ARGUMENT(call, 1, ze_event_handle_t));
}

void l0_after_append_signal(struct l0_call *call)
{
    if (call->list && l0_call_succeeded(call))
        add_event_node(call, L0_NODE_SIGNAL, L0_ARGUMENT(call, 1, ze_event_handle_t));
    else if (call->capture && l0_call_succeeded(call))
        l0_capture_note(call, L0_ARGUMENT(call, 1, ze_event_handle_t));
}

void l0_after_append_wait(struct l0_call *call)
{
    if (l0_call_succeeded(call) && find_list(call, 1))
        add_waits(call, 1);
    else if (call->capture)
        l0_capture_note(call, NULL);
}

void l0_before_append_reset(struct l0_call *call)
{
    if (!find_list(call, 0))
        return;
    ze_event_handle_t handle = L0_ARGUMENT(call, 1, ze_event_handle_t);
    struct l0_event *event = l0_program_event(handle);
    if (event)
        l0_save_times(call, event);
    vacate(call, handle);
}

void l0_after_append_reset(struct l0_call *call)
{
    if (call->list && l0_call_succeeded(call))
        add_event_node(call, L0_NODE_RESET, L0_ARGUMENT(call, 1, ze_event_handle_t));
}
