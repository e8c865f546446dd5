#include "fixture.h"

#include <sys/stat.h>
#include <unistd.h>

#include "trace/folder.h"
#include "trace/follower.h"

static void add_call(struct fixture *fixture, uint64_t start)
{
    struct trace_call call = {.span = {.start = BASE_TIME + start, .end = BASE_TIME + start + 1},
                              .id = start};
    trace_writer_add(fixture->writer, &(struct trace_event){.kind = TRACE_CALL, .call = call});
}

static void flush_until(struct fixture *fixture, uint64_t known, enum process_state state)
{
    struct trace_status status = {BASE_TIME + known, NONE64, state, BASE_TIME + known};
    assert_ok(trace_writer_flush(fixture->writer, &status));
}

static struct trace_follower *follow(const struct fixture *fixture, bool consume)
{
    return trace_follower_create(
        fixture->trace, (struct follow_options){.kinds = 1U << TRACE_CALL, .consume = consume});
}

/* Polls, and compares the ids that are due with a list such as "1 2 ". */
static void assert_due(struct trace_follower *follower, const char *expected)
{
    assert_ok(trace_follower_poll(follower, false));
    AUTO_BUFFER struct buffer ids = {0};
    struct followed_process *process;
    for (const struct trace_event *event; (event = trace_follower_next(follower, &process));)
        buffer_printf(&ids, "%d ", (int)event->call.id);
    assert_string_equal(buffer_text(&ids), expected);
}

static size_t count_segments(const struct fixture *fixture)
{
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    error_destroy(folder_list_segments(fixture->folder, &numbers, &count));
    return count;
}

TRACE_TEST(calls_wait_for_one_that_began_before_them)
{
    struct trace_follower *follower = follow(fixture, false);
    assert_due(follower, "");
    begin_writing(fixture);
    add_call(fixture, 1);
    add_call(fixture, 3);
    flush_until(fixture, 2, PROCESS_RUNNING);
    assert_due(follower, "1 ");
    assert_due(follower, "");

    assert_ok(trace_writer_next_segment(fixture->writer));
    add_call(fixture, 4);
    add_call(fixture, 2);
    flush_until(fixture, 5, PROCESS_RUNNING);
    assert_due(follower, "2 3 4 ");
    assert_false(trace_follower_process(follower, 0)->is_spent);
    assert_int_equal(count_segments(fixture), 2);
    trace_follower_destroy(follower);
}

TRACE_TEST(processes_are_merged_by_time)
{
    AUTO_FREE char *folder = xasprintf("%s/other", fixture->trace);
    assert_int_equal(mkdir(folder, 0700), 0);
    struct fixture other = {0};
    assert_ok(trace_writer_create(folder, 0600, &fixture_identity, &other.writer));
    begin_writing(fixture);
    struct trace_follower *follower = follow(fixture, true);
    add_call(fixture, 1);
    add_call(fixture, 4);
    add_call(&other, 2);
    flush_until(fixture, 9, PROCESS_RUNNING);
    flush_until(&other, 3, PROCESS_RUNNING);
    assert_due(follower, "1 2 ");
    add_call(&other, 3);
    add_call(&other, 5);
    flush_until(&other, 6, PROCESS_ENDED);
    trace_writer_destroy(other.writer);
    assert_due(follower, "3 4 5 ");
    assert_due(follower, "");
    assert_null(trace_follower_process(follower, 1));
    assert_int_equal(access(folder, F_OK), -1);
    trace_follower_destroy(follower);
}

TRACE_TEST(a_chunk_that_is_half_written_waits_and_is_no_damage)
{
    begin_writing(fixture);
    add_call(fixture, 1);
    flush_until(fixture, 2, PROCESS_RUNNING);
    load_segment(fixture, 1);
    size_t first_size = fixture->file.size;
    add_call(fixture, 2);
    flush_until(fixture, 3, PROCESS_RUNNING);
    load_segment(fixture, 1);

    struct trace_follower *follower = follow(fixture, false);
    for (size_t size = first_size; size <= fixture->file.size; size++) {
        store_segment(fixture, 1, size);
        assert_due(follower, size == first_size ? "1 " : size == fixture->file.size ? "2 " : "");
    }
    assert_int_equal(trace_follower_process(follower, 0)->process->damaged_bytes, 0);
    trace_follower_destroy(follower);
}

TRACE_TEST(segments_that_a_ring_dropped_are_counted)
{
    begin_writing(fixture);
    trace_writer_set_ring(fixture->writer, (struct ring_limits){.bytes = 1});
    struct trace_follower *follower = follow(fixture, true);
    assert_due(follower, "");
    for (uint64_t id = 1; id <= 4; id++) {
        add_call(fixture, id);
        flush_until(fixture, id + 1, PROCESS_RUNNING);
        assert_ok(trace_writer_next_segment(fixture->writer));
    }
    assert_int_equal(count_segments(fixture), 2);
    assert_due(follower, "4 ");
    assert_due(follower, "");
    assert_int_equal(trace_follower_process(follower, 0)->process->missing_segments, 3);
    assert_int_equal(count_segments(fixture), 1);
    trace_follower_destroy(follower);
}

TRACE_TEST(a_dead_writer_holds_nothing_back)
{
    begin_writing(fixture);
    add_call(fixture, 5);
    flush_until(fixture, 2, PROCESS_RUNNING);
    struct trace_follower *follower = follow(fixture, false);
    assert_due(follower, "");
    stop_writing(fixture);
    assert_due(follower, "5 ");
    const struct followed_process *followed = trace_follower_process(follower, 0);
    assert_true(followed->is_spent);
    assert_int_equal(followed->process->status.state, PROCESS_ABANDONED);
    trace_follower_destroy(follower);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(calls_wait_for_one_that_began_before_them),
        TRACE_CASE(processes_are_merged_by_time),
        TRACE_CASE(a_chunk_that_is_half_written_waits_and_is_no_damage),
        TRACE_CASE(segments_that_a_ring_dropped_are_counted),
        TRACE_CASE(a_dead_writer_holds_nothing_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
