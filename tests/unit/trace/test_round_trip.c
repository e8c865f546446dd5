#include "fixture.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/folder.h"
#include "trace/schema.h"

static void assert_definitions_match(struct fixture *fixture)
{
    const struct definitions *written = trace_writer_definitions(fixture->writer);
    const struct definitions *read = trace_reader_definitions(fixture->reader);
    for (size_t kind = 0; kind <= TRACE_GRAPH; kind++) {
        assert_in_range(definitions_count(read, kind), 1, definitions_count(written, kind));
        for (uint32_t id = 1; id <= definitions_count(read, kind); id++) {
            const void *value = definitions_get(read, kind, id);
            if (value && kind == TRACE_STRING)
                assert_string_equal(value, definitions_string(written, id));
            else if (value)
                assert_memory_equal(value, definitions_get(written, kind, id),
                                    schema_of(CHUNK_DEFINITIONS + kind)->size);
        }
    }
}

static void write_segments(struct fixture *fixture)
{
    begin_writing(fixture);
    trace_writer_set_segment_size(fixture->writer, 50000);
    for (uint64_t round = 0; round < 30; round++) {
        size_t count = round == 7 ? 40000 : next_random(&fixture->seed) % 500;
        add_random_events(fixture, count, BASE_TIME + round * 100000, 100 << round % 16);
        flush_as(fixture, PROCESS_RUNNING);
        if (trace_writer_segment_is_full(fixture->writer))
            assert_ok(trace_writer_next_segment(fixture->writer));
    }
    flush_as(fixture, PROCESS_ENDED);
}

TRACE_TEST(events_definitions_and_totals_come_back)
{
    write_segments(fixture);
    const struct trace_process *process = reopen(fixture);
    scan_into_read(fixture, &everything);
    assert_read_matches(fixture, &everything);
    assert_definitions_match(fixture);
    assert_totals_match(fixture, &fixture->written);
    trace_reader_verify(fixture->reader);
    assert_int_equal(process->damaged_bytes, 0);
    assert_int_equal(process->missing_segments, 0);
    assert_int_equal(process->status.state, PROCESS_ENDED);
}

TRACE_TEST(queries_choose_by_kind_and_time)
{
    write_segments(fixture);
    reopen(fixture);
    for (int round = 0; round < 24; round++) {
        /* On an event's own edges, where a wrong comparison shows. */
        uint64_t *seed = &fixture->seed;
        struct trace_span span =
            fixture->written.items[next_random(seed) % fixture->written.count].span;
        uint64_t edge = round % 2 || span.end == NONE64 ? span.start : span.end;
        uint64_t width = 1 + next_random(seed) % 3000;
        struct trace_query query = {.kinds = (uint32_t)next_random(seed),
                                    .from = round % 3 ? edge : edge - width,
                                    .with_repeats = next_random(seed) % 2};
        query.to = query.from + width;
        scan_into_read(fixture, &query);
        assert_read_matches(fixture, &query);
    }
}

TRACE_TEST(a_segment_reads_alone)
{
    begin_writing(fixture);
    struct trace_notice notice = {"no-cupti", "CUPTI is missing", SEVERITY_INCOMPLETE};
    trace_writer_add_notice(fixture->writer, &notice);
    trace_writer_add_property(fixture->writer, &(struct trace_property){"api", "work"});
    trace_writer_add_property(fixture->writer, &(struct trace_property){"stacks", "on"});
    trace_writer_add_loss(fixture->writer, &(struct trace_loss){BASE_TIME, 5, LOSS_RING_FULL});
    add_random_events(fixture, 3000, BASE_TIME, 1000);
    flush_as(fixture, PROCESS_RUNNING);
    assert_ok(trace_writer_next_segment(fixture->writer));
    fixture->written.count = 0;
    trace_writer_add_property(fixture->writer, &(struct trace_property){"api", "all"});
    trace_writer_add_loss(fixture->writer, &(struct trace_loss){BASE_TIME, 2, LOSS_RING_FULL});
    add_random_events(fixture, 40, BASE_TIME + 1000, 1000);
    flush_as(fixture, PROCESS_REPLACED);

    for (uint32_t missing = 0; missing < 2; missing++) {
        const struct trace_process *process = reopen(fixture);
        assert_int_equal(process->missing_segments, missing);
        assert_int_equal(process->losses[LOSS_RING_FULL], missing ? 2 : 7);
        assert_string_equal(process->name, "process");
        assert_string_equal(process->identity.run_id, "run");
        assert_string_equal(process->identity.host, "host");
        assert_string_equal(process->identity.command, "train --fast");
        assert_int_equal(process->identity.pid, 42);
        assert_int_equal(process->identity.rank, NONE32);
        assert_int_equal(process->identity.start_time, BASE_TIME);
        assert_int_equal(process->status.state, PROCESS_REPLACED);
        assert_int_equal(process->status.time, BASE_TIME + 40);
        assert_int_equal(process->notice_count, 1);
        assert_string_equal(process->notices[0].message, notice.message);
        assert_int_equal(process->notices[0].severity, SEVERITY_INCOMPLETE);
        assert_int_equal(process->property_count, 2);
        assert_string_equal(process->properties[0].value, "all");
        assert_string_equal(process->properties[1].key, "stacks");
        AUTO_FREE char *first = folder_segment_path(fixture->folder, 1);
        unlink(first);
    }
    scan_into_read(fixture, &everything);
    assert_read_matches(fixture, &everything);
    assert_definitions_match(fixture);
    assert_totals_match(fixture, &fixture->written);
}

TRACE_TEST(texts_keep_their_bytes_up_to_the_limit)
{
    begin_writing(fixture);
    struct definitions *definitions = trace_writer_definitions(fixture->writer);
    AUTO_FREE char *text = xcalloc(FORMAT_MAX_BYTES + 1, 1);
    /* More in all than one chunk may hold. */
    for (uint32_t i = 0; i < 20; i++) {
        text[i] = '\xff';
        struct trace_event event = {.kind = TRACE_WORK};
        event.work.name = definitions_add_text(definitions, text, FORMAT_MAX_BYTES + (i == 0));
        add_event(fixture, &event);
    }
    flush_as(fixture, PROCESS_ENDED);

    reopen(fixture);
    const struct definitions *read = trace_reader_definitions(fixture->reader);
    assert_int_equal(definitions_count(read, TRACE_STRING), 20);
    assert_string_equal(definitions_string(read, 1) + FORMAT_MAX_BYTES - 5, "[cut]");
    assert_int_equal(definitions_string_length(read, 20), FORMAT_MAX_BYTES);
    assert_memory_equal(definitions_string(read, 20), text, FORMAT_MAX_BYTES);
}

TRACE_TEST(an_end_before_its_start_is_no_measurement)
{
    begin_writing(fixture);
    add_event(fixture, &(struct trace_event){.kind = TRACE_WORK, .span = {.start = 9, .end = 3}});
    flush_as(fixture, PROCESS_ENDED);
    reopen(fixture);
    scan_into_read(fixture, &everything);
    assert_int_equal(fixture->read.items[0].span.state, EVENT_UNTIMED);
    assert_int_equal(fixture->read.items[0].span.end, NONE64);
    assert_totals_match(fixture, &fixture->read);
}

/* All chunks overlap, and hold 77 MB of events. ASan's heap reads as empty. */
TRACE_TEST(a_scan_of_shuffled_events_keeps_to_its_budget)
{
    enum {
        COUNT = 600000,
        STRIDE = 7919
    };
    begin_writing(fixture);
    for (uint64_t i = 0; i < COUNT; i++) {
        uint64_t time = i * STRIDE % COUNT;
        struct trace_event event = {.kind = TRACE_MARK, .span = {.start = time, .end = time}};
        trace_writer_add(fixture->writer, &event);
    }
    flush_as(fixture, PROCESS_ENDED);
    stop_writing(fixture);

    reopen(fixture);
    struct trace_scan *scan = trace_scan_create(fixture->reader, &everything);
    uint64_t count = 0;
    for (const struct trace_event *event; (event = trace_scan_next(scan)); count++) {
        assert_int_equal(event->span.start, count);
        if (count % 10000 == 0)
            assert_in_range(mallinfo2().uordblks + mallinfo2().hblkhd, 0, 48 << 20);
    }
    assert_int_equal(count, COUNT);
    trace_scan_destroy(scan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(events_definitions_and_totals_come_back),
        TRACE_CASE(queries_choose_by_kind_and_time),
        TRACE_CASE(a_segment_reads_alone),
        TRACE_CASE(texts_keep_their_bytes_up_to_the_limit),
        TRACE_CASE(an_end_before_its_start_is_no_measurement),
        TRACE_CASE(a_scan_of_shuffled_events_keeps_to_its_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
