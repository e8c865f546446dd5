/*
 * A call's begin and end become one row. Both carry the call's depth, so a lost record costs that
 * call alone.
 */
#include "collector/join.h"

enum {
    /* Past this the handles are forgotten; a program that makes so many does not reuse them. */
    MAX_EVENT_HANDLES = 1 << 18,
};

static void report_from_depth(struct joiner *joiner, struct thread *thread, uint32_t depth,
                              const struct open_report *report)
{
    for (; depth < thread->depth; depth++) {
        struct open_call *call = &thread->calls[depth];
        if (call->row.id) {
            struct trace_event event = {.kind = TRACE_CALL, .call = call->row};
            join_write_open(joiner, report, event, &call->is_announced);
        }
    }
}

void calls_report_open(struct joiner *joiner, struct thread *thread,
                       const struct open_report *report)
{
    report_from_depth(joiner, thread, 0, report);
}

uint64_t calls_oldest_unannounced(const struct thread *thread)
{
    for (uint32_t depth = 0; depth < thread->depth; depth++) {
        if (thread->calls[depth].row.id && !thread->calls[depth].is_announced)
            return thread->calls[depth].row.span.start;
    }
    return NONE64;
}

/* Deeper calls never got their end, and missing ones never got their begin. */
static void set_depth(struct joiner *joiner, struct thread *thread, uint32_t depth)
{
    report_from_depth(joiner, thread, depth, &(struct open_report){.state = EVENT_UNFINISHED});
    for (; thread->depth < depth; thread->depth++)
        thread->calls[thread->depth] = joiner->blank_call;
    thread->depth = depth;
}

static uint32_t regions_around(struct joiner *joiner, const struct thread *thread,
                               uint32_t caller_tid)
{
    const struct thread *caller =
        caller_tid ? map_pointer_of(map_get(&joiner->threads_by_tid, caller_tid)) : NULL;
    uint32_t outer = caller && caller != thread ? regions_open_on(caller) : 0;
    return paths_graft(&joiner->paths, outer, regions_open_on(thread));
}

/* A call may stay open for many rounds, and its record does not last that long. */
static void keep_inputs(struct joiner *joiner, const struct wire_call_begin *record,
                        struct buffer *room, struct trace_call *row)
{
    room->size = 0;
    buffer_append(room, record->inputs, record->input_size);
    row->inputs = (struct bytes){room->data, room->size};
    row->signature = id_table_get(&joiner->strings, record->signature);
    row->kernel = id_table_get(&joiner->strings, record->name);
}

bool calls_take_begin(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_call_begin *record = data;
    uint32_t depth = record->header.depth;
    if (depth >= WIRE_MAX_CALL_DEPTH || record->input_size > record->header.size - sizeof(*record))
        return false;
    set_depth(joiner, thread, depth);

    struct stack_path stack = stacks_find(joiner->stacks, record->stack);
    struct open_call *call = &thread->calls[thread->depth++];
    *call = joiner->blank_call;
    call->correlation = record->correlation;
    call->row.span.start = join_time(joiner, record->header.time);
    call->row.span.thread = thread->id;
    call->row.span.path = stack.path;
    call->row.span.region = regions_around(joiner, thread, stack.caller_tid);
    call->is_outside_window = record->function == WIRE_OUTSIDE_WINDOW;
    call->row.id = call->is_outside_window ? 0 : ++joiner->call_count;
    call->row.function = id_table_get(&joiner->functions, record->function);
    call->row.depth = depth;
    if (record->signature)
        keep_inputs(joiner, record, &thread->inputs[depth], &call->row);
    if (call->correlation)
        work_expect(joiner, call, record);
    return true;
}

bool calls_take_end(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_call_end *record = data;
    uint32_t depth = record->header.depth;
    if (depth >= WIRE_MAX_CALL_DEPTH || record->outcome >= OUTCOME_COUNT ||
        record->output_size > record->header.size - sizeof(*record))
        return false;
    set_depth(joiner, thread, depth + 1);

    struct open_call *call = &thread->calls[--thread->depth];
    if (!call->row.id)
        return true;
    call->row.span.end = MAX_OF(join_time(joiner, record->header.time), call->row.span.start);
    call->row.result = id_table_get(&joiner->strings, record->result);
    call->row.outcome = record->outcome;
    call->row.outputs = (struct bytes){record->outputs, record->output_size};
    if (record->stack && !call->row.span.path)
        call->row.span.path = stacks_find(joiner->stacks, record->stack).path;
    struct trace_event event;
    event.kind = TRACE_CALL;
    event.call = call->row;
    trace_writer_add(joiner->writer, &event);
    overhead_note_call(joiner, &call->row);
    if (call->correlation)
        work_call_returned(joiner, call);
    return true;
}

static const struct open_call *innermost(const struct joiner *joiner, const struct thread *thread)
{
    return thread->depth ? &thread->calls[thread->depth - 1] : &joiner->blank_call;
}

void calls_set_stack(struct joiner *joiner, struct thread *thread, uint32_t stack)
{
    if (!stack || !thread->depth)
        return;
    struct trace_span *span = &thread->calls[thread->depth - 1].row.span;
    struct stack_path found = stacks_find(joiner->stacks, stack);
    span->path = found.path;
    span->region = regions_around(joiner, thread, found.caller_tid);
}

struct trace_span calls_instant(const struct joiner *joiner, const struct thread *thread,
                                const struct wire_header *record, uint64_t *call)
{
    struct trace_span span = {.thread = thread->id, .region = regions_open_on(thread)};
    const struct open_call *open = innermost(joiner, thread);
    *call = open->row.id;
    if (*call || open->is_outside_window)
        span = open->row.span;
    span.start = span.end = join_time(joiner, record->time);
    return span;
}

static uint32_t number_of_event(struct joiner *joiner, uint64_t handle)
{
    if (!handle)
        return 0;
    uint32_t number = (uint32_t)map_get(&joiner->events, handle);
    if (!number) {
        if (joiner->events.count == MAX_EVENT_HANDLES)
            map_deinit(&joiner->events);
        number = ++joiner->event_count;
        map_put(&joiner->events, handle, number);
    }
    return number;
}

bool calls_take_dependency(struct joiner *joiner, struct thread *thread, const void *data)
{
    const struct wire_dependency *record = data;
    if (record->kind >= DEPENDENCY_KIND_COUNT)
        return false;
    if (innermost(joiner, thread)->is_outside_window)
        return true;
    struct trace_event event = {.kind = TRACE_DEPENDENCY};
    event.dependency = (struct trace_dependency){
        .event = number_of_event(joiner, record->event),
        .kind = record->kind,
        .queue = id_table_get(&joiner->queues, record->queue),
        .device = id_table_get(&joiner->devices, record->device),
    };
    event.span = calls_instant(joiner, thread, &record->header, &event.dependency.call);
    trace_writer_add(joiner->writer, &event);
    return true;
}
