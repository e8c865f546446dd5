#include "agent/level_zero/lists.h"

#include "agent/level_zero/objects.h"

static struct map lists;

struct l0_list *l0_list_of(ze_command_list_handle_t handle)
{
    return l0_object_find(&lists, handle);
}

void l0_node_submit(const struct l0_call *call, const struct l0_node *node, struct l0_queue *queue,
                    const struct l0_submission *submission)
{
    if (node->kind == L0_NODE_WORK)
        l0_queue_add(call->thread, queue, &node->work, node->event, submission);
    else if (node->kind == L0_NODE_SIGNAL)
        l0_timer_expect(call->thread, node->event);
    else if (node->kind == L0_NODE_RESET)
        l0_timer_expect_reset(call->thread, node->event);

    if (node->handle && node->kind != L0_NODE_RESET && call->begin)
        emit_dependency(call->thread,
                        node->kind == L0_NODE_WAIT ? DEPENDENCY_QUEUE_WAITS : DEPENDENCY_SIGNAL,
                        (uintptr_t)node->handle, queue->id, 0);
}

static bool has_room(struct l0_list *list)
{
    if (list->count < list->capacity)
        return true;
    uint32_t capacity = MAX_OF(2 * list->capacity, 8);
    struct l0_node *nodes = realloc(list->nodes, capacity * sizeof(*nodes));
    if (!nodes)
        return false;
    list->nodes = nodes;
    list->capacity = capacity;
    return true;
}

void l0_list_add(struct l0_call *call, struct l0_node *node)
{
    static uint64_t node_count;
    struct l0_list *list = call->list;
    if (list->queue) {
        struct l0_submission submission = {call->details.correlation, call->begin};
        l0_node_submit(call, node, list->queue, &submission);
        return;
    }
    if (!has_room(list)) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        /* The list will signal it, so it must never time anything else. */
        l0_timer_expect(call->thread, node->event);
        return;
    }
    if (node->kind == L0_NODE_WORK) {
        node->work.graph = WIRE_COMMAND_LIST;
        node->work.graph_node = wire_correlation(SOURCE_LEVEL_ZERO, ++node_count);
        emit_graph_node(call->thread, node->work.graph_node, 0);
        list->work_count++;
    }
    if (l0_event_retain(node->event))
        node->event->last_node = list->count;
    list->nodes[list->count++] = *node;
}

static bool is_idle_and_own(const struct l0_event *event)
{
    return event && event->owner && !event->is_due;
}

void l0_list_check_for_unseen_run(const struct l0_list *list)
{
    uint32_t first = 0;
    while (first < list->count && !is_idle_and_own(list->nodes[first].event))
        first++;
    if (first == list->count ||
        ze.zeEventQueryStatus(list->nodes[first].event->handle) != ZE_RESULT_SUCCESS)
        return;
    agent_notice(SEVERITY_INCOMPLETE, "level-zero-unseen-run",
                 "a Level Zero command list was run by a function that bypasses the loader's "
                 "tracing layer, so its work is missing");
    for (uint32_t i = first; i < list->count; i++) {
        if (is_idle_and_own(list->nodes[i].event))
            l0_event_consume(list->nodes[i].event, (struct interval){0});
    }
}

/* The program may reset or destroy a list only when no device is running it. */
static void collect_nodes(struct agent_thread *thread, const struct l0_list *list)
{
    l0_list_check_for_unseen_run(list);
    for (uint32_t i = 0; i < list->count; i++) {
        const struct l0_node *node = &list->nodes[i];
        if (node->kind != L0_NODE_WORK || l0_timer_node(node->event) != node->work.graph_node)
            continue;
        if (node->event->is_contested)
            l0_timer_finish(thread, node->event);
        else
            l0_timer_collect(thread, node->event);
    }
}

static void clear_nodes(struct agent_thread *thread, struct l0_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        if (list->nodes[i].kind == L0_NODE_WORK)
            emit_graph_node_end(thread, list->nodes[i].work.graph_node);
        l0_event_release(list->nodes[i].event);
    }
    list->count = list->work_count = 0;
    list->has_overrun = false;
}

static void destroy_list(struct agent_thread *thread, struct l0_list *list)
{
    if (!list)
        return;
    clear_nodes(thread, list);
    l0_queue_retire(thread, list->queue);
    free(list->nodes);
    free(list);
}

void l0_lists_forget_context(struct agent_thread *thread, ze_context_handle_t context)
{
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(&lists, &position));) {
        const struct l0_list *list = map_pointer_of(entry->value);
        if (list->context == context) {
            destroy_list(thread, l0_object_take(&lists, map_pointer_of(entry->key)));
            position = 0;
        }
    }
}

/* Both kinds of list are made from a context, a device and a descriptor. */
static struct l0_list *add_list(const struct l0_call *call, uint32_t group)
{
    ze_command_list_handle_t handle = *L0_ARGUMENT(call, 3, ze_command_list_handle_t *);
    destroy_list(call->thread, l0_object_take(&lists, handle));
    const struct l0_device *device = l0_device_of(L0_ARGUMENT(call, 1, ze_device_handle_t));
    struct l0_list *list = device ? l0_object_add(&lists, handle, sizeof(*list)) : NULL;
    if (list) {
        list->context = L0_ARGUMENT(call, 0, ze_context_handle_t);
        list->can_compute = group < 64 && device->compute_groups >> group & 1;
    }
    return list;
}

void l0_after_list_create(struct l0_call *call)
{
    const ze_command_list_desc_t *description = L0_ARGUMENT(call, 2, ze_command_list_desc_t *);
    struct l0_list *list =
        l0_call_succeeded(call) ? add_list(call, description->commandQueueGroupOrdinal) : NULL;
    if (!list)
        return;
    list->is_in_order = description->flags & NEWER_ZE_COMMAND_LIST_FLAG_IN_ORDER;
    list->is_hands_off = (description->flags & NEWER_ZE_COMMAND_LIST_FLAG_EXP_CLONEABLE) ||
                         l0_chain_has(call, description->pNext,
                                      NEWER_ZE_STRUCTURE_TYPE_MUTABLE_COMMAND_LIST_EXP_DESC);
}

void l0_after_immediate_list_create(struct l0_call *call)
{
    const ze_command_list_create_immediate_params_t *parameters = call->parameters;
    const ze_command_queue_desc_t *description = *parameters->paltdesc;
    struct l0_list *list = l0_call_succeeded(call) ? add_list(call, description->ordinal) : NULL;
    if (!list)
        return;
    list->is_in_order = description->flags & NEWER_ZE_COMMAND_QUEUE_FLAG_IN_ORDER;
    list->queue = l0_queue_create(list->context, l0_device_of(*parameters->phDevice));
    if (!list->queue)
        free(l0_object_take(&lists, **parameters->pphCommandList));
}

void l0_before_list_reset(struct l0_call *call)
{
    call->list = l0_list_of(L0_ARGUMENT(call, 0, ze_command_list_handle_t));
    if (call->list)
        collect_nodes(call->thread, call->list);
}

void l0_after_list_reset(struct l0_call *call)
{
    if (call->list && l0_call_succeeded(call))
        clear_nodes(call->thread, call->list);
}

/* It leaves the map now: another thread may get the same handle before the call has returned. */
void l0_before_list_destroy(struct l0_call *call)
{
    call->list = l0_object_take(&lists, L0_ARGUMENT(call, 0, void *));
    if (call->list)
        collect_nodes(call->thread, call->list);
}

void l0_after_list_destroy(struct l0_call *call)
{
    if (!call->list)
        return;
    uintptr_t handle = (uintptr_t)L0_ARGUMENT(call, 0, void *);
    if (l0_call_succeeded(call) || !map_try_put(&lists, handle, map_value_of(call->list)))
        destroy_list(call->thread, call->list);
}
