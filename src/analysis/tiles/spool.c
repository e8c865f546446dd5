#include "analysis/tiles/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/system.h"

enum {
    BLOCK_BYTES = 64 << 10,
};

static struct error *write_error(void)
{
    return error_from_errno("cannot keep the timeline's gaps in %s (set TMPDIR to another folder)",
                            system_temporary_folder());
}

struct error *span_spool_open_file(FILE **file)
{
    *file = system_open_nameless_file(system_temporary_folder());
    return *file ? NULL : write_error();
}

void span_spool_deinit(struct span_spool *spool)
{
    free(spool->blocks.items);
    buffer_deinit(&spool->pending);
}

static void write_block(struct span_spool *spool)
{
    size_t size = spool->pending.size, room = ZSTD_compressBound(size);
    AUTO_FREE void *stored = xmalloc(room);
    size_t stored_size = ZSTD_compress(stored, room, spool->pending.data, size, 1);
    if (ZSTD_isError(stored_size))
        out_of_memory();
    off_t offset = lseek(spool->file, 0, SEEK_END);
    errno = ENOSPC;
    if (!spool->failure && write(spool->file, stored, stored_size) != (ssize_t)stored_size)
        spool->failure = errno;
    ARRAY_PUSH(&spool->blocks,
               (struct spool_block){offset, stored_size, size, spool->pending_time});
    spool->pending.size = 0;
    spool->last_end = 0;
}

void span_spool_add(struct span_spool *spool, struct track_key key, const struct span *span)
{
    struct buffer *out = &spool->pending;
    if (!out->size)
        spool->pending_time = (struct interval){span->start, span->end};
    spool->pending_time.start = MIN_OF(spool->pending_time.start, span->start);
    spool->pending_time.end = MAX_OF(spool->pending_time.end, span->end);

    const struct site *site = &span->site;
    buffer_append_uleb(out, (uint64_t)(key.owner + 1) << 4 | key.kind);
    /* It wraps for a span that starts earlier, which is rare. */
    buffer_append_uleb(out, span->start - spool->last_end);
    buffer_append_uleb(out, span->end - span->start);
    if (track_has_values(key.kind)) {
        buffer_append(out, &span->value, sizeof(span->value));
    } else {
        buffer_append_uleb(out, site->label << 2 | site->is_start_up << 1 | site->is_estimated);
        buffer_append_uleb(out, site->path);
        buffer_append_uleb(out, key.kind == TRACK_STEPS ? site->step : site->after);
    }
    spool->last_end = span->end;
    if (out->size >= BLOCK_BYTES)
        write_block(spool);
}

struct error *span_spool_finish(struct span_spool *spool)
{
    if (spool->pending.size)
        write_block(spool);
    buffer_deinit(&spool->pending);
    spool->pending = (struct buffer){0};
    errno = spool->failure;
    return spool->failure ? write_error() : NULL;
}

/* `span` holds the one before. */
static struct track_key read_span(struct cursor *cursor, struct span *span)
{
    uint64_t track = cursor_uleb(cursor);
    struct track_key key = {.kind = track & 15, .owner = (uint32_t)(track >> 4) - 1};
    span->start = span->end + cursor_uleb(cursor);
    span->end = span->start + cursor_uleb(cursor);
    if (track_has_values(key.kind)) {
        uint64_t bits = cursor_u64(cursor);
        memcpy(&span->value, &bits, sizeof(bits));
        return key;
    }
    uint64_t label = cursor_uleb(cursor);
    span->site.label = label >> 2;
    span->site.is_start_up = label >> 1 & 1;
    span->site.is_estimated = label & 1;
    span->site.path = cursor_uleb(cursor);
    span->site.step = span->site.after = 0;
    *(key.kind == TRACK_STEPS ? &span->site.step : &span->site.after) = cursor_uleb(cursor);
    return key;
}

struct error *span_spool_visit(const struct span_spool *spool, struct interval time,
                               span_visitor *visit, void *context)
{
    for (size_t i = 0; i < spool->blocks.count; i++) {
        const struct spool_block *block = &spool->blocks.items[i];
        if (block->time.start >= time.end || block->time.end < time.start)
            continue;
        AUTO_FREE void *stored = xmalloc(block->stored_size);
        AUTO_FREE void *bytes = xmalloc(block->size);
        if (pread(spool->file, stored, block->stored_size, (off_t)block->offset) !=
                (ssize_t)block->stored_size ||
            ZSTD_decompress(bytes, block->size, stored, block->stored_size) != block->size)
            return error_create("cannot read the timeline's gaps back from %s",
                                system_temporary_folder());
        struct span span = {0};
        for (struct cursor cursor = cursor_over(bytes, block->size); cursor_left(&cursor);) {
            struct track_key key = read_span(&cursor, &span);
            if (span_overlaps(span.start, span.end, time))
                visit(key, &span, context);
        }
    }
    return NULL;
}
