/* The times in which a process recorded, when it did not do so all the time. */
#include "collector/join.h"

#include "base/clock.h"

/* How long a launch that began before a window may take to reach the device's queue. */
#define LONGEST_LAUNCH_NS NS_PER_S

bool windows_take_begin(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_header *record = data;
    struct windows *windows = &joiner->windows;
    if (!windows->open.start) {
        windows->open = (struct trace_span){.start = join_time(joiner, record->time)};
        windows->open.thread = thread->id;
        windows->is_announced = false;
    }
    windows->is_paused = false;
    return true;
}

bool windows_take_end(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_header *record = data;
    struct windows *windows = &joiner->windows;
    if (record->kind == WIRE_WINDOW_END && !windows->is_paused && !windows->open.start)
        windows->open.start = trace_writer_identity(joiner->writer)->start_time;
    if (windows->open.start) {
        struct trace_event event = {.kind = TRACE_WINDOW, .span = windows->open};
        event.span.end = MAX_OF(join_time(joiner, record->time), event.span.start);
        trace_writer_add(joiner->writer, &event);
        windows->last_end = event.span.end;
        windows->open.start = 0;
    }
    memset(windows->seen_from, 0, sizeof(windows->seen_from));
    windows->is_paused = windows->was_ever_paused = true;
    return true;
}

bool windows_reach(const struct joiner *joiner, uint64_t start)
{
    return !joiner->windows.is_paused || joiner->windows.last_end > start;
}

void windows_note_call(struct joiner *joiner, const struct open_call *call)
{
    struct windows *windows = &joiner->windows;
    uint32_t source = wire_correlation_source(call->correlation);
    if (source >= SOURCE_COUNT)
        return;
    windows->newest[source] = MAX_OF(windows->newest[source], call->correlation);
    if (windows->open.start && !windows->seen_from[source] &&
        call->row.span.start > windows->open.start + LONGEST_LAUNCH_NS)
        windows->seen_from[source] = call->correlation;
}

bool windows_explain(const struct joiner *joiner, const struct wire_work *work)
{
    const struct windows *windows = &joiner->windows;
    uint32_t source = wire_correlation_source(work->correlation);
    uint64_t seen_from = source < SOURCE_COUNT ? windows->seen_from[source] : 0;
    return windows->was_ever_paused && (!seen_from || work->correlation < seen_from);
}

bool windows_precede(const struct joiner *joiner, uint64_t correlation)
{
    uint32_t source = wire_correlation_source(correlation);
    return joiner->windows.is_paused && source < SOURCE_COUNT &&
           correlation > joiner->windows.newest[source];
}

void windows_report_open(struct joiner *joiner, const struct open_report *report)
{
    struct windows *windows = &joiner->windows;
    struct trace_event event = {.kind = TRACE_WINDOW, .span = windows->open};
    if (windows->open.start)
        join_write_open(joiner, report, event, &windows->is_announced);
}

bool joiner_has_work_until(const struct joiner *joiner, uint64_t time)
{
    uint64_t until = join_time(joiner, time);
    /* A replay stops waiting at its first node. Its source knows whether more will come. */
    for (size_t source = 0; source < SOURCE_COUNT; source++) {
        if (joiner->work_listed_until[source] && joiner->work_listed_until[source] < until)
            return false;
    }
    const struct issue *oldest = joiner->issued.queues[ISSUES_WAITING].oldest;
    /* Some copies never get a record. */
    while (oldest && !oldest->is_launch)
        oldest = oldest->newer;
    return work_known_until(joiner) >= until && (!oldest || oldest->span.start >= until) &&
           !pending_has_any_before(&joiner->pending, until) &&
           !counters_hold_any_before(joiner, until);
}

static bool has_open_call(const struct thread *thread)
{
    for (uint32_t depth = 0; thread && depth < thread->depth; depth++) {
        if (thread->calls[depth].row.id)
            return true;
    }
    return false;
}

bool joiner_is_idle_since(const struct joiner *joiner, uint64_t time)
{
    for (uint32_t ring = 0; ring < WIRE_MAX_RINGS; ring++) {
        if (has_open_call(joiner->threads[ring]))
            return false;
    }
    return joiner_has_work_until(joiner, time);
}
