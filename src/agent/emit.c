#include "agent/emit.h"

#include <string.h>

#include "agent/agent.h"
#include "agent/stack/capture.h"
#include "agent/watched.h"

static inline void *reserve(struct agent_thread *thread, enum wire_kind kind, size_t size)
{
    void *record = ring_reserve(&thread->ring, kind, size);
    if (UNLIKELY(!record))
        agent_count_loss(LOSS_RING_FULL, 1);
    return record;
}

/* Stamps the record last, so that a wait for room is no part of the call that follows. */
static inline uint64_t commit(struct agent_thread *thread, struct wire_header *header)
{
    uint64_t now = thread_clock_now(&thread->clock);
    header->time = now;
    ring_commit(&thread->ring, header);
    return now;
}

/* All of `record` but its header. */
static inline void copy_members(struct wire_header *to, const void *record, size_t size)
{
    memcpy(to + 1, (const char *)record + sizeof(*to), size - sizeof(*to));
}

static inline void emit_copy(struct agent_thread *thread, enum wire_kind kind, const void *record,
                             size_t size)
{
    struct wire_header *header = reserve(thread, kind, size);
    if (!header)
        return;
    copy_members(header, record, size);
    commit(thread, header);
}

/* These two are inlined, so that a call without arguments has code of its own. */
static inline __attribute__((always_inline)) uint64_t begin_call(struct agent_thread *thread,
                                                                 const struct call *call,
                                                                 uint32_t signature,
                                                                 struct call_bytes inputs)
{
    uint16_t depth = thread->depth++;
    watched_call_begins(thread);
    struct wire_call_begin *record =
        reserve(thread, WIRE_CALL_BEGIN, sizeof(*record) + inputs.size);
    if (!record)
        return thread_clock_now(&thread->clock);
    record->header.depth = depth;
    record->function = thread->is_outside_window ? WIRE_OUTSIDE_WINDOW : call->function;
    record->stack = call->stack;
    record->name = call->name;
    record->queue = call->queue;
    record->correlation = call->correlation;
    record->signature = signature;
    record->input_size = inputs.size;
    if (inputs.size)
        memcpy(record->inputs, inputs.data, inputs.size);
    return commit(thread, &record->header);
}

static inline __attribute__((always_inline)) void end_call(struct agent_thread *thread,
                                                           uint64_t time, uint32_t result,
                                                           enum outcome outcome, uint32_t stack,
                                                           struct call_bytes outputs)
{
    if (UNLIKELY(thread->depth == 0))
        return;
    thread->depth--;
    watched_call_ends(thread, time);
    struct wire_call_end *record = reserve(thread, WIRE_CALL_END, sizeof(*record) + outputs.size);
    if (!record)
        return;
    record->header.depth = thread->depth;
    record->header.time = time;
    record->result = result;
    record->outcome = outcome;
    record->stack = stack;
    record->output_size = outputs.size;
    if (outputs.size)
        memcpy(record->outputs, outputs.data, outputs.size);
    ring_commit(&thread->ring, &record->header);
}

uint64_t emit_call_begin(struct agent_thread *thread, const struct call *call)
{
    return begin_call(thread, call, 0, (struct call_bytes){0});
}

uint64_t emit_call_end(struct agent_thread *thread, uint32_t result, enum outcome outcome)
{
    uint64_t now = thread_clock_now(&thread->clock);
    end_call(thread, now, result, outcome, 0, (struct call_bytes){0});
    return now;
}

uint64_t emit_call_begin_with(struct agent_thread *thread, const struct call *call,
                              uint32_t signature, struct call_bytes inputs)
{
    return begin_call(thread, call, signature, inputs);
}

void emit_call_end_with(struct agent_thread *thread, uint64_t time, uint32_t result,
                        enum outcome outcome, uint32_t stack, struct call_bytes outputs)
{
    end_call(thread, time, result, outcome, stack, outputs);
}

void emit_allocation(struct agent_thread *thread, uint64_t address, uint64_t bytes, uint32_t device,
                     enum memory_kind kind)
{
    struct wire_memory record = {
        .address = address,
        .bytes = bytes,
        .device = device,
        .memory_kind = kind,
        .stack = stack_capture_skipped(thread),
    };
    emit_copy(thread, WIRE_ALLOCATION, &record, sizeof(record));
}

void emit_free(struct agent_thread *thread, uint64_t address)
{
    struct wire_memory record = {.address = address};
    emit_copy(thread, WIRE_FREE, &record, sizeof(record));
}

void emit_dependency(struct agent_thread *thread, enum dependency_kind kind, uint64_t event,
                     uint32_t queue, uint32_t device)
{
    struct wire_dependency record = {
        .event = event,
        .kind = kind,
        .queue = queue,
        .device = device,
    };
    emit_copy(thread, WIRE_DEPENDENCY, &record, sizeof(record));
}

void emit_collective(struct agent_thread *thread, const struct collective *collective)
{
    struct wire_collective record = {.collective = *collective};
    emit_copy(thread, WIRE_COLLECTIVE, &record, sizeof(record));
}

void emit_graph_node(struct agent_thread *thread, uint64_t node, uint64_t original)
{
    struct wire_graph_node record = {
        .node = node,
        .original = original,
        .stack = original ? 0 : stack_capture_skipped(thread),
    };
    emit_copy(thread, WIRE_GRAPH_NODE, &record, sizeof(record));
}

void emit_graph_node_end(struct agent_thread *thread, uint64_t node)
{
    struct wire_graph_node record = {.node = node};
    emit_copy(thread, WIRE_GRAPH_NODE_END, &record, sizeof(record));
}

void emit_work(struct agent_thread *thread, struct wire_work *work)
{
    emit_copy(thread, WIRE_WORK, work, sizeof(*work));
}

void emit_work_pending(struct agent_thread *thread, const struct wire_work *work)
{
    emit_copy(thread, WIRE_WORK_PENDING, work, sizeof(*work));
}

void emit_work_listed(struct agent_thread *thread, enum source source, uint64_t until)
{
    struct wire_work_known record = {.until = until, .source = source};
    emit_copy(thread, WIRE_WORK_LISTED, &record, sizeof(record));
}

void emit_work_known(struct agent_thread *thread, enum source source, uint64_t until)
{
    emit_work_known_except(thread, source, until, 0);
}

void emit_work_known_except(struct agent_thread *thread, enum source source, uint64_t until,
                            uint64_t hidden)
{
    struct wire_work_known record = {.until = until, .hidden = hidden, .source = source};
    emit_copy(thread, WIRE_WORK_KNOWN, &record, sizeof(record));
}

static void emit_named(struct agent_thread *thread, enum wire_kind kind, uint64_t id,
                       uint32_t domain, const char *name, size_t length)
{
    size_t kept = MIN_OF(length, (size_t)WIRE_MAX_REGION_NAME);
    struct wire_region_begin *record = reserve(thread, kind, sizeof(*record) + kept);
    if (!record)
        return;
    record->id = id;
    record->domain = domain;
    record->length = (uint32_t)kept;
    wire_copy_text(record->name, kept, name, length);
    commit(thread, &record->header);
}

void emit_region_begin(struct agent_thread *thread, uint64_t id, uint32_t domain, const char *name,
                       size_t length)
{
    emit_named(thread, WIRE_REGION_BEGIN, id, domain, name, length);
}

void emit_region_end(struct agent_thread *thread, uint64_t id)
{
    struct wire_region_end record = {.id = id};
    emit_copy(thread, WIRE_REGION_END, &record, sizeof(record));
}

void emit_mark(struct agent_thread *thread, uint32_t domain, const char *name, size_t length)
{
    emit_named(thread, WIRE_MARK, 0, domain, name, length);
}

void emit_window_edge(struct agent_thread *thread, enum wire_kind kind)
{
    struct wire_header *record = reserve(thread, kind, sizeof(*record));
    if (record)
        commit(thread, record);
}

void emit_host_sample(struct agent_thread *thread, const struct wire_host_sample *sample)
{
    emit_copy(thread, WIRE_HOST_SAMPLE, sample, sizeof(*sample));
}

bool emit_cubin_piece(struct agent_thread *thread, const struct wire_cubin_piece *piece,
                      const void *bytes)
{
    struct wire_cubin_piece *record =
        ring_reserve(&thread->ring, WIRE_CUBIN_PIECE, sizeof(*record) + piece->length);
    if (!record)
        return false;
    copy_members(&record->header, piece, sizeof(*piece));
    memcpy(record->bytes, bytes, piece->length);
    commit(thread, &record->header);
    return true;
}

void emit_stretch(struct agent_thread *thread, uint32_t device, bool is_one_launch)
{
    struct wire_stretch record = {.device = device, .is_one_launch = is_one_launch};
    emit_copy(thread, WIRE_STRETCH, &record, sizeof(record));
}

/* `fixed` is a record that ends in an array, and `rest` has that array's bytes. */
static void emit_with_array(struct agent_thread *thread, enum wire_kind kind, const void *fixed,
                            size_t fixed_size, const void *rest, size_t rest_size)
{
    struct wire_header *header = reserve(thread, kind, fixed_size + rest_size);
    if (!header)
        return;
    copy_members(header, fixed, fixed_size);
    memcpy((char *)header + fixed_size, rest, rest_size);
    commit(thread, header);
}

void emit_samples(struct agent_thread *thread, const struct wire_samples *samples,
                  const struct wire_stall_count *stalls)
{
    emit_with_array(thread, WIRE_SAMPLES, samples, sizeof(*samples), stalls,
                    samples->stall_count * sizeof(*stalls));
}

void emit_counters(struct agent_thread *thread, uint64_t correlation,
                   const struct wire_metric_value *values, uint32_t count)
{
    struct wire_counters record = {.correlation = correlation, .count = count};
    emit_with_array(thread, WIRE_COUNTERS, &record, sizeof(record), values,
                    count * sizeof(*values));
}

void emit_gpu_metrics(struct agent_thread *thread, const struct wire_gpu_metrics *sample,
                      const struct wire_metric_value *values)
{
    emit_with_array(thread, WIRE_GPU_METRICS, sample, sizeof(*sample), values,
                    sample->count * sizeof(*values));
}
