/* The times in which a process recorded, when it did not do so all the time. */
#include "collector/join.h"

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
    windows->is_paused = true;
    return true;
}

bool windows_reach(const struct joiner *joiner, uint64_t start)
{
    return !joiner->windows.is_paused || joiner->windows.last_end > start;
}

void windows_report_open(struct joiner *joiner, const struct open_report *report)
{
    struct windows *windows = &joiner->windows;
    struct trace_event event = {.kind = TRACE_WINDOW, .span = windows->open};
    if (windows->open.start)
        join_write_open(joiner, report, event, &windows->is_announced);
}
