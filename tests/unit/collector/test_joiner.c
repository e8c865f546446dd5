/* Feeds records to a joiner, and reads the trace that it wrote. */
#include "unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "collector/joiner.h"
#include "trace/reader.h"

enum {
    MAIN = 1,
    OTHER = 2,
    LAUNCH = 1,
    COPY = 2,
};

#define SEND(ring, record_kind, type, ...)                                                         \
    send(ring, record_kind, &(struct type){__VA_ARGS__}.header, sizeof(struct type))

static char folder[4096];
static struct trace_writer *writer;
static struct joiner *joiner;
static struct trace_reader *reader;
static uint64_t now;
static ARRAY(struct trace_event) events;

static void send(uint32_t ring, enum wire_kind kind, struct wire_header *record, size_t size)
{
    record->kind = (uint16_t)kind;
    record->size = (uint32_t)size;
    record->time = now += 10;
    joiner_add(joiner, ring, record);
}

static void begin_region(uint32_t ring, uint64_t id, const char *name)
{
    size_t size = sizeof(struct wire_region_begin) + strlen(name);
    AUTO_FREE struct wire_region_begin *record = xcalloc(1, size + 1);
    record->id = id;
    record->length = (uint32_t)strlen(name);
    memcpy(record->name, name, record->length);
    send(ring, WIRE_REGION_BEGIN, &record->header, size);
}

static void end_region(uint32_t ring, uint64_t id)
{
    SEND(ring, WIRE_REGION_END, wire_region_end, .id = id);
}

static void begin_call(uint32_t function, uint64_t correlation)
{
    SEND(MAIN, WIRE_CALL_BEGIN, wire_call_begin, .function = function, .correlation = correlation);
}

static void call(uint32_t function, uint64_t correlation, enum outcome outcome)
{
    begin_call(function, correlation);
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = outcome);
}

static void work(uint64_t correlation, uint64_t start, uint64_t end)
{
    SEND(OTHER, WIRE_WORK, wire_work, .correlation = correlation, .start = start, .end = end);
}

static void finish(enum process_state state, enum trace_event_kind kind)
{
    assert_ok(joiner_flush(joiner, now, state));
    assert_ok(trace_reader_open(folder, &reader));
    struct trace_query query = {.kinds = 1U << kind, .to = NONE64, .with_repeats = true};
    struct trace_scan *scan = trace_scan_create(reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        ARRAY_PUSH(&events, *event);
    trace_scan_destroy(scan);
}

static void append_path(struct buffer *text, uint32_t id)
{
    const struct definitions *definitions = trace_reader_definitions(reader);
    const struct trace_path *path = definitions_get(definitions, TRACE_PATH, id);
    if (!path)
        return;
    append_path(text, path->parent);
    const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, path->frame);
    buffer_printf(text, "/%s", definitions_string(definitions, frame->function));
}

static void assert_path(uint32_t id, const char *expected)
{
    AUTO_BUFFER struct buffer text = {0};
    append_path(&text, id);
    assert_string_equal(buffer_text(&text), expected);
}

static uint64_t losses(enum loss_cause cause)
{
    return trace_reader_process(reader)->losses[cause];
}

static int set_up(void **state __attribute__((unused)))
{
    snprintf(folder, sizeof(folder), "%s/joiner-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(folder));
    struct trace_identity identity = {.run_id = "run", .host = "host", .command = "test"};
    assert_ok(trace_writer_create(folder, 0600, &identity, &writer));
    joiner = joiner_create(writer, 0);
    now = clock_now() + 3600 * NS_PER_S;
    events.count = 0;
    SEND(0, WIRE_FUNCTION, wire_function, .id = LAUNCH, .function_class = CLASS_LAUNCH);
    SEND(0, WIRE_FUNCTION, wire_function, .id = COPY, .function_class = CLASS_COPY);
    SEND(MAIN, WIRE_THREAD_BEGIN, wire_thread_begin, .tid = 100);
    SEND(OTHER, WIRE_THREAD_BEGIN, wire_thread_begin, .tid = 200);
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int tear_down(void **state __attribute__((unused)))
{
    trace_reader_close(reader);
    joiner_destroy(joiner);
    trace_writer_destroy(writer);
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

TEST(work_finds_its_call_in_any_order)
{
    uint64_t start = now;
    call(LAUNCH, 11, OUTCOME_OK);
    begin_call(LAUNCH, 12);
    work(12, start + 200, start + 300);
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = OUTCOME_OK);
    work(11, start + 100, start + 200);
    finish(PROCESS_ENDED, TRACE_WORK);

    assert_int_equal(events.count, 2);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(events.items[i].work.call, i + 1);
        assert_int_equal(events.items[i].span.start, start + 100 * (i + 1));
    }
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        assert_int_equal(losses(cause), 0);
}

TEST(only_a_launch_that_ran_must_have_work)
{
    call(LAUNCH, 1, OUTCOME_FAILED);
    call(LAUNCH, 2, OUTCOME_CAPTURED);
    call(COPY, wire_correlation(SOURCE_CUDA, 3), OUTCOME_NO_WORK);
    call(LAUNCH, 4, OUTCOME_OK);
    work(99, now, now + 1);
    finish(PROCESS_ENDED, TRACE_WORK);

    assert_int_equal(events.count, 2);
    assert_int_equal(events.items[0].span.state, EVENT_UNFINISHED);
    assert_int_equal(events.items[0].work.call, 4);
    assert_int_equal(events.items[1].work.call, 0);
    assert_int_equal(losses(LOSS_LAUNCH_WITHOUT_WORK), 1);
    assert_int_equal(losses(LOSS_WORK_WITHOUT_CALL), 1);
}

TEST(a_pending_node_keeps_its_number_until_its_last_row)
{
    call(LAUNCH, 1, OUTCOME_OK);
    SEND(OTHER, WIRE_WORK_PENDING, wire_work, .correlation = 1, .graph = 7, .graph_node = 50);
    now += NS_PER_S;
    assert_ok(joiner_flush(joiner, now, PROCESS_RUNNING));
    SEND(OTHER, WIRE_WORK, wire_work, .correlation = 1, .start = now, .end = now + 1, .graph = 7,
         .graph_node = 50);
    SEND(OTHER, WIRE_WORK_PENDING, wire_work, .correlation = 1, .graph = 7, .graph_node = 51);
    finish(PROCESS_CUT, TRACE_WORK);

    const uint32_t expected[][2] = {{EVENT_OPEN, 1}, {EVENT_UNFINISHED, 2}, {EVENT_DONE, 1}};
    assert_int_equal(events.count, ARRAY_LENGTH(expected));
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        assert_int_equal(events.items[i].span.state, expected[i][0]);
        assert_int_equal(events.items[i].work.piece, expected[i][1]);
    }
    assert_int_equal(losses(LOSS_LAUNCH_WITHOUT_WORK), 1);
}

TEST(bad_times_are_counted_and_never_stored)
{
    const uint64_t minute = 60 * NS_PER_S, start = now;
    const uint64_t times[][2] = {{0, 0}, {now + 9, now}, {now - minute, now}, {now, now + minute}};
    for (uint64_t i = 0; i < ARRAY_LENGTH(times); i++) {
        call(LAUNCH, i + 1, OUTCOME_OK);
        work(i + 1, times[i][0], times[i][1]);
    }
    finish(PROCESS_ENDED, TRACE_WORK);

    assert_int_equal(events.count, ARRAY_LENGTH(times));
    for (size_t i = 0; i < events.count; i++) {
        assert_int_equal(events.items[i].span.state, EVENT_UNTIMED);
        assert_in_range(events.items[i].span.start, start, now);
    }
    assert_int_equal(losses(LOSS_UNTIMED_WORK), 2);
    assert_int_equal(losses(LOSS_IMPOSSIBLE_TIME), 2);
}

TEST(a_lost_begin_or_end_costs_one_call)
{
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = OUTCOME_OK);
    begin_call(COPY, 0);
    call(COPY, 0, OUTCOME_FAILED);
    finish(PROCESS_ENDED, TRACE_CALL);

    assert_int_equal(events.count, 2);
    assert_int_equal(events.items[0].span.state, EVENT_UNFINISHED);
    assert_int_equal(events.items[1].call.outcome, OUTCOME_FAILED);
    assert_int_equal(events.items[1].span.end - events.items[1].span.start, 10);
}

TEST(regions_may_end_out_of_order_and_on_other_threads)
{
    begin_region(MAIN, 1, "request");
    begin_region(MAIN, WIRE_REGION_ON_THREAD, "layer");
    begin_region(OTHER, WIRE_REGION_ON_THREAD, "elsewhere");
    call(COPY, 0, OUTCOME_OK);
    end_region(OTHER, 1);
    end_region(OTHER, WIRE_REGION_ON_THREAD);
    call(COPY, 0, OUTCOME_OK);
    end_region(MAIN, WIRE_REGION_ON_THREAD);
    call(COPY, 0, OUTCOME_OK);
    finish(PROCESS_ENDED, TRACE_CALL);

    assert_int_equal(events.count, 3);
    assert_path(events.items[0].span.region, "/request/layer");
    assert_path(events.items[1].span.region, "/layer");
    assert_path(events.items[2].span.region, "");
}

TEST(a_node_keeps_the_regions_from_inside_its_capture)
{
    begin_region(MAIN, 1, "set-up");
    begin_region(MAIN, 2, "attention");
    begin_call(LAUNCH, 1);
    SEND(MAIN, WIRE_GRAPH_NODE, wire_graph_node, .node = 50);
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = OUTCOME_CAPTURED);
    end_region(MAIN, 2);
    SEND(MAIN, WIRE_GRAPH_NODE, wire_graph_node, .node = 51, .original = 50);
    end_region(MAIN, 1);
    begin_region(MAIN, 3, "step");
    call(LAUNCH, 2, OUTCOME_OK);
    SEND(MAIN, WIRE_GRAPH_NODE_END, wire_graph_node, .node = 51);
    SEND(OTHER, WIRE_WORK, wire_work, .correlation = 2, .start = now, .end = now + 1, .graph = 7,
         .graph_node = 51);
    finish(PROCESS_ENDED, TRACE_WORK);

    assert_int_equal(events.count, 1);
    assert_path(events.items[0].span.region, "/step/attention");
    assert_path(events.items[0].span.path, "/graph 1");
}

TEST(a_long_call_is_announced_once_and_carried_over)
{
    begin_call(COPY, 0);
    now += 5 * NS_PER_S;
    assert_ok(joiner_flush(joiner, now, PROCESS_RUNNING));
    trace_writer_set_segment_size(writer, 1);
    assert_ok(joiner_flush(joiner, now, PROCESS_RUNNING));
    finish(PROCESS_CUT, TRACE_CALL);

    uint32_t states = 0;
    for (size_t i = 0; i < events.count; i++)
        states |= 1U << events.items[i].span.state;
    assert_int_equal(events.count, 3);
    assert_int_equal(states, 1 << EVENT_OPEN | 1 << EVENT_CARRIED | 1 << EVENT_UNFINISHED);
}

TEST(a_free_takes_its_size_from_the_allocation)
{
    SEND(MAIN, WIRE_ALLOCATION, wire_memory, .address = 4096, .bytes = 123,
         .memory_kind = MEMORY_PINNED);
    SEND(OTHER, WIRE_FREE, wire_memory, .address = 4096);
    SEND(OTHER, WIRE_FREE, wire_memory, .address = 4096);
    finish(PROCESS_ENDED, TRACE_FREE);

    assert_int_equal(events.count, 2);
    assert_int_equal(events.items[0].memory.bytes, 123);
    assert_int_equal(events.items[0].memory.memory_kind, MEMORY_PINNED);
    assert_int_equal(events.items[1].memory.bytes, NONE64);
}

static uint64_t final_overhead(void)
{
    finish(PROCESS_ENDED, TRACE_WORK);
    return trace_reader_process(reader)->overhead_ns;
}

/* A CUDA launch that takes 5 us. */
static uint64_t launch(uint32_t id)
{
    uint64_t correlation = wire_correlation(SOURCE_CUDA, id);
    begin_call(LAUNCH, correlation);
    now += 5000 - 10;
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = OUTCOME_OK);
    return correlation;
}

static void launch_with_delay(uint32_t id, uint64_t delay)
{
    uint64_t correlation = launch(id);
    work(correlation, now + delay, now + delay + 1);
}

TEST(the_hosts_overhead_counts_while_the_device_keeps_up)
{
    call(COPY, 0, OUTCOME_OK);
    launch_with_delay(1, 3000);
    joiner_set_hook_time(joiner, 1000);
    assert_int_equal(final_overhead(), 1000 + 2 * 300 + 1500);
}

TEST(behind_a_busy_device_only_its_own_overhead_counts)
{
    launch_with_delay(1, 3000);
    call(COPY, 0, OUTCOME_OK);
    call(COPY, 0, OUTCOME_OK);
    launch_with_delay(2, NS_PER_MS);
    joiner_set_hook_time(joiner, 1000);
    assert_int_equal(final_overhead(), 1000 / 4 + 300 + 1500 + 600);
}

TEST(a_launch_that_is_only_counted_costs_the_host)
{
    uint64_t correlation = wire_correlation(SOURCE_CUDA, 1);
    begin_call(LAUNCH, correlation);
    now += 5000 - 20;
    SEND(MAIN, WIRE_WORK, wire_work, .correlation = correlation, .is_only_counted = true);
    SEND(MAIN, WIRE_CALL_END, wire_call_end, .outcome = OUTCOME_OK);
    assert_int_equal(final_overhead(), 300 + 1500);
}

TEST(a_replay_costs_the_part_of_its_call_that_left_the_device_idle)
{
    uint64_t first = launch(1), second = launch(2), returned = now;
    SEND(OTHER, WIRE_WORK, wire_work, .correlation = first, .start = returned - 5000,
         .end = returned - 1000, .graph = 7);
    for (uint64_t start = returned; start < returned + 10; start++)
        SEND(OTHER, WIRE_WORK, wire_work, .correlation = second, .start = start, .end = start + 1,
             .graph = 7);
    assert_int_equal(final_overhead(), 2 * 300 + 5000 + 1000 + 11 * 200);
}

TEST(random_records_leave_a_readable_trace)
{
    uint64_t seed = 7;
    for (int i = 0; i < 20000; i++) {
        size_t size = sizeof(struct wire_header) + next_random(&seed) % 24 * WIRE_ALIGNMENT;
        AUTO_FREE uint32_t *words = xmalloc(size);
        for (size_t word = 0; word < size / sizeof(*words); word++)
            words[word] = (uint32_t)next_random(&seed) >> (next_random(&seed) % 8 ? 30 : 0);
        send(next_random(&seed) % 4, next_random(&seed) % (WIRE_KIND_COUNT + 1), (void *)words,
             size);
    }
    finish(PROCESS_CUT, TRACE_CALL);

    assert_true(events.count > 0);
    assert_true(losses(LOSS_UNREADABLE_RECORD) > 0);
    assert_int_equal(trace_reader_process(reader)->damaged_bytes, 0);
}

#define WITH_JOINER(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_JOINER(work_finds_its_call_in_any_order),
        WITH_JOINER(only_a_launch_that_ran_must_have_work),
        WITH_JOINER(a_pending_node_keeps_its_number_until_its_last_row),
        WITH_JOINER(bad_times_are_counted_and_never_stored),
        WITH_JOINER(a_lost_begin_or_end_costs_one_call),
        WITH_JOINER(regions_may_end_out_of_order_and_on_other_threads),
        WITH_JOINER(a_node_keeps_the_regions_from_inside_its_capture),
        WITH_JOINER(a_long_call_is_announced_once_and_carried_over),
        WITH_JOINER(a_free_takes_its_size_from_the_allocation),
        WITH_JOINER(the_hosts_overhead_counts_while_the_device_keeps_up),
        WITH_JOINER(behind_a_busy_device_only_its_own_overhead_counts),
        WITH_JOINER(a_launch_that_is_only_counted_costs_the_host),
        WITH_JOINER(a_replay_costs_the_part_of_its_call_that_left_the_device_idle),
        WITH_JOINER(random_records_leave_a_readable_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
