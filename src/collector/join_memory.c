/* Allocations, and the frees that get their size from them. */
#include "collector/join.h"

bool memory_take_allocation(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_memory *record = data;
    if (record->memory_kind >= MEMORY_KIND_COUNT)
        return false;
    struct trace_event event = {.kind = TRACE_ALLOCATION};
    event.memory = (struct trace_memory){
        .address = record->address,
        .bytes = record->bytes,
        .device = id_table_get(&joiner->devices, record->device),
        .memory_kind = record->memory_kind,
    };
    calls_set_stack(joiner, thread, record->stack);
    event.span = calls_instant(joiner, thread, &record->header, &event.memory.call);
    trace_writer_add(joiner->writer, &event);

    if (record->address) {
        free(map_pointer_of(map_remove(&joiner->allocations, record->address)));
        struct trace_memory *live = xmalloc(sizeof(*live));
        *live = event.memory;
        map_put(&joiner->allocations, record->address, map_value_of(live));
    }
    return true;
}

bool memory_take_free(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_memory *record = data;
    AUTO_FREE struct trace_memory *live =
        map_pointer_of(map_remove(&joiner->allocations, record->address));
    struct trace_event event = {.kind = TRACE_FREE};
    event.memory =
        live ? *live : (struct trace_memory){.address = record->address, .bytes = NONE64};
    event.span = calls_instant(joiner, thread, &record->header, &event.memory.call);
    trace_writer_add(joiner->writer, &event);
    return true;
}

void memory_carry(struct joiner *joiner)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&joiner->allocations, &position));) {
        const struct trace_memory *live = map_pointer_of(entry->value);
        struct trace_event event = {.kind = TRACE_ALLOCATION, .memory = *live};
        event.span.state = EVENT_CARRIED;
        trace_writer_add(joiner->writer, &event);
    }
}
