/* Which thread each ring serves. */
#include "collector/join.h"

#include <string.h>

struct thread *threads_find(struct joiner *joiner, uint32_t ring)
{
    /* Its begin may have been lost; its events are kept, with no thread. */
    if (!joiner->threads[ring])
        joiner->threads[ring] = xcalloc(1, sizeof(struct thread));
    return joiner->threads[ring];
}

void threads_take_begin(struct joiner *joiner, uint32_t ring,
                        const struct wire_thread_begin *record)
{
    threads_take_end(joiner, ring);
    size_t length = strnlen(record->name, sizeof(record->name));
    struct trace_thread definition = {
        .tid = record->tid,
        .name = definitions_add_text(joiner->definitions, record->name, length),
    };
    struct thread *thread = threads_find(joiner, ring);
    thread->id = definitions_add(joiner->definitions, TRACE_THREAD, &definition);
    thread->tid = record->tid;
    map_put(&joiner->threads_by_tid, thread->tid, map_value_of(thread));
}

void threads_take_end(struct joiner *joiner, uint32_t ring)
{
    struct thread *thread = joiner->threads[ring];
    if (!thread)
        return;
    calls_report_open(joiner, thread, &(struct open_report){.state = EVENT_UNFINISHED});
    host_samples_end_stay(joiner, thread);
    regions_end_thread(joiner, thread);
    if (map_get(&joiner->threads_by_tid, thread->tid) == map_value_of(thread))
        map_remove(&joiner->threads_by_tid, thread->tid);
    for (size_t depth = 0; depth < WIRE_MAX_CALL_DEPTH; depth++)
        buffer_deinit(&thread->inputs[depth]);
    free(thread);
    joiner->threads[ring] = NULL;
}
