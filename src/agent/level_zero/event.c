#include "agent/level_zero/event.h"

#include <stdlib.h>

#include "agent/level_zero/own_events.h"

struct l0_event *l0_event_retain(struct l0_event *event)
{
    if (event)
        event->references++;
    return event;
}

void l0_event_release(struct l0_event *event)
{
    if (!event || --event->references)
        return;
    if (!event->owner)
        free(event);
    else if (!event->is_due)
        l0_own_event_give_back(event);
}

enum l0_reading l0_event_read(const struct l0_event *event, struct interval *ticks)
{
    if (!event->handle)
        return L0_UNKNOWN;
    ze_kernel_timestamp_result_t times = {0};
    ze_result_t result = ze.zeEventQueryKernelTimestamp(event->handle, &times);
    if (result == ZE_RESULT_SUCCESS) {
        /* The context's times stand still while another process has the device. */
        times = event->saved ? *event->saved : times;
        *ticks = (struct interval){times.global.kernelStart, times.global.kernelEnd};
        if (!ticks->start && !ticks->end)
            return L0_UNTIMED;
        bool is_old = ticks->start == event->seen.start && ticks->end == event->seen.end;
        return is_old ? L0_NOT_YET : L0_TIMED;
    }
    if (result != ZE_RESULT_NOT_READY)
        result = ze.zeEventQueryStatus(event->handle);
    if (result == ZE_RESULT_NOT_READY)
        return L0_NOT_YET;
    return result == ZE_RESULT_SUCCESS ? L0_UNTIMED : L0_UNKNOWN;
}

void l0_event_consume(struct l0_event *event, struct interval ticks)
{
    event->is_contested = false;
    event->is_due = false;
    event->seen = ticks;
    if (!event->owner)
        return;
    if (L0_TRY_TWICE(ze.zeEventHostReset(event->handle)))
        event->seen = (struct interval){0};
    else
        event->is_due = true;
}
