/* A flight recorder on a made-up clock, with one flush a second. */
#include "fixture.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "trace/folder.h"

enum {
    RING_BYTES = 64 << 10,
    RING_S = 80,
};

static uint64_t time_at(uint64_t second)
{
    return BASE_TIME + second * NS_PER_S;
}

static void pass_time(struct fixture *fixture, uint64_t from, uint64_t to, bool has_work)
{
    for (uint64_t second = from; second < to; second++) {
        struct trace_event event = {.kind = TRACE_WORK};
        event.work.span = (struct trace_span){.start = time_at(second), .end = time_at(second) + 1};
        if (has_work)
            trace_writer_add(fixture->writer, &event);
        uint64_t now = time_at(second + 1);
        assert_ok(trace_writer_flush(fixture->writer,
                                     &(struct trace_status){now, now, PROCESS_RUNNING, now}));
        if (trace_writer_segment_is_full(fixture->writer))
            assert_ok(trace_writer_next_segment(fixture->writer));
    }
}

static uint64_t stored_bytes(const struct fixture *fixture)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    assert_ok(folder_list_segments(fixture->folder, &numbers, &count));
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *path = folder_segment_path(fixture->folder, numbers[i]);
        struct stat file;
        assert_int_equal(stat(path, &file), 0);
        bytes += (uint64_t)file.st_size;
    }
    return bytes;
}

/* The work is an unbroken run up to `end`, from where the reader says. Returns its seconds. */
static size_t kept_seconds(struct fixture *fixture, uint64_t end)
{
    const struct trace_process *process = reopen(fixture);
    scan_into_read(fixture, &everything);
    size_t count = fixture->read.count;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(fixture->read.items[i].span.start, time_at(end - count + i));
    assert_int_equal(process->kept_from, time_at(end - count));
    assert_true(process->trimmed_segments > 0);
    assert_int_equal(process->missing_segments + process->damaged_bytes, 0);
    return count;
}

static void begin_ring(struct fixture *fixture, struct ring_limits limits)
{
    begin_writing(fixture);
    trace_writer_set_ring(fixture->writer, limits);
}

TRACE_TEST(time_counts_back_from_the_last_work)
{
    begin_ring(fixture, (struct ring_limits){.ns = RING_S * NS_PER_S});
    pass_time(fixture, 0, 500, true);
    assert_in_range(kept_seconds(fixture, 500), RING_S, RING_S + RING_S / 4);
    pass_time(fixture, 500, 1000, false);
    uint64_t bytes = stored_bytes(fixture);
    pass_time(fixture, 1000, 2000, false);
    assert_in_range(kept_seconds(fixture, 500), RING_S, RING_S + RING_S / 4);
    assert_true(stored_bytes(fixture) < bytes + bytes / 10);
    pass_time(fixture, 2000, 2100, true);
    assert_in_range(kept_seconds(fixture, 2100), RING_S, 100);
}

TRACE_TEST(a_call_that_hangs_soon_after_the_last_work_is_kept)
{
    begin_ring(fixture, (struct ring_limits){.ns = RING_S * NS_PER_S});
    /* The last second of a segment's length after that work. */
    const uint64_t second = 499 + RING_S / 8;
    pass_time(fixture, 0, 500, true);
    pass_time(fixture, 500, second, false);
    struct trace_event call = {.kind = TRACE_CALL};
    call.span = (struct trace_span){.start = time_at(second), .end = time_at(second) + 1};
    trace_writer_add(fixture->writer, &call);
    pass_time(fixture, second, 1000, false);

    reopen(fixture);
    scan_into_read(fixture, &everything);
    assert_int_equal(fixture->read.items[fixture->read.count - 1].span.start, time_at(second));
}

TRACE_TEST(a_hang_takes_at_most_half_of_the_size)
{
    begin_ring(fixture, (struct ring_limits){.bytes = RING_BYTES});
    pass_time(fixture, 0, 1000, true);
    size_t before = kept_seconds(fixture, 1000);
    assert_in_range(stored_bytes(fixture), RING_BYTES / 2, RING_BYTES);
    pass_time(fixture, 1000, 5000, false);
    assert_in_range(kept_seconds(fixture, 1000), before / 8, before);
    assert_in_range(stored_bytes(fixture), RING_BYTES / 2, RING_BYTES);
}

TRACE_TEST(what_goes_under_a_reader_is_no_damage)
{
    begin_ring(fixture, (struct ring_limits){.ns = RING_S * NS_PER_S});
    pass_time(fixture, 0, 200, true);
    const struct trace_process *process = reopen(fixture);
    pass_time(fixture, 200, 240, true);
    scan_into_read(fixture, &everything);
    assert_in_range(fixture->read.count, RING_S / 4, RING_S - 1);
    assert_true(process->trimmed_bytes > 0);
    assert_int_equal(process->damaged_bytes, 0);
}

TRACE_TEST(memory_does_not_follow_the_segments_that_were_written)
{
    begin_ring(fixture, (struct ring_limits){.ns = 8 * NS_PER_S});
    pass_time(fixture, 0, 100, true);
    size_t before = mallinfo2().uordblks;
    pass_time(fixture, 100, 2100, true);
    assert_true(mallinfo2().uordblks < before + 8192);
    kept_seconds(fixture, 2100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(time_counts_back_from_the_last_work),
        TRACE_CASE(a_call_that_hangs_soon_after_the_last_work_is_kept),
        TRACE_CASE(a_hang_takes_at_most_half_of_the_size),
        TRACE_CASE(what_goes_under_a_reader_is_no_damage),
        TRACE_CASE(memory_does_not_follow_the_segments_that_were_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
