#include "trace/segment_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/folder.h"

enum {
    COMPRESSION_LEVEL = 1,
    /* A zstd block has its own entropy tables, which shorter runs of bytes do not pay for. */
    LEAST_BLOCK = 256,
    LEAST_COMPRESSED = 64,
};

void segment_writer_init(struct segment_writer *writer, mode_t file_mode)
{
    *writer = (struct segment_writer){
        .descriptor = -1, .file_mode = file_mode, .compressor = ZSTD_createCCtx()};
    if (!writer->compressor)
        out_of_memory();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
}

void segment_writer_deinit(struct segment_writer *writer)
{
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    error_destroy(writer->error);
    free(writer->index.items);
    free(writer->path);
    buffer_deinit(&writer->pending);
    ZSTD_freeCCtx(writer->compressor);
    table_scratch_deinit(&writer->scratch);
    buffer_deinit(&writer->table.bytes);
    free(writer->table.breaks.items);
}

void segment_writer_begin(struct segment_writer *writer, const char *folder, uint32_t number)
{
    free(writer->path);
    writer->path = folder_segment_path(folder, number);
    writer->index.count = writer->kept_bytes = 0;
    segment_header_encode(buffer_reserve(&writer->pending, SEGMENT_HEADER_SIZE));
    writer->size = writer->pending.size = SEGMENT_HEADER_SIZE;
}

static bool compress_part(ZSTD_CCtx *compressor, ZSTD_inBuffer part, ZSTD_EndDirective directive,
                          ZSTD_outBuffer *out)
{
    /* Anything but 0 is an error, or output that does not fit. */
    return ZSTD_compressStream2(compressor, out, &part, directive) == 0;
}

/* False when it does not fit in `out`. */
static bool compress_table(ZSTD_CCtx *compressor, const struct encoded_table *table,
                           ZSTD_outBuffer *out)
{
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setPledgedSrcSize(compressor, table->bytes.size);
    size_t done = 0;
    for (size_t i = 0; i < table->breaks.count; i++) {
        ZSTD_inBuffer part = {table->bytes.data, table->breaks.items[i], done};
        if (part.size - done < LEAST_BLOCK)
            continue;
        if (!compress_part(compressor, part, ZSTD_e_flush, out))
            return false;
        done = part.size;
    }
    ZSTD_inBuffer rest = {table->bytes.data, table->bytes.size, done};
    return compress_part(compressor, rest, ZSTD_e_end, out);
}

/* Its payload is in place. */
static void seal_chunk(struct segment_writer *writer, struct chunk_header header)
{
    uint8_t *chunk = writer->pending.data + writer->pending.size;
    header.checksum = format_checksum(chunk + CHUNK_HEADER_SIZE, header.stored_size);
    chunk_header_encode(&header, chunk);

    struct index_row entry = {.offset = writer->size,
                              .from = header.from,
                              .to = header.to,
                              .size = CHUNK_HEADER_SIZE + header.stored_size,
                              .kind = header.kind};
    if (header.kind != CHUNK_INDEX)
        ARRAY_PUSH(&writer->index, entry);
    writer->pending.size += entry.size;
    writer->size += entry.size;
}

/* Very regular rows take next to no bytes, and a reader would refuse them as a bomb. */
static void pad_for(struct segment_writer *writer, const struct chunk_header *header)
{
    writer->kept_bytes += schema_kept_bytes(header);
    uint64_t least_size = writer->kept_bytes / FORMAT_KEPT_PER_BYTE;
    if (least_size <= writer->size || header->kind == CHUNK_INDEX || writer->omits_padding)
        return;
    uint32_t size = (uint32_t)(least_size - writer->size);
    memset(buffer_reserve(&writer->pending, CHUNK_HEADER_SIZE + size), 0, CHUNK_HEADER_SIZE + size);
    seal_chunk(writer,
               (struct chunk_header){.kind = CHUNK_PADDING, .stored_size = size, .raw_size = size});
}

/* The payload is writer->table. */
static void add_chunk(struct segment_writer *writer, struct chunk_header header)
{
    const struct buffer *raw = &writer->table.bytes;
    uint8_t *chunk = buffer_reserve(&writer->pending, CHUNK_HEADER_SIZE + raw->size);
    ZSTD_outBuffer payload = {chunk + CHUNK_HEADER_SIZE, raw->size, 0};
    header.raw_size = header.stored_size = (uint32_t)raw->size;
    if (raw->size >= LEAST_COMPRESSED &&
        compress_table(writer->compressor, &writer->table, &payload)) {
        header.compression = COMPRESSION_ZSTD;
        header.stored_size = (uint32_t)payload.pos;
    } else if (raw->size) {
        memcpy(payload.dst, raw->data, raw->size);
    }
    seal_chunk(writer, header);
}

static void set_time_range(struct chunk_header *header, struct rows events)
{
    header->from = ((const struct trace_span *)events.first)->start;
    for (size_t i = 0; i < header->rows; i++) {
        const struct trace_span *span = rows_at(events, i);
        uint64_t duration = span->end == NONE64 ? 0 : span->end;
        header->to = MAX_OF(header->to, span->start + duration);
    }
}

void segment_writer_add(struct segment_writer *writer, uint32_t kind, struct rows rows)
{
    while (rows.count && !writer->error) {
        size_t count = table_encode(&writer->scratch, schema_of(kind), rows, &writer->table);
        struct chunk_header header = {.kind = (uint16_t)kind,
                                      .rows = (uint32_t)count,
                                      .raw_size = (uint32_t)writer->table.bytes.size};
        if (kind >= CHUNK_EVENTS)
            set_time_range(&header, rows);
        pad_for(writer, &header);
        add_chunk(writer, header);
        rows = (struct rows){rows_at(rows, count), rows.count - count, rows.stride};
    }
}

static struct error *write_pending(struct segment_writer *writer)
{
    for (size_t done = 0; done < writer->pending.size;) {
        ssize_t written = TEMP_FAILURE_RETRY(
            write(writer->descriptor, writer->pending.data + done, writer->pending.size - done));
        if (written <= 0)
            return error_from_errno("cannot write %s", writer->path);
        done += (size_t)written;
    }
    return NULL;
}

/* Under another name at first, so that no reader meets a segment without its identity. */
static struct error *create_file(struct segment_writer *writer)
{
    if (access(writer->path, F_OK) == 0)
        return error_create("cannot create %s: it exists already", writer->path);
    AUTO_FREE char *draft = xasprintf("%s.new", writer->path);
    writer->descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, writer->file_mode);
    if (writer->descriptor < 0)
        return error_from_errno("cannot create %s", writer->path);
    struct error *error = write_pending(writer);
    if (!error && rename(draft, writer->path) != 0)
        error = error_from_errno("cannot create %s", writer->path);
    if (error)
        unlink(draft);
    return error;
}

void segment_writer_flush(struct segment_writer *writer)
{
    if (!writer->error && writer->pending.size)
        writer->error = writer->descriptor < 0 ? create_file(writer) : write_pending(writer);
    writer->pending.size = 0;
}

void segment_writer_sync(struct segment_writer *writer)
{
    segment_writer_flush(writer);
    /* NFS writes back at each close. Unlike fsync(), this does not wait for a local disk. */
    int copy = writer->error ? -1 : dup(writer->descriptor);
    if (copy >= 0 && close(copy) != 0)
        writer->error = error_from_errno("cannot write %s", writer->path);
}

void segment_writer_end(struct segment_writer *writer, uint64_t event_count)
{
    uint8_t end[SEGMENT_END_SIZE - CHUNK_HEADER_SIZE];
    format_put(format_put(end, writer->size, sizeof(uint64_t)), event_count, sizeof(uint64_t));
    segment_writer_add(writer, CHUNK_INDEX, ROWS_OF(&writer->index));
    writer->table.bytes.size = 0;
    buffer_append(&writer->table.bytes, end, sizeof(end));
    add_chunk(writer, (struct chunk_header){.kind = CHUNK_END});
    segment_writer_flush(writer);

    /* A network file system may report a full disk only now. */
    if (writer->descriptor >= 0 && close(writer->descriptor) != 0 && !writer->error)
        writer->error = error_from_errno("cannot write %s", writer->path);
    writer->descriptor = -1;
}
