/*
 * A finished segment lists its chunks in an index. Any other is walked from header to header, and
 * after damage the walk searches for the next header whose checksum holds. Payloads are checked
 * only when they are read. Files are read, not mapped: one that shrinks must not raise SIGBUS.
 */
#include "trace/segment_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/folder.h"

enum {
    SEARCH_WINDOW = 4096,
};

void segment_reader_init(struct segment_reader *reader, const char *folder)
{
    *reader = (struct segment_reader){
        .folder = xstrdup(folder), .descriptor = -1, .decompressor = ZSTD_createDCtx()};
    if (!reader->decompressor)
        out_of_memory();
}

void segment_reader_deinit(struct segment_reader *reader)
{
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    free(reader->folder);
    ZSTD_freeDCtx(reader->decompressor);
    buffer_deinit(&reader->stored);
    buffer_deinit(&reader->raw);
    buffer_deinit(&reader->rows);
    table_scratch_deinit(&reader->scratch);
}

static bool open_segment(struct segment_reader *reader, uint32_t number)
{
    if (reader->descriptor >= 0 && reader->open_number == number)
        return true;
    if (reader->descriptor >= 0)
        close(reader->descriptor);
    AUTO_FREE char *path = folder_segment_path(reader->folder, number);
    /* A FIFO with a segment's name must not block us. */
    reader->descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    reader->open_number = number;
    return reader->descriptor >= 0;
}

static bool read_at(const struct segment_reader *reader, uint64_t offset, uint8_t *bytes,
                    size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(reader->descriptor, bytes + done, size - done, (off_t)(offset + done)));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

static bool read_header(const struct segment_reader *reader, uint64_t offset,
                        struct chunk_header *header)
{
    uint8_t bytes[CHUNK_HEADER_SIZE];
    return read_at(reader, offset, bytes, sizeof(bytes)) && chunk_header_parse(bytes, header);
}

static struct index_row entry_of(const struct chunk_header *header, uint64_t offset)
{
    return (struct index_row){offset, header->from, header->to,
                              CHUNK_HEADER_SIZE + header->stored_size, header->kind};
}

/* The stored payload, if the chunk is whole and is what the entry says; else NULL. */
static const uint8_t *read_chunk(struct segment_reader *reader, const struct index_row *entry,
                                 struct chunk_header *header)
{
    uint8_t *bytes = buffer_reserve(&reader->stored, entry->size);
    if (!read_at(reader, entry->offset, bytes, entry->size) || !chunk_header_parse(bytes, header))
        return NULL;
    struct index_row found = entry_of(header, entry->offset);
    const uint8_t *payload = bytes + CHUNK_HEADER_SIZE;
    bool is_whole = memcmp(&found, entry, sizeof(found)) == 0 &&
                    format_checksum(payload, header->stored_size) == header->checksum;
    return is_whole ? payload : NULL;
}

static const uint8_t *decompress(struct segment_reader *reader, const struct chunk_header *header,
                                 const uint8_t *stored)
{
    if (header->compression == COMPRESSION_NONE && header->raw_size == header->stored_size)
        return stored;
    if (header->compression != COMPRESSION_ZSTD)
        return NULL;
    uint8_t *raw = buffer_reserve(&reader->raw, header->raw_size);
    size_t size = ZSTD_decompressDCtx(reader->decompressor, raw, header->raw_size, stored,
                                      header->stored_size);
    return size == header->raw_size ? raw : NULL;
}

/* Turns durations into ends. False if the rows are out of order. */
static bool restore_events(const struct chunk_header *header, struct rows rows)
{
    enum trace_event_kind kind = header->kind - CHUNK_EVENTS;
    uint64_t previous = header->from;
    for (size_t i = 0; i < rows.count; i++) {
        struct trace_event *event = rows_at(rows, i);
        struct trace_span *span = &event->span;
        if (span->start < previous)
            return false;
        previous = span->start;
        event->kind = kind;
        span->end = span->end < NONE64 - span->start ? span->start + span->end : NONE64;
        if (span->end == NONE64 && span->state == EVENT_DONE)
            span->state = kind == TRACE_WORK ? EVENT_UNTIMED : EVENT_UNFINISHED;
    }
    return true;
}

static bool may_keep(struct segment_reader *reader, struct chunk *chunk,
                     const struct chunk_header *header)
{
    if (chunk->is_kept)
        return true;
    uint64_t kept = reader->kept_bytes + schema_kept_bytes(header);
    chunk->is_kept = kept <= FORMAT_FREE_KEPT_BYTES + FORMAT_KEPT_PER_BYTE * reader->file_bytes;
    if (chunk->is_kept)
        reader->kept_bytes = kept;
    return chunk->is_kept;
}

static bool read_rows(struct segment_reader *reader, struct chunk *chunk,
                      const struct decoding *decoding, struct rows *rows)
{
    struct chunk_header header;
    const uint8_t *stored = read_chunk(reader, &chunk->entry, &header);
    bool is_wanted = stored && may_keep(reader, chunk, &header);
    const uint8_t *payload = is_wanted ? decompress(reader, &header, stored) : NULL;
    if (!payload)
        return false;

    const struct schema *schema = schema_of(header.kind);
    bool are_events = header.kind >= CHUNK_EVENTS;
    size_t stride = schema_stride(header.kind);
    size_t size = MAX_OF(header.rows, 1) * stride;
    uint8_t *memory = memset(buffer_reserve(&reader->rows, size), 0, stride);
    *rows = (struct rows){memory, header.rows, stride};

    struct rows members = *rows;
    if (are_events)
        members.first = memory + offsetof(struct trace_event, span);
    return table_decode(&reader->scratch, schema, cursor_over(payload, header.raw_size), decoding,
                        members) &&
           (!are_events || restore_events(&header, *rows));
}

void segment_reader_reject(struct segment_reader *reader, struct chunk *chunk)
{
    if (!chunk->damaged)
        reader->damaged_bytes += chunk->entry.size;
    chunk->damaged = true;
}

static bool open_chunk(struct segment_reader *reader, const struct segment *segment,
                       struct chunk *chunk)
{
    if (chunk->damaged)
        return false;
    if (open_segment(reader, segment->number))
        return true;
    if (reader->is_ring && errno == ENOENT) {
        reader->trimmed_bytes += chunk->entry.size;
        chunk->damaged = true;
    }
    return false;
}

bool segment_reader_check(struct segment_reader *reader, const struct segment *segment,
                          struct chunk *chunk)
{
    struct chunk_header header;
    if (!open_chunk(reader, segment, chunk) || !read_chunk(reader, &chunk->entry, &header))
        segment_reader_reject(reader, chunk);
    return !chunk->damaged;
}

struct rows segment_reader_rows(struct segment_reader *reader, const struct segment *segment,
                                struct chunk *chunk, const struct decoding *decoding)
{
    struct rows rows;
    if (open_chunk(reader, segment, chunk) && read_rows(reader, chunk, decoding, &rows))
        return rows;
    segment_reader_reject(reader, chunk);
    return (struct rows){0};
}

struct buffer segment_reader_release_rows(struct segment_reader *reader)
{
    struct buffer rows = reader->rows;
    reader->rows = (struct buffer){0};
    return rows;
}

void segment_reader_recycle(struct segment_reader *reader, void *rows, size_t size)
{
    if (reader->rows.data)
        free(rows);
    else
        reader->rows = (struct buffer){.data = rows, .capacity = size};
}

/* The entries must cover the file from *covered on, with no gap or overlap. */
static bool add_entries(struct segment *segment, struct rows entries, uint64_t *covered,
                        uint64_t limit)
{
    for (size_t i = 0; i < entries.count; i++) {
        const struct index_row *entry = rows_at(entries, i);
        if (entry->offset != *covered || entry->size < CHUNK_HEADER_SIZE ||
            entry->size > CHUNK_HEADER_SIZE + FORMAT_MAX_PAYLOAD || *covered + entry->size > limit)
            return false;
        *covered += entry->size;
        ARRAY_PUSH(&segment->chunks, (struct chunk){.entry = *entry});
    }
    return true;
}

static bool read_index(struct segment_reader *reader, struct segment *segment, uint64_t file_size)
{
    if (file_size < SEGMENT_HEADER_SIZE + SEGMENT_END_SIZE)
        return false;
    struct index_row end = {
        .offset = file_size - SEGMENT_END_SIZE, .size = SEGMENT_END_SIZE, .kind = CHUNK_END};
    struct chunk_header header;
    const uint8_t *payload = read_chunk(reader, &end, &header);
    if (!payload)
        return false;
    struct cursor cursor = cursor_over(payload, header.stored_size);
    uint64_t index_offset = cursor_u64(&cursor);
    segment->event_count = cursor_u64(&cursor);

    uint64_t covered = SEGMENT_HEADER_SIZE;
    for (uint64_t offset = index_offset; offset < end.offset;) {
        if (!read_header(reader, offset, &header) || header.kind != CHUNK_INDEX)
            return false;
        struct chunk index = {.entry = entry_of(&header, offset)};
        struct rows entries;
        if (!read_rows(reader, &index, &(struct decoding){0}, &entries) ||
            !add_entries(segment, entries, &covered, index_offset))
            return false;
        offset += index.entry.size;
    }
    return covered == index_offset;
}

/* The offset of the first sound header from `offset` on, or `file_size`. */
static uint64_t search_header(const struct segment_reader *reader, uint64_t offset,
                              uint64_t file_size)
{
    uint8_t window[SEARCH_WINDOW + CHUNK_HEADER_SIZE - 1];
    for (; offset + CHUNK_HEADER_SIZE <= file_size; offset += SEARCH_WINDOW) {
        size_t size = MIN_OF(sizeof(window), file_size - offset);
        if (!read_at(reader, offset, window, size))
            continue;
        struct chunk_header header;
        for (size_t i = 0; i + CHUNK_HEADER_SIZE <= size; i++) {
            if (window[i] == (uint8_t)CHUNK_MAGIC[0] && chunk_header_parse(window + i, &header))
                return offset + i;
        }
    }
    return file_size;
}

/* Where to go on from a place that has no whole chunk. */
static uint64_t resynchronize(struct segment_reader *reader, struct segment *segment,
                              uint64_t offset, bool looks_partial, uint64_t file_size)
{
    /* If the last chunk lost bytes, the next header lies inside what it claimed. */
    const struct index_row *last =
        segment->chunks.count ? &segment->chunks.items[segment->chunks.count - 1].entry : NULL;
    uint64_t from = last && last->offset + last->size == offset ? last->offset : offset;
    uint64_t next = search_header(reader, from + 1, file_size);
    if (next < offset) {
        segment->chunks.count--;
        offset = from;
    } else if (next == offset) {
        next = search_header(reader, offset + 1, file_size);
    }

    if (next == file_size && looks_partial)
        segment->partial_bytes = file_size - offset;
    else
        reader->damaged_bytes += next - offset;
    return next;
}

static void walk(struct segment_reader *reader, struct segment *segment, uint64_t offset,
                 uint64_t file_size)
{
    while (offset < file_size) {
        uint64_t left = file_size - offset;
        struct chunk_header header;
        bool is_sound = left >= CHUNK_HEADER_SIZE && read_header(reader, offset, &header);
        if (!is_sound || header.stored_size > left - CHUNK_HEADER_SIZE) {
            bool looks_partial = is_sound || left < CHUNK_HEADER_SIZE;
            offset = resynchronize(reader, segment, offset, looks_partial, file_size);
            continue;
        }
        struct chunk chunk = {.entry = entry_of(&header, offset)};
        ARRAY_PUSH(&segment->chunks, chunk);
        offset += chunk.entry.size;
    }
    segment->listed_bytes = file_size - segment->partial_bytes;

    /* Nothing else will read these two kinds, and a fault in one may be why we walked. */
    for (size_t i = 0; i < segment->chunks.count; i++) {
        struct chunk *chunk = &segment->chunks.items[i];
        if (chunk->entry.kind == CHUNK_INDEX || chunk->entry.kind == CHUNK_END)
            segment_reader_check(reader, segment, chunk);
        segment->has_end = chunk->entry.kind == CHUNK_END;
    }
}

struct error *segment_reader_list(struct segment_reader *reader, struct segment *segment)
{
    AUTO_FREE char *path = folder_segment_path(reader->folder, segment->number);
    struct stat file;
    if (!open_segment(reader, segment->number) || fstat(reader->descriptor, &file) != 0)
        return error_from_errno("cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return error_create("cannot read %s: it is not a file", path);
    uint64_t file_size = (uint64_t)file.st_size;
    reader->file_bytes += file_size - MIN_OF(segment->listed_bytes, file_size);
    if (segment->listed_bytes) {
        walk(reader, segment, segment->listed_bytes, file_size);
        return NULL;
    }

    segment->listed_bytes = file_size;
    uint8_t header[SEGMENT_HEADER_SIZE];
    uint16_t major;
    uint64_t first = SEGMENT_HEADER_SIZE;
    if (!read_at(reader, 0, header, sizeof(header)) || !segment_header_parse(header, &major)) {
        first = search_header(reader, 0, file_size);
        reader->damaged_bytes += MAX_OF(first, SEGMENT_HEADER_SIZE);
    } else if (major > FORMAT_MAJOR) {
        return error_create("%s has trace format %u, and this kernpath reads format %d: "
                            "install a newer kernpath",
                            path, major, FORMAT_MAJOR);
    }

    segment->indexed = segment->has_end =
        first == SEGMENT_HEADER_SIZE && read_index(reader, segment, file_size);
    if (!segment->indexed) {
        segment->chunks.count = 0;
        walk(reader, segment, first, file_size);
    }
    return NULL;
}
