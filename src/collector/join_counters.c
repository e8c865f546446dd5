/*
 * A measured launch comes in two parts: its work at once, and its values with their batch. The work
 * is held until then, because its duration is the first of the values.
 */
#include "collector/join.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

/* No kernel and no sample lasts as long. */
#define LONGEST_NS (1000000 * NS_PER_S)

static bool has_room(const struct wire_header *record, size_t fixed_size, uint32_t count)
{
    return count <= (record->size - fixed_size) / sizeof(struct wire_metric_value);
}

static void add_values(struct joiner *joiner, struct trace_event *event,
                       const struct wire_metric_value *values, uint32_t count)
{
    for (const struct wire_metric_value *value = values; value < values + count; value++) {
        struct trace_metric metric = {id_table_get(&joiner->strings, value->name),
                                      id_table_get(&joiner->strings, value->unit)};
        if (!metric.name || !isfinite(value->value))
            continue;
        event->counter.metric = definitions_add(joiner->definitions, TRACE_METRIC, &metric);
        trace_counter_set_value(&event->counter, value->value);
        trace_writer_add(joiner->writer, event);
    }
}

static void give_up(struct joiner *joiner, struct trace_work *work)
{
    trace_writer_add(joiner->writer, &(struct trace_event){.kind = TRACE_WORK, .work = *work});
    joiner_count_loss(joiner, LOSS_COUNTERS_MISSING, 1);
    free(work);
}

void counters_hold(struct joiner *joiner, uint64_t correlation, const struct trace_work *work)
{
    struct trace_work *held = map_pointer_of(map_remove(&joiner->measured, correlation));
    if (held)
        give_up(joiner, held);
    held = xmalloc(sizeof(*held));
    *held = *work;
    map_put(&joiner->measured, correlation, map_value_of(held));
}

bool counters_take(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_counters *record = data;
    if (!has_room(&record->header, sizeof(*record), record->count))
        return false;
    struct trace_work *work = map_pointer_of(map_remove(&joiner->measured, record->correlation));
    if (!work)
        return true;
    double duration = record->count ? record->values[0].value : NAN;
    if (!(duration >= 0 && duration < (double)LONGEST_NS)) {
        give_up(joiner, work);
        return true;
    }
    work->span.state = EVENT_DONE;
    work->span.end = work->span.start + (uint64_t)duration;
    trace_writer_add(joiner->writer, &(struct trace_event){.kind = TRACE_WORK, .work = *work});

    const struct trace_queue *queue =
        definitions_get(joiner->definitions, TRACE_QUEUE, work->queue);
    struct trace_event event = {.kind = TRACE_COUNTER};
    event.counter = (struct trace_counter){.span = work->span,
                                           .call = work->call,
                                           .device = queue ? queue->device : 0,
                                           .name = work->name,
                                           .queue = work->queue};
    add_values(joiner, &event, record->values, record->count);
    free(work);
    return true;
}

bool counters_take_gpu_metrics(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_gpu_metrics *record = data;
    if (!has_room(&record->header, sizeof(*record), record->count) ||
        record->end - record->start >= LONGEST_NS)
        return false;
    struct trace_event event = {.kind = TRACE_GPU_METRIC};
    event.counter = (struct trace_counter){
        .span = {.start = join_time(joiner, record->start), .end = join_time(joiner, record->end)},
        .device = id_table_get(&joiner->devices, record->device)};
    add_values(joiner, &event, record->values, record->count);
    return true;
}

bool counters_hold_any_before(const struct joiner *joiner, uint64_t time)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&joiner->measured, &position));) {
        if (((const struct trace_work *)map_pointer_of(entry->value))->span.start < time)
            return true;
    }
    return false;
}

void counters_give_up_all(struct joiner *joiner)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&joiner->measured, &position));)
        give_up(joiner, map_pointer_of(entry->value));
    map_deinit(&joiner->measured);
}
