#include "trace/schema.h"

#include "base/macros.h"

#define COLUMN(number_, row, member, ...)                                                          \
    {                                                                                              \
        .number = (number_), .offset = offsetof(struct row, member),                               \
        .size = sizeof(__typeof__(((struct row *)0)->member)), __VA_ARGS__                         \
    }
#define NUMBER .type = COLUMN_NUMBER
#define CODE .type = COLUMN_CODE
#define ID(kind) .type = COLUMN_ID, .target = TRACE_##kind
#define TEXT .type = COLUMN_TEXT
#define BYTES .type = COLUMN_BYTES
#define KEY .hints = HINT_KEY

static const struct column identity[] = {
    COLUMN(1, identity_row, identity.run_id, TEXT),
    COLUMN(2, identity_row, identity.host, TEXT),
    COLUMN(3, identity_row, identity.command, TEXT),
    COLUMN(4, identity_row, identity.pid, NUMBER),
    COLUMN(5, identity_row, identity.rank, NUMBER),
    COLUMN(6, identity_row, identity.start_time, NUMBER),
    COLUMN(7, identity_row, lock_domain, TEXT),
    COLUMN(8, identity_row, trimmed_segments, NUMBER),
};

static const struct column status[] = {
    COLUMN(1, status_row, status.time, NUMBER),
    COLUMN(2, status_row, status.work_known_until, NUMBER),
    COLUMN(3, status_row, status.state, CODE),
    COLUMN(4, status_row, written_at, NUMBER),
    COLUMN(5, status_row, status.calls_known_until, NUMBER),
    COLUMN(6, status_row, overhead_ns, NUMBER),
};

static const struct column losses[] = {
    COLUMN(1, trace_loss, time, NUMBER),
    COLUMN(2, trace_loss, count, CODE),
    COLUMN(3, trace_loss, cause, NUMBER),
};

static const struct column notices[] = {
    COLUMN(1, trace_notice, id, TEXT),
    COLUMN(2, trace_notice, message, TEXT),
    COLUMN(3, trace_notice, severity, NUMBER),
};

static const struct column properties[] = {
    COLUMN(1, trace_property, key, TEXT),
    COLUMN(2, trace_property, value, TEXT),
};

static const struct column totals[] = {
    COLUMN(1, totals_row, key.event_kind, NUMBER),
    COLUMN(2, totals_row, key.path, ID(PATH)),
    COLUMN(3, totals_row, key.region, ID(PATH)),
    COLUMN(4, totals_row, key.function, ID(FUNCTION)),
    COLUMN(5, totals_row, key.result, ID(STRING)),
    COLUMN(6, totals_row, key.outcome, CODE),
    COLUMN(7, totals_row, key.work_kind, CODE),
    COLUMN(8, totals_row, key.name, ID(STRING)),
    COLUMN(9, totals_row, key.queue, ID(QUEUE)),
    COLUMN(10, totals_row, key.graph, ID(GRAPH)),
    COLUMN(11, totals_row, key.direction, CODE),
    COLUMN(12, totals_row, count, CODE),
    COLUMN(13, totals_row, timed, CODE),
    COLUMN(14, totals_row, total_ns, CODE),
    COLUMN(15, totals_row, min_ns, NUMBER),
    COLUMN(16, totals_row, max_ns, CODE),
    COLUMN(17, totals_row, bytes, NUMBER),
    COLUMN(18, stored_totals_row, durations, BYTES),
};

static const struct column busy[] = {
    COLUMN(1, busy_bucket, queue, ID(QUEUE)),
    COLUMN(2, busy_bucket, shift, CODE),
    COLUMN(3, busy_bucket, number, CODE),
    COLUMN(4, busy_bucket, busy_ns, CODE),
};

static const struct column samples[] = {
    COLUMN(1, trace_samples, key.instruction, ID(INSTRUCTION)),
    COLUMN(2, trace_samples, key.stall, ID(STALL), KEY),
    COLUMN(3, trace_samples, key.device, ID(DEVICE)),
    COLUMN(4, trace_samples, key.path, ID(PATH)),
    COLUMN(5, trace_samples, key.region, ID(PATH)),
    COLUMN(6, trace_samples, key.attribution, CODE),
    COLUMN(7, trace_samples, count, CODE),
    COLUMN(8, trace_samples, not_issued, NUMBER),
};

static const struct column chunk_index[] = {
    COLUMN(1, index_row, kind, CODE, KEY),
    COLUMN(2, index_row, size, CODE),
    COLUMN(3, index_row, offset, CODE, .hints = HINT_FOLLOWS),
    COLUMN(4, index_row, from, CODE),
    COLUMN(5, index_row, to, CODE),
};

#define DEFINITION_ID COLUMN(1, definition_row, id, CODE)

static const struct column strings[] = {
    DEFINITION_ID,
    COLUMN(2, definition_row, string, BYTES),
};

static const struct column threads[] = {
    DEFINITION_ID,
    COLUMN(2, trace_thread, tid, NUMBER),
    COLUMN(3, trace_thread, name, ID(STRING)),
};

static const struct column devices[] = {
    DEFINITION_ID,
    COLUMN(2, trace_device, name, ID(STRING)),
    COLUMN(3, trace_device, source, NUMBER),
    COLUMN(4, trace_device, ordinal, NUMBER),
    COLUMN(5, trace_device, uuid[0], CODE),
    COLUMN(6, trace_device, uuid[1], CODE),
    COLUMN(7, trace_device, limits.memory_bytes, NUMBER),
    COLUMN(8, trace_device, limits.memory_bytes_per_second, NUMBER),
    COLUMN(9, trace_device, limits.cache_bytes, NUMBER),
    COLUMN(10, trace_device, limits.clock_hz, NUMBER),
    COLUMN(11, trace_device, limits.compute_major, NUMBER),
    COLUMN(12, trace_device, limits.compute_minor, NUMBER),
    COLUMN(13, trace_device, limits.units, NUMBER),
    COLUMN(14, trace_device, limits.warp_size, NUMBER),
    COLUMN(15, trace_device, limits.warps_per_unit, NUMBER),
    COLUMN(16, trace_device, limits.blocks_per_unit, NUMBER),
    COLUMN(17, trace_device, limits.registers_per_unit, NUMBER),
    COLUMN(18, trace_device, limits.shared_bytes_per_unit, NUMBER),
    COLUMN(19, trace_device, limits.threads_per_block, NUMBER),
};

static const struct column queues[] = {
    DEFINITION_ID,
    COLUMN(2, trace_queue, device, ID(DEVICE)),
    COLUMN(3, trace_queue, number, NUMBER),
    COLUMN(4, trace_queue, context, NUMBER),
};

static const struct column functions[] = {
    DEFINITION_ID,
    COLUMN(2, trace_function, name, ID(STRING)),
    COLUMN(3, trace_function, source, NUMBER),
    COLUMN(4, trace_function, function_class, CODE),
};

static const struct column frames[] = {
    DEFINITION_ID,
    COLUMN(2, trace_frame, function, ID(STRING)),
    COLUMN(3, trace_frame, file, ID(STRING)),
    COLUMN(4, trace_frame, module, ID(STRING)),
    COLUMN(5, trace_frame, line, NUMBER),
    COLUMN(6, trace_frame, offset, NUMBER),
    COLUMN(7, trace_frame, kind, CODE),
    COLUMN(8, trace_frame, flags, CODE),
};

static const struct column paths[] = {
    DEFINITION_ID,
    COLUMN(2, trace_path, parent, ID(PATH)),
    COLUMN(3, trace_path, frame, ID(FRAME)),
};

static const struct column graphs[] = {
    DEFINITION_ID,
    COLUMN(2, trace_graph, number, NUMBER),
    COLUMN(3, trace_graph, path, ID(PATH)),
};

static const struct column stalls[] = {
    DEFINITION_ID,
    COLUMN(2, trace_stall, index, NUMBER),
    COLUMN(3, trace_stall, name, ID(STRING)),
};

static const struct column instructions[] = {
    DEFINITION_ID,
    COLUMN(2, trace_instruction, function, ID(STRING), KEY),
    COLUMN(3, trace_instruction, cubin, CODE),
    COLUMN(4, trace_instruction, function_index, NUMBER),
    COLUMN(5, trace_instruction, offset, NUMBER),
    COLUMN(6, trace_instruction, source, ID(PATH)),
};

static const struct column source_lines[] = {
    DEFINITION_ID,
    COLUMN(2, trace_source_line, file, ID(STRING)),
    COLUMN(3, trace_source_line, line, NUMBER),
    COLUMN(4, trace_source_line, text, ID(STRING)),
};

static const struct column metrics[] = {
    DEFINITION_ID,
    COLUMN(2, trace_metric, name, ID(STRING)),
    COLUMN(3, trace_metric, unit, ID(STRING)),
};

/* Numbers below 16 are the span's. While a row is coded, its `end` holds the duration. */
#define SPAN_PLACE                                                                                 \
    COLUMN(5, trace_span, path, ID(PATH), KEY), COLUMN(6, trace_span, region, ID(PATH)),           \
        COLUMN(4, trace_span, thread, ID(THREAD)), COLUMN(3, trace_span, state, CODE)
#define SPAN_TIMES                                                                                 \
    COLUMN(2, trace_span, end, NUMBER), COLUMN(1, trace_span, start, NUMBER, .hints = HINT_FOLLOWS)

static const struct column calls[] = {
    SPAN_PLACE,
    COLUMN(16, trace_call, id, CODE),
    COLUMN(17, trace_call, function, ID(FUNCTION), KEY),
    COLUMN(18, trace_call, result, ID(STRING)),
    COLUMN(19, trace_call, outcome, CODE),
    COLUMN(20, trace_call, depth, CODE),
    COLUMN(21, trace_call, signature, ID(STRING)),
    COLUMN(22, trace_call, kernel, ID(STRING)),
    SPAN_TIMES,
    COLUMN(23, trace_call, inputs, BYTES),
    COLUMN(24, trace_call, outputs, BYTES),
};

static const struct column work[] = {
    SPAN_PLACE,
    COLUMN(16, trace_work, call, CODE),
    COLUMN(17, trace_work, name, ID(STRING), KEY),
    COLUMN(18, trace_work, kind, CODE),
    COLUMN(19, trace_work, queue, ID(QUEUE)),
    COLUMN(20, trace_work, graph, ID(GRAPH)),
    COLUMN(21, trace_work, bytes, NUMBER),
    COLUMN(22, trace_work, direction, CODE),
    COLUMN(23, trace_work, from_memory, CODE),
    COLUMN(24, trace_work, to_memory, CODE),
    COLUMN(25, trace_work, shape.grid[0], NUMBER),
    COLUMN(26, trace_work, shape.grid[1], NUMBER),
    COLUMN(27, trace_work, shape.grid[2], NUMBER),
    COLUMN(28, trace_work, shape.block[0], NUMBER),
    COLUMN(29, trace_work, shape.block[1], NUMBER),
    COLUMN(30, trace_work, shape.block[2], NUMBER),
    COLUMN(31, trace_work, shape.registers, NUMBER),
    COLUMN(32, trace_work, shape.static_shared_bytes, NUMBER),
    COLUMN(33, trace_work, shape.dynamic_shared_bytes, NUMBER),
    COLUMN(34, trace_work, shape.local_bytes, NUMBER),
    COLUMN(35, trace_work, piece, CODE),
    SPAN_TIMES,
};

static const struct column regions[] = {
    SPAN_PLACE,
    SPAN_TIMES,
};

static const struct column memory[] = {
    SPAN_PLACE,
    COLUMN(16, trace_memory, call, CODE),
    COLUMN(17, trace_memory, address, NUMBER),
    COLUMN(18, trace_memory, bytes, NUMBER),
    COLUMN(19, trace_memory, device, ID(DEVICE)),
    COLUMN(20, trace_memory, memory_kind, CODE),
    SPAN_TIMES,
};

static const struct column dependencies[] = {
    SPAN_PLACE,
    COLUMN(16, trace_dependency, call, CODE),
    COLUMN(17, trace_dependency, event, CODE),
    COLUMN(18, trace_dependency, kind, NUMBER),
    COLUMN(19, trace_dependency, queue, ID(QUEUE)),
    COLUMN(20, trace_dependency, device, ID(DEVICE)),
    SPAN_TIMES,
};

static const struct column clock_pairs[] = {
    SPAN_PLACE,
    COLUMN(16, trace_clock_pair, wall_time, NUMBER),
    SPAN_TIMES,
};

static const struct column host_samples[] = {
    SPAN_PLACE,
    COLUMN(16, trace_host_sample, count, CODE),
    COLUMN(17, trace_host_sample, thread_state, CODE),
    SPAN_TIMES,
};

static const struct column counters[] = {
    SPAN_PLACE,
    COLUMN(16, trace_counter, call, CODE),
    COLUMN(17, trace_counter, name, ID(STRING)),
    COLUMN(18, trace_counter, queue, ID(QUEUE)),
    COLUMN(19, trace_counter, device, ID(DEVICE)),
    COLUMN(20, trace_counter, metric, ID(METRIC), KEY),
    COLUMN(21, trace_counter, value, NUMBER),
    SPAN_TIMES,
};

static const struct column collectives[] = {
    SPAN_PLACE,
    COLUMN(16, trace_collective, first_call, CODE),
    COLUMN(17, trace_collective, what.communicator, NUMBER),
    COLUMN(18, trace_collective, what.number, NUMBER),
    COLUMN(19, trace_collective, what.bytes, NUMBER),
    COLUMN(20, trace_collective, what.operation, CODE),
    COLUMN(21, trace_collective, what.ranks, NUMBER),
    COLUMN(22, trace_collective, what.rank, NUMBER),
    COLUMN(23, trace_collective, what.peer, NUMBER),
    COLUMN(24, trace_collective, what.place, CODE),
    SPAN_TIMES,
};

#define SCHEMA(columns, row)                                                                       \
    {                                                                                              \
        columns, ARRAY_LENGTH(columns), sizeof(struct row)                                         \
    }

static const struct schema process_schemas[] = {
    [CHUNK_IDENTITY] = SCHEMA(identity, identity_row),
    [CHUNK_STATUS] = SCHEMA(status, status_row),
    [CHUNK_LOSSES] = SCHEMA(losses, trace_loss),
    [CHUNK_NOTICES] = SCHEMA(notices, trace_notice),
    [CHUNK_PROPERTIES] = SCHEMA(properties, trace_property),
    [CHUNK_TOTALS] = SCHEMA(totals, stored_totals_row),
    [CHUNK_BUSY] = SCHEMA(busy, busy_bucket),
    [CHUNK_INDEX] = SCHEMA(chunk_index, index_row),
    [CHUNK_SAMPLES] = SCHEMA(samples, trace_samples),
};

static const struct schema definition_schemas[TRACE_DEFINITION_KIND_COUNT] = {
    [TRACE_STRING] = SCHEMA(strings, bytes),
    [TRACE_THREAD] = SCHEMA(threads, trace_thread),
    [TRACE_DEVICE] = SCHEMA(devices, trace_device),
    [TRACE_QUEUE] = SCHEMA(queues, trace_queue),
    [TRACE_FUNCTION] = SCHEMA(functions, trace_function),
    [TRACE_FRAME] = SCHEMA(frames, trace_frame),
    [TRACE_PATH] = SCHEMA(paths, trace_path),
    [TRACE_GRAPH] = SCHEMA(graphs, trace_graph),
    [TRACE_STALL] = SCHEMA(stalls, trace_stall),
    [TRACE_INSTRUCTION] = SCHEMA(instructions, trace_instruction),
    [TRACE_SOURCE_LINE] = SCHEMA(source_lines, trace_source_line),
    [TRACE_METRIC] = SCHEMA(metrics, trace_metric),
};

static const struct schema event_schemas[TRACE_EVENT_KIND_COUNT] = {
    [TRACE_CALL] = SCHEMA(calls, trace_call),
    [TRACE_WORK] = SCHEMA(work, trace_work),
    [TRACE_REGION] = SCHEMA(regions, trace_region),
    [TRACE_MARK] = SCHEMA(regions, trace_region),
    [TRACE_ALLOCATION] = SCHEMA(memory, trace_memory),
    [TRACE_FREE] = SCHEMA(memory, trace_memory),
    [TRACE_DEPENDENCY] = SCHEMA(dependencies, trace_dependency),
    [TRACE_CLOCK_PAIR] = SCHEMA(clock_pairs, trace_clock_pair),
    [TRACE_WINDOW] = SCHEMA(regions, trace_region),
    [TRACE_COUNTER] = SCHEMA(counters, trace_counter),
    [TRACE_GPU_METRIC] = SCHEMA(counters, trace_counter),
    [TRACE_HOST_SAMPLE] = SCHEMA(host_samples, trace_host_sample),
    [TRACE_COLLECTIVE] = SCHEMA(collectives, trace_collective),
};

const struct schema *schema_of(uint32_t chunk_kind)
{
    if (chunk_kind >= CHUNK_IDENTITY && chunk_kind < ARRAY_LENGTH(process_schemas))
        return process_schemas[chunk_kind].columns ? &process_schemas[chunk_kind] : NULL;
    if (chunk_kind - CHUNK_DEFINITIONS < TRACE_DEFINITION_KIND_COUNT)
        return &definition_schemas[chunk_kind - CHUNK_DEFINITIONS];
    if (chunk_kind - CHUNK_EVENTS < TRACE_EVENT_KIND_COUNT)
        return &event_schemas[chunk_kind - CHUNK_EVENTS];
    return NULL;
}

size_t schema_stride(uint32_t chunk_kind)
{
    return chunk_kind >= CHUNK_EVENTS        ? sizeof(struct trace_event)
           : chunk_kind >= CHUNK_DEFINITIONS ? sizeof(struct definition_row)
                                             : schema_of(chunk_kind)->size;
}

uint64_t schema_kept_bytes(const struct chunk_header *header)
{
    if (header->kind >= CHUNK_EVENTS)
        return 0;
    return header->raw_size + header->rows * schema_stride(header->kind);
}

void schema_list_ids(const struct schema *schema, struct id_columns *ids)
{
    ids->count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (schema->columns[i].type == COLUMN_ID)
            ids->items[ids->count++] = schema->columns[i];
    }
}
