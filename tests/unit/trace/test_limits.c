/* Small files that stand for a great deal. */
#include "fixture.h"

#include <stdlib.h>

#include "trace/segment_writer.h"

static void begin_file(struct fixture *fixture, struct segment_writer *writer)
{
    segment_writer_init(writer, 0600);
    writer->omits_padding = true;
    segment_writer_begin(writer, fixture->folder, 1);
}

/* Returns the file's size. */
static uint64_t end_file(struct segment_writer *writer)
{
    segment_writer_end(writer, 0);
    assert_null(writer->error);
    uint64_t size = writer->size;
    segment_writer_deinit(writer);
    return size;
}

static uint64_t allowed_bytes(uint64_t file_size)
{
    return FORMAT_FREE_KEPT_BYTES + FORMAT_KEPT_PER_BYTE * file_size;
}

static void define(struct segment_writer *writer, enum trace_definition_kind kind,
                   struct definition_row row)
{
    segment_writer_add(writer, CHUNK_DEFINITIONS + kind, (struct rows){&row, 1, sizeof(row)});
}

TRACE_TEST(names_that_compress_to_nothing_are_kept_only_up_to_the_limit)
{
    const uint32_t count = 200;
    AUTO_FREE char *name = xcalloc(FORMAT_MAX_BYTES, 1);
    struct segment_writer writer;
    begin_file(fixture, &writer);
    for (uint32_t id = 1; id <= count; id++)
        define(&writer, TRACE_STRING,
               (struct definition_row){.string = {name, FORMAT_MAX_BYTES}, id});
    uint64_t fitting = allowed_bytes(end_file(&writer)) / FORMAT_MAX_BYTES;
    assert_true(fitting < count);

    const struct trace_process *process = reopen(fixture);
    const struct definitions *definitions = trace_reader_definitions(fixture->reader);
    assert_in_range(definitions_count(definitions, TRACE_STRING), fitting - 1, fitting);
    assert_int_not_equal(process->damaged_bytes, 0);
}

/* Returns the file's size. */
static uint64_t write_equal_losses(struct fixture *fixture, uint64_t chunks, bool omits_padding)
{
    struct trace_loss *losses = xcalloc(FORMAT_MAX_ROWS, sizeof(*losses));
    for (size_t i = 0; i < FORMAT_MAX_ROWS; i++)
        losses[i].count = 1;
    struct segment_writer writer;
    begin_file(fixture, &writer);
    writer.omits_padding = omits_padding;
    for (uint64_t i = 0; i < chunks; i++)
        segment_writer_add(&writer, CHUNK_LOSSES,
                           (struct rows){losses, FORMAT_MAX_ROWS, sizeof(*losses)});
    free(losses);
    return end_file(&writer);
}

TRACE_TEST(so_are_rows_that_take_no_bytes)
{
    const uint64_t chunks = 150;
    uint64_t fitting =
        allowed_bytes(write_equal_losses(fixture, chunks, true)) / sizeof(struct trace_loss);
    assert_true(fitting < chunks * FORMAT_MAX_ROWS);

    const struct trace_process *process = reopen(fixture);
    assert_in_range(process->losses[0], fitting - 2 * FORMAT_MAX_ROWS, fitting);
    assert_int_not_equal(process->damaged_bytes, 0);
}

TRACE_TEST(the_writer_pads_such_rows_so_that_all_are_read)
{
    const uint64_t chunks = 150, count = chunks * FORMAT_MAX_ROWS;
    uint64_t least_size = count * sizeof(struct trace_loss) / FORMAT_KEPT_PER_BYTE;
    assert_in_range(write_equal_losses(fixture, chunks, false), least_size, least_size * 11 / 10);

    const struct trace_process *process = reopen(fixture);
    trace_reader_verify(fixture->reader);
    assert_int_equal(process->losses[0], count);
    assert_int_equal(process->damaged_bytes, 0);
}

TRACE_TEST(only_names_and_paths_may_have_ids_far_beyond_the_files_size)
{
    struct segment_writer writer;
    begin_file(fixture, &writer);
    for (enum trace_definition_kind kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        define(&writer, kind, (struct definition_row){.string = {"", 0}, FORMAT_FREE_SPARSE_IDS});
        define(&writer, kind, (struct definition_row){.string = {"", 0}, FORMAT_MAX_ID});
    }
    end_file(&writer);

    const struct trace_process *process = reopen(fixture);
    const struct definitions *definitions = trace_reader_definitions(fixture->reader);
    for (enum trace_definition_kind kind = 0; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        bool is_plentiful = kind == TRACE_STRING || kind == TRACE_FRAME || kind == TRACE_PATH;
        assert_int_equal(definitions_count(definitions, kind),
                         is_plentiful ? FORMAT_MAX_ID : FORMAT_FREE_SPARSE_IDS);
    }
    assert_int_not_equal(process->damaged_bytes, 0);
}

/* With a sound header, and all the bytes that it claims. */
static void add_raw_chunk(struct buffer *file, struct chunk_header header, const void *payload)
{
    header.checksum = format_checksum(payload, header.stored_size);
    chunk_header_encode(&header, buffer_reserve(file, CHUNK_HEADER_SIZE));
    file->size += CHUNK_HEADER_SIZE;
    buffer_append(file, payload, header.stored_size);
}

/* One string, and an unknown column that pads the payload. */
static bool string_is_read(struct fixture *fixture, size_t length, size_t padding)
{
    AUTO_BUFFER struct buffer payload = {0};
    AUTO_BUFFER struct buffer text = {0};
    buffer_append_uleb(&text, length);
    memset(buffer_reserve(&text, length), 'a', length);
    text.size += length;
    buffer_append_byte(&text, 0);
    buffer_append(&payload, (uint8_t[]){1, ENCODING_CONSTANT, 1, 1, 2, ENCODING_BYTES}, 6);
    buffer_append_uleb(&payload, text.size);
    buffer_append(&payload, text.data, text.size);
    buffer_append(&payload, (uint8_t[]){99, 99}, 2);
    buffer_append_uleb(&payload, padding);
    memset(buffer_reserve(&payload, padding), 0, padding);
    uint32_t size = (uint32_t)(payload.size += padding);

    fixture->file.size = 0;
    segment_header_encode(buffer_reserve(&fixture->file, SEGMENT_HEADER_SIZE));
    fixture->file.size = SEGMENT_HEADER_SIZE;
    struct chunk_header header = {CHUNK_DEFINITIONS, .rows = 1, .stored_size = size,
                                  .raw_size = size};
    add_raw_chunk(&fixture->file, header, payload.data);
    store_segment(fixture, 1, fixture->file.size);
    const struct trace_process *process = reopen(fixture);
    bool is_read = definitions_string(trace_reader_definitions(fixture->reader), 1);
    assert_int_equal(is_read, process->damaged_bytes == 0);
    return is_read;
}

TRACE_TEST(a_name_or_a_chunk_one_byte_too_long_is_refused)
{
    /* All of the payload but the padding, for a string of one byte. */
    const size_t rest = 16;
    assert_true(string_is_read(fixture, FORMAT_MAX_BYTES, 0));
    assert_false(string_is_read(fixture, FORMAT_MAX_BYTES + 1, 0));
    assert_true(string_is_read(fixture, 1, FORMAT_MAX_PAYLOAD - rest));
    assert_false(string_is_read(fixture, 1, FORMAT_MAX_PAYLOAD - rest + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(names_that_compress_to_nothing_are_kept_only_up_to_the_limit),
        TRACE_CASE(so_are_rows_that_take_no_bytes),
        TRACE_CASE(the_writer_pads_such_rows_so_that_all_are_read),
        TRACE_CASE(only_names_and_paths_may_have_ids_far_beyond_the_files_size),
        TRACE_CASE(a_name_or_a_chunk_one_byte_too_long_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
