/* Opening a process: its segments, and how it stands. reader_contents.c has what it recorded. */
#include "trace/reader_private.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "trace/folder.h"
#include "trace/snapshot.h"

/* Heartbeats come four times a second; this allows for a network file system's caching. */
#define HEARTBEAT_TIMEOUT_NS (90 * NS_PER_S)

void *row_walk_next(struct row_walk *walk)
{
    struct trace_reader *reader = walk->reader;
    while (walk->next_row == walk->rows.count) {
        if (walk->next_segment == reader->segments.count)
            return NULL;
        struct segment *segment = &reader->segments.items[walk->next_segment];
        if (walk->next_chunk == segment->chunks.count) {
            walk->next_segment++;
            walk->next_chunk = 0;
            continue;
        }
        struct chunk *chunk = &segment->chunks.items[walk->next_chunk++];
        if (chunk->entry.kind == walk->kind) {
            walk->rows = segment_reader_rows(&reader->files, segment, chunk, &(struct decoding){0});
            walk->next_row = 0;
        }
    }
    return rows_at(walk->rows, walk->next_row++);
}

/* The last row of a kind that can be read, or NULL. */
static const void *last_row(struct trace_reader *reader, enum chunk_kind kind)
{
    for (size_t i = reader->segments.count; i-- > 0;) {
        struct segment *segment = &reader->segments.items[i];
        for (size_t j = segment->chunks.count; j-- > 0;) {
            struct chunk *chunk = &segment->chunks.items[j];
            if (chunk->entry.kind != kind)
                continue;
            struct rows rows =
                segment_reader_rows(&reader->files, segment, chunk, &(struct decoding){0});
            if (rows.count)
                return rows_at(rows, rows.count - 1);
        }
    }
    return NULL;
}

void trace_reader_publish_damage(struct trace_reader *reader)
{
    reader->process.damaged_bytes = reader->files.damaged_bytes;
    reader->process.trimmed_bytes = reader->files.trimmed_bytes;
}

static struct error *list_segments(struct trace_reader *reader, const char *folder)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    TRY(folder_list_segments(folder, &numbers, &count));
    for (size_t i = 0; i < count; i++) {
        struct segment segment = {.number = numbers[i]};
        struct error *error = segment_reader_list(&reader->files, &segment);
        if (!error)
            ARRAY_PUSH(&reader->segments, segment);
        else if (error->system_code == ENOENT) /* A flight recorder has just dropped it. */
            error_destroy(error);
        else
            return error;
    }
    count = reader->segments.count;
    if (count == 0)
        return error_create("%s is not a process of a trace: it has no segment", folder);
    reader->process.missing_segments = reader->segments.items[count - 1].number - (uint32_t)count;
    return NULL;
}

/* When the first event began, or 0. */
static uint64_t earliest_time(const struct trace_reader *reader)
{
    uint64_t earliest = NONE64;
    for (size_t i = 0; i < reader->segments.count; i++) {
        const struct segment *segment = &reader->segments.items[i];
        for (size_t j = 0; j < segment->chunks.count; j++) {
            if (segment->chunks.items[j].entry.from)
                earliest = MIN_OF(earliest, segment->chunks.items[j].entry.from);
        }
    }
    return earliest == NONE64 ? 0 : earliest;
}

/* Returns whether the writer's lock, if it is still held, can be seen from here. */
static bool read_identity(struct trace_reader *reader)
{
    static const struct identity_row unknown = {
        .identity = {.pid = NONE32, .rank = NONE32, .start_time = NONE64},
        .lock_domain = "",
        .trimmed_segments = NONE32};
    const struct identity_row *row = last_row(reader, CHUNK_IDENTITY);
    if (!row)
        row = &unknown;
    reader->process.is_ring = reader->files.is_ring = row->trimmed_segments != NONE32;
    if (reader->files.is_ring)
        reader->process.trimmed_segments = row->trimmed_segments;
    reader->process.identity = notes_keep_identity(&reader->notes, &row->identity);
    if (row->identity.start_time == NONE64)
        reader->process.identity.start_time = earliest_time(reader);
    AUTO_FREE char *here = folder_lock_domain();
    return here[0] && strcmp(here, row->lock_domain) == 0;
}

static bool is_recent(uint64_t wall_time)
{
    uint64_t now = clock_read(CLOCK_REALTIME);
    return MAX_OF(now, wall_time) - MIN_OF(now, wall_time) < HEARTBEAT_TIMEOUT_NS;
}

/* Returns whether the writer may still be at work. */
static bool read_status(struct trace_reader *reader, bool is_locked)
{
    struct trace_status *status = &reader->process.status;
    const struct status_row *row = last_row(reader, CHUNK_STATUS);
    if (row) {
        *status = row->status;
        reader->status_written_at = row->written_at;
        reader->process.overhead_ns = row->overhead_ns;
    }
    if (status->time == NONE64)
        status->time = reader->process.identity.start_time;
    status->calls_known_until = MIN_OF(status->calls_known_until, status->time);

    bool is_alive = is_locked || (!reader->lock_is_visible && is_recent(reader->status_written_at));
    if (status->state > PROCESS_ABANDONED)
        status->state = PROCESS_CUT;
    if (status->state == PROCESS_RUNNING && !is_locked &&
        snapshot_is_marked(reader->files.folder)) {
        status->state = PROCESS_SNAPSHOT;
        return true;
    }
    if (status->state != PROCESS_RUNNING)
        return is_alive;
    reader->process.stop_code = is_locked ? 0 : folder_stop_code(reader->files.folder);
    if (!is_alive || reader->process.stop_code)
        status->state = PROCESS_ABANDONED;
    return status->state == PROCESS_RUNNING;
}

static void count_cut_ends(struct trace_reader *reader, bool is_alive)
{
    for (size_t i = 0; i < reader->segments.count; i++) {
        const struct segment *segment = &reader->segments.items[i];
        bool is_last = i + 1 == reader->segments.count;
        /* A stop note says more than that the last write is not whole. */
        if (is_last && (is_alive || reader->process.stop_code))
            continue;
        reader->files.damaged_bytes += segment->partial_bytes;
        /* It was cut between two chunks. How much is gone is unknown, but its end is. */
        if (!is_last && !segment->has_end && !segment->partial_bytes)
            reader->files.damaged_bytes += SEGMENT_END_SIZE;
    }
}

/* From when the segments from this one on have all. 0 if they do not say. */
static uint64_t whole_from(struct trace_reader *reader, size_t segment)
{
    struct row_walk statuses = {.reader = reader, .kind = CHUNK_STATUS, .next_segment = segment};
    const struct status_row *first = row_walk_next(&statuses);
    return first && first->status.time != NONE64
               ? MIN_OF(first->status.time, first->status.work_known_until)
               : 0;
}

static uint64_t end_of(struct trace_reader *reader, size_t segment)
{
    struct row_walk statuses = {.reader = reader, .kind = CHUNK_STATUS, .next_segment = segment};
    uint64_t end = 0;
    for (const struct status_row *row;
         (row = row_walk_next(&statuses)) && statuses.next_segment == segment;)
        end = row->status.time == NONE64 ? end : row->status.time;
    return end;
}

/* A recorder that is at work may have deleted more than its last segment says. */
static void tell_trimmed_from_missing(struct trace_reader *reader, bool is_alive)
{
    struct trace_process *process = &reader->process;
    if (!reader->files.is_ring)
        return;
    if (is_alive || process->trimmed_segments > process->missing_segments)
        process->trimmed_segments = process->missing_segments;
    process->missing_segments -= process->trimmed_segments;
    if (!process->trimmed_segments)
        return;

    const struct segment *segments = reader->segments.items;
    if (segments[0].number > 1)
        process->kept_from = whole_from(reader, 0);
    for (size_t i = 1; i < reader->segments.count; i++) {
        if (segments[i].number == segments[i - 1].number + 1)
            continue;
        process->gap_from = end_of(reader, i - 1);
        process->gap_until = whole_from(reader, i);
        reader->segment_after_gap = segments[i].number;
    }
}

static void read_notes(struct trace_reader *reader)
{
    struct trace_process *process = &reader->process;
    struct row_walk losses = {.reader = reader, .kind = CHUNK_LOSSES};
    for (const struct trace_loss *loss; (loss = row_walk_next(&losses));) {
        bool is_known = loss->cause < LOSS_CAUSE_COUNT;
        process->losses[is_known ? loss->cause : LOSS_UNREADABLE_RECORD] += loss->count;
    }
    struct row_walk notices = {.reader = reader, .kind = CHUNK_NOTICES};
    for (struct trace_notice *notice; (notice = row_walk_next(&notices));) {
        notice->severity = MIN_OF(notice->severity, SEVERITY_INCOMPLETE);
        notes_add_notice(&reader->notes, notice);
    }
    struct row_walk properties = {.reader = reader, .kind = CHUNK_PROPERTIES};
    for (const struct trace_property *property; (property = row_walk_next(&properties));)
        notes_add_property(&reader->notes, property);

    process->notices = reader->notes.notices.items;
    process->notice_count = reader->notes.notices.count;
    process->properties = reader->notes.properties.items;
    process->property_count = reader->notes.properties.count;
}

static const char *keep_name(struct notes *notes, const char *folder)
{
    AUTO_FREE char *path = xstrdup(folder);
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
        path[--length] = '\0';
    const char *slash = strrchr(path, '/');
    return notes_keep(notes, slash ? slash + 1 : path);
}

struct error *trace_reader_open(const char *folder, struct trace_reader **reader)
{
    /* Asked first: if no writer has the lock by now, the files that we go on to read are final. */
    bool is_locked = trace_process_is_being_written(folder);
    struct trace_reader *opened = xcalloc(1, sizeof(*opened));
    segment_reader_init(&opened->files, folder);
    struct error *error = list_segments(opened, folder);
    if (error) {
        trace_reader_close(opened);
        *reader = NULL;
        return error;
    }
    opened->process.name = keep_name(&opened->notes, folder);
    opened->process.status = (struct trace_status){NONE64, NONE64, PROCESS_RUNNING, NONE64};
    opened->process.overhead_ns = NONE64;
    opened->lock_is_visible = read_identity(opened);
    bool is_alive = read_status(opened, is_locked);
    count_cut_ends(opened, is_alive);
    tell_trimmed_from_missing(opened, is_alive);
    read_notes(opened);
    trace_reader_publish_damage(opened);
    *reader = opened;
    return NULL;
}

void trace_reader_close(struct trace_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < reader->segments.count; i++)
        free(reader->segments.items[i].chunks.items);
    free(reader->segments.items);
    for (size_t kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++)
        free(reader->defined[kind].items);
    definitions_destroy(reader->definitions);
    totals_destroy(reader->totals);
    sample_sums_clear(&reader->samples);
    segment_reader_deinit(&reader->files);
    notes_deinit(&reader->notes);
    free(reader);
}

const struct trace_process *trace_reader_process(const struct trace_reader *reader)
{
    return &reader->process;
}

void trace_reader_verify(struct trace_reader *reader)
{
    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = &reader->segments.items[i];
        for (size_t j = 0; j < segment->chunks.count; j++)
            segment_reader_check(&reader->files, segment, &segment->chunks.items[j]);
    }
    trace_reader_publish_damage(reader);
}

void trace_reader_take_in(struct trace_reader *reader, bool is_locked)
{
    trace_reader_load_definitions(reader);
    count_cut_ends(reader, read_status(reader, is_locked));
    read_notes(reader);
    trace_reader_publish_damage(reader);
}
