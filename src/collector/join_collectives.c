/* A collective is stored at once, so that it shows even if its launch never comes. */
#include "collector/join.h"

bool collectives_take(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_collective *record = data;
    if (record->collective.operation >= COLLECTIVE_OPERATION_COUNT)
        return false;
    uint64_t open_call;
    struct trace_event event = {.kind = TRACE_COLLECTIVE};
    event.collective = (struct trace_collective){
        .span = calls_instant(joiner, thread, &record->header, &open_call),
        .first_call = joiner->call_count + 1,
        .what = record->collective,
    };
    trace_writer_add(joiner->writer, &event);
    return true;
}
