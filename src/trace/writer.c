/*
 * Events wait in a batch for each kind, until it is full or the caller flushes. A batch goes out
 * sorted, after the definitions that it needs and the segment lacks, so every prefix of a segment
 * is a trace that reads alone.
 */
#include "trace/writer.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "trace/cubin_store.h"
#include "trace/folder.h"
#include "trace/notes.h"
#include "trace/reader.h"
#include "trace/sample_sums.h"
#include "trace/segment_definitions.h"
#include "trace/segment_writer.h"

enum {
    BATCH_ROWS = 8192,
    BATCH_ARGUMENT_BYTES = 1 << 20,
    DEFAULT_SEGMENT_SIZE = 64 << 20,
    /* Bounds the index, and the walk that stands in for it, when a process is idle for days. */
    SEGMENT_CHUNKS = 1 << 16,
    /* Bounds the totals, to which a region that is named anew in each step adds without end. */
    SEGMENT_TOTALS_ROWS = 1 << 17,
};

struct batch {
    /* The kind's structures, with durations in place of ends. */
    struct buffer rows;
    /* Rows that start before this are late. */
    uint64_t horizon;
};

struct sort_key {
    uint64_t start;
    size_t row;
};

struct trace_writer {
    char *folder;
    int lock;
    struct identity_row identity;
    struct status_row status;
    struct definitions *definitions;
    struct notes notes;
    ARRAY(struct trace_loss) losses;
    struct batch batches[TRACE_EVENT_KIND_COUNT];
    /* The inputs and outputs of the calls in their batch, one after another. */
    struct buffer arguments;
    struct buffer sorted;
    /* The samples that wait, and how many have been written. */
    struct sample_sums samples;
    uint64_t stored_samples;

    struct segment_writer segment;
    uint32_t segment_number;
    uint64_t segment_size, segment_start;
    struct retention retention;
    /* Of the segment in hand; NULL once the last one has ended. */
    struct totals *totals;
    size_t stored_notices;
    bool properties_changed;
    struct segment_definitions defined;
};

static uint64_t start_at(struct rows rows, size_t row)
{
    return ((const struct trace_span *)rows_at(rows, row))->start;
}

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

/* Stable. The result is `rows` itself, or is in `room`. */
static struct rows sort_by_start(struct rows rows, struct buffer *room)
{
    size_t in_order = 1;
    while (in_order < rows.count && start_at(rows, in_order - 1) <= start_at(rows, in_order))
        in_order++;
    if (in_order == rows.count)
        return rows;

    AUTO_FREE struct sort_key *keys = xcalloc(rows.count, sizeof(*keys));
    for (size_t row = 0; row < rows.count; row++)
        keys[row] = (struct sort_key){start_at(rows, row), row};
    qsort(keys, rows.count, sizeof(*keys), compare_keys);
    struct rows sorted = {buffer_reserve(room, rows.count * rows.stride), rows.count, rows.stride};
    for (size_t row = 0; row < rows.count; row++)
        memcpy(rows_at(sorted, row), rows_at(rows, keys[row].row), rows.stride);
    return sorted;
}

/* Only now has the buffer stopped moving. */
static void place_arguments(struct buffer *arguments, struct rows calls)
{
    const uint8_t *next = arguments->data;
    for (size_t row = 0; row < calls.count; row++) {
        struct trace_call *call = rows_at(calls, row);
        call->inputs.data = next;
        call->outputs.data = next += call->inputs.size;
        next += call->outputs.size;
    }
    arguments->size = 0;
}

static void write_batch(struct trace_writer *writer, enum trace_event_kind kind)
{
    struct batch *batch = &writer->batches[kind];
    const struct schema *schema = schema_of(CHUNK_EVENTS + kind);
    struct rows rows = {batch->rows.data, batch->rows.size / schema->size, schema->size};
    if (rows.count == 0)
        return;
    if (kind == TRACE_CALL && writer->arguments.size)
        place_arguments(&writer->arguments, rows);
    segment_definitions_want(&writer->defined, schema, rows);
    segment_definitions_write(&writer->defined);

    /*
     * A row that began long ago would make a scan open its whole chunk that early, and hold it.
     * So late rows get a chunk of their own.
     */
    rows = sort_by_start(rows, &writer->sorted);
    struct rows late = {rows.first, 0, rows.stride};
    while (late.count < rows.count && start_at(rows, late.count) < batch->horizon)
        late.count++;
    struct rows timely = {rows_at(rows, late.count), rows.count - late.count, rows.stride};
    segment_writer_add(&writer->segment, CHUNK_EVENTS + kind, late);
    segment_writer_add(&writer->segment, CHUNK_EVENTS + kind, timely);
    batch->horizon = start_at(rows, rows.count / 2);
    batch->rows.size = 0;
}

static void write_losses(struct trace_writer *writer)
{
    segment_writer_add(&writer->segment, CHUNK_LOSSES, ROWS_OF(&writer->losses));
    writer->losses.count = 0;
}

static void write_samples(struct trace_writer *writer)
{
    struct rows rows = ROWS_OF(&writer->samples.rows);
    sample_sums_sort(&writer->samples);
    segment_definitions_want(&writer->defined, schema_of(CHUNK_SAMPLES), rows);
    segment_definitions_want_all(&writer->defined, TRACE_SOURCE_LINE);
    segment_definitions_write(&writer->defined);
    segment_writer_add(&writer->segment, CHUNK_SAMPLES, rows);
    writer->stored_samples += writer->samples.total;
    sample_sums_clear(&writer->samples);
}

static void write_notes(struct trace_writer *writer)
{
    struct rows notices = ROWS_OF(&writer->notes.notices);
    if (writer->stored_notices < notices.count) {
        notices.first = rows_at(notices, writer->stored_notices);
        notices.count -= writer->stored_notices;
        segment_writer_add(&writer->segment, CHUNK_NOTICES, notices);
        writer->stored_notices += notices.count;
    }
    if (writer->properties_changed)
        segment_writer_add(&writer->segment, CHUNK_PROPERTIES, ROWS_OF(&writer->notes.properties));
    writer->properties_changed = false;
}

static void write_all_that_waits(struct trace_writer *writer)
{
    write_notes(writer);
    write_losses(writer);
    /* A device is worth knowing of even if nothing ran on it. */
    segment_definitions_want_all(&writer->defined, TRACE_DEVICE);
    for (size_t kind = 0; kind < TRACE_EVENT_KIND_COUNT; kind++)
        write_batch(writer, kind);
    segment_definitions_write(&writer->defined);
}

static void write_status(struct trace_writer *writer)
{
    writer->status.written_at = clock_read(CLOCK_REALTIME);
    segment_writer_add(&writer->segment, CHUNK_STATUS,
                       (struct rows){.first = &writer->status, .count = 1});
    segment_writer_flush(&writer->segment);
}

static void write_totals(struct trace_writer *writer)
{
    size_t count;
    const struct totals_row *rows = totals_rows(writer->totals, &count);
    ARRAY(struct stored_totals_row) stored = {0};
    AUTO_BUFFER struct buffer histograms = {0};
    for (size_t i = 0; i < count; i++) {
        size_t before = histograms.size;
        histogram_encode(&rows[i].durations, &histograms);
        ARRAY_PUSH(&stored, (struct stored_totals_row){rows[i], {NULL, histograms.size - before}});
    }
    /* Only now has the buffer stopped moving. */
    const char *next = buffer_text(&histograms);
    for (size_t i = 0; i < count; next += stored.items[i++].durations.size)
        stored.items[i].durations.data = next;
    segment_writer_add(&writer->segment, CHUNK_TOTALS, ROWS_OF(&stored));
    free(stored.items);

    AUTO_FREE struct busy_bucket *busy = totals_list_busy(writer->totals, &count);
    segment_writer_add(&writer->segment, CHUNK_BUSY, (struct rows){busy, count, sizeof(*busy)});
}

static void write_identity(struct trace_writer *writer)
{
    segment_writer_add(&writer->segment, CHUNK_IDENTITY,
                       (struct rows){.first = &writer->identity, .count = 1});
}

static void begin_segment(struct trace_writer *writer)
{
    writer->totals = totals_create();
    writer->segment_start = writer->status.status.time;
    writer->stored_notices = 0;
    writer->properties_changed = true;
    segment_definitions_restart(&writer->defined);
    segment_writer_begin(&writer->segment, writer->folder, ++writer->segment_number);
    write_identity(writer);
    write_all_that_waits(writer);
    write_status(writer);
}

static void end_segment(struct trace_writer *writer)
{
    write_samples(writer);
    write_totals(writer);
    segment_writer_end(&writer->segment, totals_event_count(writer->totals));
    totals_destroy(writer->totals);
    writer->totals = NULL;
}

static bool is_writing(const struct trace_writer *writer)
{
    return writer->totals && !writer->segment.error;
}

static struct error *failure_of(const struct trace_writer *writer)
{
    const struct error *first = writer->segment.error;
    if (!first)
        return NULL;
    struct error *copy = error_create("%s", first->message);
    copy->system_code = first->system_code;
    return copy;
}

/* A segment overshoots its size by a flush and its totals, and must stay within `ulimit -f`. */
static uint64_t default_segment_size(void)
{
    struct rlimit file_size = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_size);
    return MIN_OF(file_size.rlim_cur / 2, (rlim_t)DEFAULT_SEGMENT_SIZE);
}

struct error *trace_writer_create(const char *folder, mode_t file_mode,
                                  const struct trace_identity *identity,
                                  struct trace_writer **writer)
{
    *writer = NULL;
    if (trace_process_is_being_written(folder))
        return error_create("cannot write to %s: another process is recording there", folder);
    struct trace_writer *created = xcalloc(1, sizeof(*created));
    created->folder = xstrdup(folder);
    created->lock = folder_lock(folder);
    AUTO_FREE char *lock_domain = created->lock >= 0 ? folder_lock_domain() : NULL;
    created->identity = (struct identity_row){notes_keep_identity(&created->notes, identity),
                                              notes_keep(&created->notes, lock_domain), NONE32};
    created->status.status =
        (struct trace_status){identity->start_time, NONE64, PROCESS_RUNNING, identity->start_time};
    created->status.overhead_ns = NONE64;
    created->definitions = definitions_create();
    created->segment_size = default_segment_size();
    segment_writer_init(&created->segment, file_mode);
    segment_definitions_init(&created->defined, created->definitions, &created->segment);
    begin_segment(created);

    struct error *error = failure_of(created);
    if (error)
        trace_writer_destroy(created);
    else
        *writer = created;
    return error;
}

void trace_writer_destroy(struct trace_writer *writer)
{
    if (!writer)
        return;
    segment_writer_deinit(&writer->segment);
    if (writer->lock >= 0)
        close(writer->lock);
    segment_definitions_deinit(&writer->defined);
    for (size_t kind = 0; kind < TRACE_EVENT_KIND_COUNT; kind++)
        buffer_deinit(&writer->batches[kind].rows);
    buffer_deinit(&writer->arguments);
    buffer_deinit(&writer->sorted);
    sample_sums_clear(&writer->samples);
    totals_destroy(writer->totals);
    definitions_destroy(writer->definitions);
    notes_deinit(&writer->notes);
    retention_deinit(&writer->retention);
    free(writer->losses.items);
    free(writer->folder);
    free(writer);
}

const char *trace_writer_folder(const struct trace_writer *writer)
{
    return writer->folder;
}

const struct trace_identity *trace_writer_identity(const struct trace_writer *writer)
{
    return &writer->identity.identity;
}

struct definitions *trace_writer_definitions(struct trace_writer *writer)
{
    return writer->definitions;
}

void trace_writer_add(struct trace_writer *writer, const struct trace_event *event)
{
    if (!is_writing(writer))
        return;
    totals_add(writer->totals, event);
    if (event->kind == TRACE_WORK)
        retention_note_work(&writer->retention, writer->segment_number, &event->span);

    size_t size = schema_of(CHUNK_EVENTS + event->kind)->size;
    struct buffer *rows = &writer->batches[event->kind].rows;
    struct trace_span *span = memcpy(buffer_reserve(rows, size), &event->span, size);
    span->end = trace_span_has_end(span) ? span->end - span->start : NONE64;
    rows->size += size;
    if (event->kind == TRACE_CALL && trace_call_argument_size(&event->call)) {
        buffer_append(&writer->arguments, event->call.inputs.data, event->call.inputs.size);
        buffer_append(&writer->arguments, event->call.outputs.data, event->call.outputs.size);
    }
    if (rows->size == BATCH_ROWS * size || writer->arguments.size >= BATCH_ARGUMENT_BYTES) {
        write_batch(writer, event->kind);
        segment_writer_flush(&writer->segment);
    }
}

void trace_writer_add_samples(struct trace_writer *writer, const struct trace_samples *samples)
{
    if (is_writing(writer))
        sample_sums_add(&writer->samples, samples);
}

bool trace_writer_use_cubin(struct trace_writer *writer, uint64_t crc)
{
    return retention_use_cubin(&writer->retention, writer->segment_number, crc);
}

struct error *trace_writer_add_cubin(struct trace_writer *writer, uint64_t crc, struct bytes image)
{
    return cubin_store_add(writer->folder, writer->segment.file_mode, crc, image);
}

void trace_writer_add_loss(struct trace_writer *writer, const struct trace_loss *loss)
{
    if (!is_writing(writer))
        return;
    ARRAY_PUSH(&writer->losses, *loss);
    if (writer->losses.count == BATCH_ROWS) {
        write_losses(writer);
        segment_writer_flush(&writer->segment);
    }
}

void trace_writer_add_notice(struct trace_writer *writer, const struct trace_notice *notice)
{
    notes_add_notice(&writer->notes, notice);
}

void trace_writer_add_property(struct trace_writer *writer, const struct trace_property *property)
{
    writer->properties_changed |= notes_add_property(&writer->notes, property);
}

void trace_writer_set_overhead(struct trace_writer *writer, uint64_t ns)
{
    writer->status.overhead_ns = ns;
}

struct error *trace_writer_flush(struct trace_writer *writer, const struct trace_status *status)
{
    if (is_writing(writer)) {
        writer->status.status = *status;
        write_all_that_waits(writer);
        if (writer->samples.total > writer->stored_samples)
            write_samples(writer);
        write_status(writer);
        if (status->state != PROCESS_RUNNING)
            end_segment(writer);
    }
    return failure_of(writer);
}

struct error *trace_writer_answer(struct trace_writer *writer, struct control_answer answer)
{
    write_all_that_waits(writer);
    if (writer->samples.total)
        write_samples(writer);
    segment_writer_sync(&writer->segment);
    TRY(failure_of(writer));
    return control_answer(writer->folder, writer->segment.file_mode, answer);
}

bool trace_writer_segment_is_full(const struct trace_writer *writer)
{
    if (!is_writing(writer))
        return false;
    size_t totals_count;
    totals_rows(writer->totals, &totals_count);
    return writer->segment.size >= writer->segment_size ||
           retention_wants_new_segment(&writer->retention, writer->segment.size,
                                       writer->status.status.time - writer->segment_start) ||
           writer->segment.index.count >= SEGMENT_CHUNKS || totals_count >= SEGMENT_TOTALS_ROWS;
}

static void trim(struct trace_writer *writer)
{
    struct kept_segment ended = {writer->segment_number, writer->segment.size,
                                 writer->status.status.time};
    retention_trim(&writer->retention, writer->folder, ended);
    writer->identity.trimmed_segments = writer->retention.deleted_count;
}

struct error *trace_writer_next_segment(struct trace_writer *writer)
{
    if (is_writing(writer)) {
        write_all_that_waits(writer);
        end_segment(writer);
        if (retention_is_on(&writer->retention))
            trim(writer);
        begin_segment(writer);
    }
    return failure_of(writer);
}

void trace_writer_set_ring(struct trace_writer *writer, struct ring_limits limits)
{
    writer->retention.limits = limits;
    if (!retention_is_on(&writer->retention) || !is_writing(writer))
        return;
    /* So that a reader knows before the first segment goes. */
    writer->identity.trimmed_segments = writer->retention.deleted_count;
    write_identity(writer);
}

void trace_writer_set_segment_size(struct trace_writer *writer, uint64_t bytes)
{
    writer->segment_size = bytes;
}
