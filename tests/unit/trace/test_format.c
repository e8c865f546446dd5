/* Files made by hand from docs/trace-format.md. They use none of the writer's code or names. */
#include "fixture.h"

#include <xxhash.h>

#include "base/clock.h"

/* A payload and its size. */
#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})

static void put(struct buffer *file, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buffer_append_byte(file, (uint8_t)(value >> 8 * i));
}

static void put_header(struct buffer *file, uint16_t major, uint16_t minor)
{
    file->size = 0;
    buffer_append_text(file, "\x89KPATH\r\n");
    put(file, major, 2);
    put(file, minor, 2);
    put(file, XXH64(file->data, 12, 0), 4);
}

static void put_chunk(struct buffer *file, uint16_t kind, uint32_t rows, const uint8_t *payload,
                      size_t size)
{
    buffer_append_text(file, "\xc7kpc");
    put(file, kind, 2);
    put(file, 0, 2);
    put(file, rows, 4);
    put(file, size, 4);
    put(file, size, 4);
    put(file, 0, 8);
    put(file, kind >= 0x200 ? 1000 : 0, 8);
    put(file, XXH64(payload, size, 0), 8);
    put(file, XXH64(file->data + file->size - 44, 44, 0), 4);
    buffer_append(file, payload, size);
}

static const struct trace_process *read_file(struct fixture *fixture)
{
    store_segment(fixture, 1, fixture->file.size);
    const struct trace_process *process = reopen(fixture);
    scan_into_read(fixture, &everything);
    return process;
}

TRACE_TEST(the_documented_example_reads)
{
    struct buffer *file = &fixture->file;
    put_header(file, 1, 0);
    put_chunk(file, 0x100, 2,
              BYTES(1, 1, 7, 0, 0, 0, 1, 0, 2, 4, 2, 2, 9, 3, 'a', 'd', 'd', 0, 2, 'm', 'm', 0));
    put_chunk(file, 0x201, 3,
              BYTES(0x11, 1, 8, 0, 0, 0, 1, 0, 2, 4, 2, 2, 1, 8, 0, 0, 1, 1, 0, 0x14, 0x3c, 1, 1, 1,
                    8, 1, 2, 0, 1, 0x64, 0, 0x0a, 4, 0x19, 0, 2, 0x80, 1));
    assert_int_equal(read_file(fixture)->damaged_bytes, 0);

    const uint64_t starts[] = {100, 115, 147}, ends[] = {110, 145, 156};
    const char *names[] = {"add", "mm", "add"};
    assert_int_equal(fixture->read.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct trace_work *work = &fixture->read.items[i].work;
        assert_int_equal(work->span.start, starts[i]);
        assert_int_equal(work->span.end, ends[i]);
        assert_string_equal(
            definitions_string(trace_reader_definitions(fixture->reader), work->name), names[i]);
        assert_int_equal(work->shape.grid[0], 128);
        assert_int_equal(work->shape.grid[1], NONE32);
        assert_int_equal(work->bytes, NONE64);
        assert_int_equal(work->span.path, 0);
    }
}

TRACE_TEST(what_a_later_version_adds_is_skipped)
{
    struct buffer *file = &fixture->file;
    put_header(file, 1, 9);
    const uint16_t later_kinds[] = {0, 0x50, 0x150, 0x250, 0xffff};
    for (size_t i = 0; i < ARRAY_LENGTH(later_kinds); i++)
        put_chunk(file, later_kinds[i], 7, BYTES(0xff, 0xff));
    /* Starts keyed by a new column, a new encoding for `bytes`, and a grid that depends on that. */
    put_chunk(file, 0x201, 2,
              BYTES(99, 0, 1, 5, 1, 1, 7, 0, 0, 1, 1, 0, 20, 2, 21, 77, 1, 0, 25, 1, 7, 0, 0, 3, 1,
                    0, 2, 2, 2, 0, 1, 3, 18, 0, 1, 40));
    /* A new state of an event, cause of a loss and severity. */
    put_chunk(file, 0x200, 1, BYTES(1, 0, 1, 5, 3, 0, 1, 50));
    put_chunk(file, 3, 1, BYTES(2, 0, 1, 6, 3, 0, 1, 120));
    put_chunk(file, 4, 1, BYTES(3, 0, 1, 9));

    const struct trace_process *process = read_file(fixture);
    assert_int_equal(process->damaged_bytes, 0);
    assert_int_equal(process->losses[LOSS_UNREADABLE_RECORD], 6);
    assert_int_equal(process->notices[0].severity, SEVERITY_INCOMPLETE);
    assert_string_equal(process->notices[0].message, "");
    assert_int_equal(fixture->read.count, 2);
    const struct trace_work *work = &fixture->read.items[1].work;
    assert_int_equal(work->span.start, 11);
    assert_int_equal(work->span.end, 14);
    assert_int_equal(work->bytes, NONE64);
    assert_int_equal(work->shape.grid[0], NONE32);
    assert_string_equal(work_kind_name(work->kind), "unknown");
}

TRACE_TEST(a_later_major_version_is_refused)
{
    put_header(&fixture->file, 2, 0);
    store_segment(fixture, 1, fixture->file.size);
    struct error *error = trace_reader_open(fixture->folder, &fixture->reader);
    assert_non_null(error);
    assert_non_null(strstr(error->message, "has trace format 2"));
    assert_non_null(strstr(error->message, "install a newer kernpath"));
    error_destroy(error);
}

TRACE_TEST(limits_hold)
{
    struct buffer *file = &fixture->file;
    put_header(file, 1, 0);
    /* A path that is its own parent, and one with an id of 2^26 + 1. */
    put_chunk(file, 0x106, 1, BYTES(1, 0, 1, 1, 2, 0, 1, 1));
    size_t sound = file->size;
    put_chunk(file, 0x106, 1, BYTES(1, 0, 4, 0x81, 0x80, 0x80, 0x20));
    put_chunk(file, 0x200, 65537, BYTES(1, 0, 1, 5));
    uint8_t columns[129][4];
    for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
        memcpy(columns[i], BYTES(1, 0, 1, 5));
    put_chunk(file, 0x200, 1, (const uint8_t *)columns, sizeof(columns));

    assert_int_equal(read_file(fixture)->damaged_bytes, file->size - sound);
    assert_int_equal(fixture->read.count, 0);
    assert_int_equal(definitions_count(trace_reader_definitions(fixture->reader), TRACE_PATH), 1);
    assert_ids_are_defined(fixture);
}

static enum process_state state_with_heartbeat_of_age(struct fixture *fixture, uint64_t age)
{
    AUTO_BUFFER struct buffer status = {0};
    buffer_append(&status, BYTES(4, 0, 9));
    buffer_append_uleb(&status, clock_read(CLOCK_REALTIME) - age);
    put_header(&fixture->file, 1, 0);
    put_chunk(&fixture->file, 1, 1, BYTES(7, 2, 5, 3, 'f', 'a', 'r', 0));
    put_chunk(&fixture->file, 2, 1, status.data, status.size);
    return read_file(fixture)->status.state;
}

TRACE_TEST(another_hosts_process_is_judged_by_its_heartbeat)
{
    assert_int_equal(state_with_heartbeat_of_age(fixture, 0), PROCESS_RUNNING);
    assert_int_equal(state_with_heartbeat_of_age(fixture, 100 * NS_PER_S), PROCESS_ABANDONED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(the_documented_example_reads),
        TRACE_CASE(what_a_later_version_adds_is_skipped),
        TRACE_CASE(a_later_major_version_is_refused),
        TRACE_CASE(limits_hold),
        TRACE_CASE(another_hosts_process_is_judged_by_its_heartbeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
