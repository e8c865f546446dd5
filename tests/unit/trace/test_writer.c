#include "fixture.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "training_loop.h"

static void assert_fails_with(struct error *error, const char *words)
{
    const char *message = error ? error->message : "no error";
    if (!strstr(message, words))
        fail_msg("expected \"%s\" in: %s", words, message);
    error_destroy(error);
}

TRACE_TEST(the_lock_tells_running_from_abandoned)
{
    begin_writing(fixture);
    assert_true(trace_process_is_being_written(fixture->folder));
    assert_int_equal(reopen(fixture)->status.state, PROCESS_RUNNING);
    add_random_events(fixture, 100, BASE_TIME, 1000);
    flush_as(fixture, PROCESS_RUNNING);
    assert_int_equal(reopen(fixture)->status.state, PROCESS_RUNNING);
    assert_totals_match(fixture, &fixture->written);

    stop_writing(fixture);
    assert_false(trace_process_is_being_written(fixture->folder));
    const struct trace_process *process = reopen(fixture);
    assert_int_equal(process->status.state, PROCESS_ABANDONED);
    assert_int_equal(process->damaged_bytes, 0);
}

TRACE_TEST(only_folders_with_a_segment_are_processes)
{
    assert_fails_with(trace_reader_open(fixture->folder, &fixture->reader), "has no segment");
    begin_writing(fixture);
    AUTO_FREE char *empty = xasprintf("%s/empty", fixture->trace);
    AUTO_FREE char *file = xasprintf("%s/state", fixture->trace);
    assert_int_equal(mkdir(empty, 0700), 0);
    assert_int_equal(mknod(file, S_IFREG | 0600, 0), 0);

    AUTO_PROCESS_LIST struct process_list processes = {0};
    assert_ok(process_list_init(&processes, fixture->trace));
    assert_int_equal(processes.count, 1);
    assert_string_equal(processes.folders[0], fixture->folder);
    struct process_list none;
    assert_fails_with(process_list_init(&none, file), "cannot read the trace");
}

TRACE_TEST(a_folder_in_use_or_missing_is_refused)
{
    struct trace_writer *other;
    assert_fails_with(trace_writer_create("/dev/null/x", 0600, &fixture_identity, &other),
                      "cannot create");
    begin_writing(fixture);
    assert_fails_with(trace_writer_create(fixture->folder, 0600, &fixture_identity, &other),
                      "another process");
    stop_writing(fixture);
    assert_fails_with(trace_writer_create(fixture->folder, 0600, &fixture_identity, &other),
                      "exists already");
}

TRACE_TEST(a_failed_write_is_reported_and_spares_what_was_stored)
{
    begin_writing(fixture);
    add_random_events(fixture, 100, BASE_TIME, 1000);
    flush_as(fixture, PROCESS_RUNNING);
    load_segment(fixture, 1);

    struct rlimit before;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){fixture->file.size + 10, before.rlim_max});
    add_random_events(fixture, 40000, BASE_TIME, 1000);
    setrlimit(RLIMIT_FSIZE, &before);
    fixture->written.count = 100;

    struct trace_status status = {.state = PROCESS_ENDED};
    struct error *error = trace_writer_flush(fixture->writer, &status);
    assert_int_equal(error ? error->system_code : 0, EFBIG);
    assert_fails_with(error, "cannot write");
    assert_fails_with(trace_writer_next_segment(fixture->writer), "cannot write");
    stop_writing(fixture);

    const struct trace_process *process = reopen(fixture);
    assert_int_equal(process->status.state, PROCESS_ABANDONED);
    assert_int_equal(process->damaged_bytes, 10);
    scan_into_read(fixture, &everything);
    assert_read_matches(fixture, &everything);
}

static void assert_training_loop_is_small(struct fixture *fixture, uint64_t per_second)
{
    enum {
        LAUNCHES = 50000
    };
    begin_writing(fixture);
    write_training_loop(fixture->writer, LAUNCHES, per_second);
    load_segment(fixture, 1);
    print_message("%.2f bytes per launch\n", (double)fixture->file.size / LAUNCHES);
    assert_in_range(fixture->file.size, 0, 12 * LAUNCHES);
    reopen(fixture);
    scan_into_read(fixture, &everything);
    assert_int_equal(fixture->read.count, 2 * LAUNCHES);
    assert_totals_match(fixture, &fixture->read);
}

TRACE_TEST(ten_thousand_launches_a_second_take_twelve_bytes_each)
{
    assert_training_loop_is_small(fixture, 10000);
}

TRACE_TEST(so_do_twenty_five_thousand)
{
    assert_training_loop_is_small(fixture, 25000);
}

TRACE_TEST(totals_that_keep_growing_fill_a_segment)
{
    begin_writing(fixture);
    struct definitions *definitions = trace_writer_definitions(fixture->writer);
    struct trace_event event = {.kind = TRACE_MARK, .span = {.start = BASE_TIME, .end = BASE_TIME}};
    for (uint32_t row = 0; row < 1 << 17; row++) {
        assert_false(trace_writer_segment_is_full(fixture->writer));
        event.span.region =
            definitions_add(definitions, TRACE_PATH, &(struct trace_path){event.span.region, 0});
        trace_writer_add(fixture->writer, &event);
    }
    assert_true(trace_writer_segment_is_full(fixture->writer));
    assert_ok(trace_writer_next_segment(fixture->writer));
    assert_false(trace_writer_segment_is_full(fixture->writer));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(totals_that_keep_growing_fill_a_segment),
        TRACE_CASE(the_lock_tells_running_from_abandoned),
        TRACE_CASE(only_folders_with_a_segment_are_processes),
        TRACE_CASE(a_folder_in_use_or_missing_is_refused),
        TRACE_CASE(a_failed_write_is_reported_and_spares_what_was_stored),
        TRACE_CASE(ten_thousand_launches_a_second_take_twelve_bytes_each),
        TRACE_CASE(so_do_twenty_five_thousand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
