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
    if (windows->open.start) {
        struct trace_event event = {.kind = TRACE_WINDOW, .span = windows->open};
        event.span.end = MAX_OF(join_time(joiner, record->time), event.span.start);
        trace_writer_add(joiner->writer, &event);
        windows->last_end = event.span.end;
        windows->open.start = 0;
    }
    windows->is_paused = windows->was_ever_paused = true;
    return true;
}

bool windows_reach(const struct joiner *joiner, uint64_t start)
{
    return !joiner->windows.is_paused || joiner->windows.last_end > start;
}

bool windows_explain(const struct joiner *joiner, const struct wire_work *work)
{
    const struct windows *windows = &joiner->windows;
    if (!windows->was_ever_paused)
        return false;
    uint64_t known = work_known_until(joiner);
    /* No source knows when a graph's last node has come. */
    return windows->is_paused || work->graph || known == NONE64 ||
           known < windows->open.start + LONGEST_LAUNCH_NS;
}

void windows_report_open(struct joiner *joiner, const struct open_report *report)
{
    struct windows *windows = &joiner->windows;
    struct trace_event event = {.kind = TRACE_WINDOW, .span = windows->open};
    if (windows->open.start)
        join_write_open(joiner, report, event, &windows->is_announced);
}
