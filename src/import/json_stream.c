#include "import/json_stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/progress.h"

#define UTF8_MARK "\xef\xbb\xbf"

enum {
    CHUNK_BYTES = 1 << 18,
    MAX_ITEM_BYTES = 1 << 14,
    MAX_TOKEN_MB = 8,
};

uint64_t json_stream_position(const struct json_stream *stream)
{
    return stream->chunk_offset + yajl_get_bytes_consumed(stream->yajl);
}

bool json_stream_allows_depth(struct json_stream *stream, uint32_t depth)
{
    if (depth < JSON_MAX_DEPTH)
        return true;
    stream->error = error_create("at byte %" PRIu64 ": values are nested more than %d deep",
                                 json_stream_position(stream), JSON_MAX_DEPTH);
    return false;
}

static void *allocate(void *unused, size_t size)
{
    (void)unused;
    return xmalloc(size);
}

/* Only the buffers for one token grow large. */
static void *reallocate(void *context, void *memory, size_t size)
{
    struct json_stream *stream = context;
    stream->has_long_token |= size > (size_t)MAX_TOKEN_MB << 20;
    return xreallocarray(memory, size, 1);
}

static void release(void *unused, void *memory)
{
    (void)unused;
    free(memory);
}

static struct error *failure(const struct json_stream *stream, yajl_status status)
{
    if (status == yajl_status_client_canceled)
        return stream->error;
    AUTO_FREE char *message = (char *)yajl_get_error(stream->yajl, 0, NULL, 0);
    return error_create("at byte %" PRIu64 ": the file is damaged, or is not JSON (%.*s)",
                        json_stream_position(stream), (int)strcspn(message, "\n"), message);
}

static struct error *skip_byte_order_mark(const uint8_t *bytes, size_t size, size_t *skipped)
{
    size_t length = strlen(UTF8_MARK);
    *skipped = size >= length && memcmp(bytes, UTF8_MARK, length) == 0 ? length : 0;
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        return error_create("at byte 0: the file is UTF-16; convert it with `iconv -f UTF-16 -t "
                            "UTF-8`");
    return NULL;
}

/* A gzip file that was cut off is like a plain one that was. */
static struct error *check_reading(gzFile file, uint64_t offset)
{
    int code;
    gzerror(file, &code);
    if (code == Z_OK || code == Z_BUF_ERROR)
        return NULL;
    if (code == Z_ERRNO)
        return error_from_errno("cannot read byte %" PRIu64, offset);
    return error_create("at byte %" PRIu64 ": the gzip data is damaged; copy the file again",
                        offset);
}

/* `file_offset` counts compressed bytes in a gzip file. */
static void advance_to(struct json_stream *stream, uint64_t file_offset)
{
    progress_advance(file_offset - stream->file_offset);
    stream->file_offset = file_offset;
}

/* How much of a full chunk to parse now. Its last item may go on in the next. */
static size_t whole_items(const struct json_layout *layout, const uint8_t *chunk)
{
    size_t length = layout ? strlen(layout->item_start) : 0;
    for (size_t size = CHUNK_BYTES - length; length && size > CHUNK_BYTES - MAX_ITEM_BYTES; size--)
        if (chunk[size] == (uint8_t)*layout->item_start &&
            memcmp(chunk + size, layout->item_start, length) == 0)
            return size;
    return CHUNK_BYTES;
}

/* `offset` is that of the stretch's start. False when the reading is over. */
static bool feed(struct json_stream *stream, struct json_stretch rest, uint64_t offset,
                 yajl_status *status)
{
    while (rest.start < rest.end) {
        struct json_stretch needless = stream->layout ? stream->layout->find_needless(rest)
                                                      : (struct json_stretch){rest.end, rest.end};
        stream->chunk_offset = offset;
        *status = yajl_parse(stream->yajl, rest.start, (size_t)(needless.start - rest.start));
        if (*status != yajl_status_ok)
            return false;
        offset += (uint64_t)(needless.end - rest.start);
        rest.start = needless.end;
    }
    return true;
}

static struct error *parse(struct json_stream *stream, gzFile file)
{
    AUTO_FREE uint8_t *chunk = xmalloc(CHUNK_BYTES);
    uint64_t offset = 0;
    yajl_status status;
    for (size_t held = 0;;) {
        int size = gzread(file, chunk + held, (unsigned)(CHUNK_BYTES - held));
        held += (size_t)MAX_OF(size, 0);
        if (!held)
            break;
        size_t skipped = 0, taken = held == CHUNK_BYTES ? whole_items(stream->layout, chunk) : held;
        if (offset == 0)
            TRY(skip_byte_order_mark(chunk, held, &skipped));
        advance_to(stream, (uint64_t)gzoffset(file));
        if (!feed(stream, (struct json_stretch){chunk + skipped, chunk + taken}, offset + skipped,
                  &status))
            return failure(stream, status);
        if (stream->has_long_token)
            return error_create("at byte %" PRIu64 ": one name or number is longer than %d MB",
                                offset, MAX_TOKEN_MB);
        held -= taken;
        offset += taken;
        memmove(chunk, chunk + taken, held);
    }
    TRY(check_reading(file, offset));

    stream->chunk_offset = offset;
    status = yajl_complete_parse(stream->yajl);
    if (status != yajl_status_error)
        return stream->error;
    stream->is_cut = true;
    return error_create("at byte %" PRIu64 ": the file ends too early; if it is a copy, copy it "
                        "again",
                        offset);
}

struct error *json_stream_read(struct json_stream *stream, const char *path,
                               const yajl_callbacks *callbacks, void *context)
{
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return error_from_errno("cannot open it");
    gzbuffer(file, CHUNK_BYTES / 4);
    stream->yajl =
        yajl_alloc(callbacks, &(yajl_alloc_funcs){allocate, reallocate, release, stream}, context);
    /* Profilers copy names as the program gave them, UTF-8 or not. */
    yajl_config(stream->yajl, yajl_dont_validate_strings, 1);
    struct stat status;
    uint64_t file_size = stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
    progress_expect(file_size);
    stream->file_offset = 0;
    struct error *error = parse(stream, file);
    advance_to(stream, MAX_OF(file_size, stream->file_offset));
    yajl_free(stream->yajl);
    gzclose(file);
    return error;
}
