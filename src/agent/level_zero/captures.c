#include "agent/level_zero/captures.h"

#include "agent/level_zero/lists.h"
#include "agent/level_zero/objects.h"
#include "agent/level_zero/program_events.h"

/* The numbers of those under way. Lists and events keep a number after it has left. */
static struct map captures;

static struct l0_list *list_of(const struct l0_call *call)
{
    return l0_list_of(L0_ARGUMENT(call, 0, ze_command_list_handle_t));
}

static uint64_t capture_awaited(const struct l0_call *call, size_t waits)
{
    uint32_t count = L0_ARGUMENT(call, waits, uint32_t);
    const ze_event_handle_t *handles = L0_ARGUMENT(call, waits + 1, ze_event_handle_t *);
    if (!api_can_read(call->thread, handles, count * sizeof(ze_event_handle_t)))
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        const struct l0_event *event = l0_program_event(handles[i]);
        if (event && map_get(&captures, event->capture))
            return event->capture;
    }
    return 0;
}

uint64_t l0_capture_of(const struct l0_call *call, const struct l0_list *list, size_t waits)
{
    if (LIKELY(!captures.count) || !list || !list->queue)
        return 0;
    if (map_get(&captures, list->capture))
        return list->capture;
    return waits ? capture_awaited(call, waits) : 0;
}

void l0_capture_note(const struct l0_call *call, ze_event_handle_t signal)
{
    struct l0_list *list = list_of(call);
    struct l0_event *event = l0_program_event(signal);
    if (list)
        list->capture = call->capture;
    if (event)
        event->capture = call->capture;
}

void l0_after_capture_begin(struct l0_call *call)
{
    static uint64_t begun;
    struct l0_list *list = list_of(call);
    if (!list || !l0_call_succeeded(call))
        return;
    list->capture = ++begun;
    if (!map_try_put(&captures, list->capture, true))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
}

void l0_after_capture_end(struct l0_call *call)
{
    const struct l0_list *list = list_of(call);
    if (list && l0_call_succeeded(call))
        map_remove(&captures, list->capture);
}
