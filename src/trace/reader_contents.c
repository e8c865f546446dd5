/* What a reader loads only when it is asked: definitions, events, totals and samples. */
#include "trace/reader_private.h"

static void clear_undefined_ids(const struct trace_reader *reader, const struct schema *schema,
                                struct rows rows)
{
    struct id_columns ids;
    schema_list_ids(schema, &ids);
    for (size_t row = 0; row < rows.count; row++) {
        for (size_t i = 0; i < ids.count; i++) {
            uint32_t *id = (void *)((char *)rows_at(rows, row) + ids.items[i].offset);
            if (*id && !id_set_has(&reader->defined[ids.items[i].target], *id))
                *id = 0;
        }
    }
}

/* A flight recorder keeps few of a long run's names and paths, so those ids can be very sparse. */
static uint64_t highest_id(const struct trace_reader *reader, enum trace_definition_kind kind)
{
    uint64_t sparse =
        FORMAT_FREE_SPARSE_IDS + FORMAT_SPARSE_IDS_PER_BYTE * reader->files.file_bytes;
    bool is_plentiful = kind == TRACE_STRING || kind == TRACE_FRAME || kind == TRACE_PATH;
    return is_plentiful ? FORMAT_MAX_ID : MIN_OF(sparse, FORMAT_MAX_ID);
}

/* A later segment's copy replaces an earlier one, which may have lost what it refers to. */
static void load_definitions(struct trace_reader *reader, enum trace_definition_kind kind)
{
    const struct schema *schema = schema_of(CHUNK_DEFINITIONS + kind);
    struct row_walk walk = {.reader = reader, .kind = CHUNK_DEFINITIONS + kind};
    for (struct definition_row *row; (row = row_walk_next(&walk));) {
        if (row->id == 0 || row->id > highest_id(reader, kind)) {
            struct segment *segment = &reader->segments.items[walk.next_segment];
            segment_reader_reject(&reader->files, &segment->chunks.items[walk.next_chunk - 1]);
            continue;
        }
        if (kind == TRACE_PATH && row->path.parent >= row->id)
            row->path.parent = 0;
        clear_undefined_ids(reader, schema, (struct rows){.first = row, .count = 1});
        struct bytes value = kind == TRACE_STRING ? row->string : (struct bytes){row, schema->size};
        definitions_place(reader->definitions, kind, row->id, value.data, value.size);
        id_set_add(&reader->defined[kind], row->id);
    }
}

void trace_reader_load_definitions(struct trace_reader *reader)
{
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++)
        load_definitions(reader, kind);
}

const struct definitions *trace_reader_definitions(struct trace_reader *reader)
{
    if (!reader->definitions) {
        reader->definitions = definitions_create();
        trace_reader_load_definitions(reader);
        trace_reader_publish_damage(reader);
    }
    return reader->definitions;
}

struct rows trace_reader_rows(struct trace_reader *reader, const struct segment *segment,
                              struct chunk *chunk, bool skips_shapes)
{
    trace_reader_definitions(reader);
    struct decoding decoding = {.defined = reader->defined};
    if (skips_shapes && chunk->entry.kind == CHUNK_EVENTS + TRACE_WORK) {
        decoding.unwanted_offset = offsetof(struct trace_work, shape);
        decoding.unwanted_size = sizeof(struct launch_shape);
    }
    struct rows rows = segment_reader_rows(&reader->files, segment, chunk, &decoding);
    trace_reader_publish_damage(reader);
    return rows;
}

static bool holds_totals(const struct chunk *chunk)
{
    return chunk->entry.kind == CHUNK_TOTALS || chunk->entry.kind == CHUNK_BUSY;
}

static bool holds_known_events(const struct chunk *chunk)
{
    return chunk->entry.kind - CHUNK_EVENTS < TRACE_EVENT_KIND_COUNT;
}

static bool has_whole_totals(struct trace_reader *reader, struct segment *segment)
{
    bool whole = segment->indexed;
    for (size_t i = 0; whole && i < segment->chunks.count; i++) {
        struct chunk *chunk = &segment->chunks.items[i];
        whole = !holds_totals(chunk) || segment_reader_check(&reader->files, segment, chunk);
    }
    return whole;
}

static bool merge_stored_row(struct totals *totals, struct stored_totals_row *row)
{
    struct histogram *durations = &row->totals.durations;
    bool is_sound =
        histogram_decode(durations, cursor_over(row->durations.data, row->durations.size));
    if (is_sound && row->totals.key.event_kind <= TRACE_MARK)
        totals_merge_row(totals, &row->totals);
    histogram_deinit(durations);
    return is_sound;
}

static void add_to_totals(struct trace_reader *reader, struct segment *segment, struct chunk *chunk)
{
    struct rows rows = trace_reader_rows(reader, segment, chunk, true);
    for (size_t i = 0; i < rows.count; i++) {
        if (holds_known_events(chunk))
            totals_add(reader->totals, rows_at(rows, i));
        else if (chunk->entry.kind == CHUNK_BUSY)
            totals_merge_busy(reader->totals, rows_at(rows, i));
        else if (!merge_stored_row(reader->totals, rows_at(rows, i)))
            segment_reader_reject(&reader->files, chunk);
    }
}

void trace_reader_reduce_totals(struct trace_reader *reader, struct totals_reducer reducer)
{
    reader->reducer = reducer;
}

const struct totals *trace_reader_totals(struct trace_reader *reader)
{
    if (reader->totals)
        return reader->totals;
    reader->totals = totals_create_reduced(reader->reducer);
    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = &reader->segments.items[i];
        bool are_stored = has_whole_totals(reader, segment);
        if (are_stored)
            totals_merge_event_count(reader->totals, segment->event_count);
        for (size_t j = 0; j < segment->chunks.count; j++) {
            struct chunk *chunk = &segment->chunks.items[j];
            if (are_stored ? holds_totals(chunk) : holds_known_events(chunk))
                add_to_totals(reader, segment, chunk);
        }
    }
    trace_reader_publish_damage(reader);
    return reader->totals;
}

const struct trace_samples *trace_reader_samples(struct trace_reader *reader, size_t *count)
{
    if (!reader->samples.rows.count) {
        trace_reader_definitions(reader);
        struct row_walk walk = {.reader = reader, .kind = CHUNK_SAMPLES};
        for (struct trace_samples *row; (row = row_walk_next(&walk));) {
            clear_undefined_ids(reader, schema_of(CHUNK_SAMPLES),
                                (struct rows){.first = row, .count = 1});
            sample_sums_add(&reader->samples, row);
        }
        trace_reader_publish_damage(reader);
    }
    *count = reader->samples.rows.count;
    return reader->samples.rows.items;
}
