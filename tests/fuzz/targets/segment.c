/*
 * A segment's bytes, through the reader and the follower. The first byte says whether the checksums
 * are made right first, so that the decoders meet the nonsense, or left to show the damage.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/system.h"
#include "trace/follower.h"
#include "trace/format.h"

#define SEGMENT "t/p/00000001.segment"

enum {
    LARGEST_SEED = 12 * 1024,
    /* A few bytes can stand for a chunk's 65,536 rows, which would make each input slow. */
    MAX_ROWS = 2048,
};

/* Each chunk gets the bytes up to the next one. */
static void seal(uint8_t *bytes, size_t size)
{
    uint8_t *end = bytes + size, *next = memmem(bytes, size, CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
    for (uint8_t *chunk; (chunk = next) && end - chunk >= CHUNK_HEADER_SIZE;) {
        uint8_t *payload = chunk + CHUNK_HEADER_SIZE;
        next = memmem(payload, (size_t)(end - payload), CHUNK_MAGIC, CHUNK_MAGIC_SIZE);
        struct cursor fields =
            cursor_over(chunk + CHUNK_MAGIC_SIZE, CHUNK_HEADER_SIZE - CHUNK_MAGIC_SIZE);
        struct chunk_header header;
        header.kind = cursor_u16(&fields);
        header.compression = cursor_u16(&fields);
        header.rows = cursor_u32(&fields) % MAX_ROWS;
        cursor_u32(&fields);
        header.stored_size = (uint32_t)((next ? next : end) - payload);
        header.raw_size = cursor_u32(&fields);
        header.raw_size = header.compression ? header.raw_size : header.stored_size;
        header.from = cursor_u64(&fields);
        header.to = cursor_u64(&fields);
        header.checksum = format_checksum(payload, header.stored_size);
        chunk_header_encode(&header, chunk);
    }
}

static void read_segment(void)
{
    struct trace_reader *reader;
    struct error *error = trace_reader_open("t/p", &reader);
    error_destroy(error);
    if (error)
        return;
    struct trace_query query = {.kinds = UINT32_MAX, .to = NONE64, .with_repeats = true};
    struct trace_scan *scan = trace_scan_create(reader, &query);
    const struct definitions *definitions = trace_reader_definitions(reader);
    uint64_t previous = 0;
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        const struct trace_span *span = &event->span;
        FUZZ_REQUIRE(span->start >= previous && span->end >= span->start);
        FUZZ_REQUIRE(!span->path || definitions_get(definitions, TRACE_PATH, span->path));
        previous = span->start;
    }
    trace_scan_destroy(scan);
    size_t count;
    trace_reader_totals(reader);
    trace_reader_samples(reader, &count);
    trace_reader_verify(reader);
    trace_reader_close(reader);
}

static void follow_growing(const uint8_t *bytes, size_t size)
{
    struct trace_follower *follower =
        trace_follower_create("t", (struct follow_options){.kinds = UINT32_MAX});
    for (size_t half = 1; half <= 2; half++) {
        fuzz_write_file(SEGMENT, bytes, size * half / 2);
        error_destroy(trace_follower_poll(follower, half == 2));
        struct followed_process *process;
        while (trace_follower_next(follower, &process))
            continue;
    }
    trace_follower_destroy(follower);
}

static void run(struct cursor input)
{
    bool is_sealed = cursor_u8(&input) % 4;
    CLEANUP(fuzz_free_copy) struct cursor file = fuzz_take_copy(&input, SIZE_MAX);
    if (is_sealed && file.position)
        seal((uint8_t *)file.position, cursor_left(&file));
    follow_growing(file.position, cursor_left(&file));
    read_segment();
}

/* Each small chunk alone, with no compression in the way. */
static void add_chunk_seeds(const struct buffer *file)
{
    struct chunk_header header;
    for (size_t at = 1 + SEGMENT_HEADER_SIZE; at < file->size;
         at += CHUNK_HEADER_SIZE + header.stored_size) {
        FUZZ_REQUIRE(chunk_header_parse(file->data + at, &header));
        AUTO_BUFFER struct buffer seed = {0};
        buffer_append(&seed, file->data, 1 + SEGMENT_HEADER_SIZE);
        struct chunk_header plain = header;
        plain.compression = COMPRESSION_NONE;
        chunk_header_encode(&plain, buffer_reserve(&seed, CHUNK_HEADER_SIZE));
        seed.size += CHUNK_HEADER_SIZE;
        const uint8_t *payload = file->data + at + CHUNK_HEADER_SIZE;
        if (header.compression)
            seed.size += ZSTD_decompress(buffer_reserve(&seed, header.raw_size), header.raw_size,
                                         payload, header.stored_size);
        else
            buffer_append(&seed, payload, header.stored_size);
        if (seed.size <= LARGEST_SEED)
            fuzz_add_seed(seed.data, seed.size);
    }
}

static void add_seeds(void)
{
    glob_t segments = fuzz_fixtures("*/*/*.segment");
    for (size_t i = 0; i < segments.gl_pathc; i++) {
        AUTO_BUFFER struct buffer file = {0};
        buffer_append_byte(&file, 1);
        if (!system_read_regular_file(segments.gl_pathv[i], LARGEST_SEED, &file))
            continue;
        fuzz_add_seed(file.data, file.size);
        add_chunk_seeds(&file);
    }
    globfree(&segments);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 1500,
                                        .largest_input = LARGEST_SEED + 1};
