/* The order of begins and ends, for sequences that a test program cannot make on demand. */
#include "unit/unit.h"

#include "render/call_log.h"
#include "render/call_memo.h"

struct scripted_call {
    const char *name;
    uint32_t source, tid, depth;
    enum event_state state;
    uint64_t id, start, end;
};

/* Every call is made on one line, of a file whose name would steer a terminal. */
static uint32_t hostile_path(struct definitions *definitions)
{
    struct trace_frame frame = {.offset = NONE64,
                                .function = definitions_add_string(definitions, "step"),
                                .file = definitions_add_string(definitions, "/work/\x1b[2J.py"),
                                .line = 9,
                                .kind = FRAME_PYTHON};
    struct trace_path path = {.frame = definitions_add(definitions, TRACE_FRAME, &frame)};
    return definitions_add(definitions, TRACE_PATH, &path);
}

/* `calls` ends with a null name. Returns how many are missing. */
static uint64_t assert_log(enum call_format format, const struct scripted_call *calls,
                           const char *expected)
{
    struct definitions *definitions = definitions_create();
    struct trace_process process = {.identity.pid = 7, .status.time = 9000};
    struct followed_process followed = {.process = &process, .definitions = definitions};
    struct call_log *log =
        call_log_create(&(struct call_log_options){.format = format, .layers = UINT32_MAX});
    AUTO_BUFFER struct buffer text = {0};
    for (const struct scripted_call *call = calls; call->name; call++) {
        struct trace_thread thread = {.tid = call->tid};
        struct trace_function function = {.name = definitions_add_string(definitions, call->name),
                                          .source = call->source};
        struct trace_call row = {
            .span = {.start = call->start,
                     .end = call->end,
                     .state = call->state,
                     .path = hostile_path(definitions),
                     .thread = definitions_add(definitions, TRACE_THREAD, &thread)},
            .id = call->id,
            .function = definitions_add(definitions, TRACE_FUNCTION, &function),
            .result = definitions_add_string(definitions, "OK"),
            .depth = call->depth,
        };
        call_log_add(log, &followed, &row, &text);
    }
    call_log_advance(log, NONE64, &text);
    assert_string_equal(buffer_text(&text), expected);
    uint64_t missing = call_log_end_process(&followed);
    call_log_destroy(log);
    definitions_destroy(definitions);
    return missing;
}

#define PI_LINE(letter, edge) "SYCL_PI: ur" letter "                                 " edge "\n"

TEST(pi_lines_of_overlapping_threads_come_in_time_order)
{
    static const struct scripted_call calls[] = {
        {"urA", SOURCE_SYCL_ADAPTER, 1, 0, EVENT_DONE, 1, 10, 40},
        {"urB", SOURCE_SYCL_ADAPTER, 2, 0, EVENT_DONE, 2, 20, 60},
        {"urC", SOURCE_SYCL_ADAPTER, 1, 0, EVENT_UNFINISHED, 3, 50, NONE64},
        {0},
    };
    const char *expected = PI_LINE("A", "BEGIN") PI_LINE("B", "BEGIN") PI_LINE("A", "END")
        PI_LINE("C", "BEGIN") PI_LINE("B", "END");
    assert_int_equal(assert_log(CALL_FORMAT_PI, calls, expected), 0);
}

TEST(an_adapters_block_encloses_the_drivers)
{
    static const struct scripted_call calls[] = {
        {"urA", SOURCE_SYCL_ADAPTER, 1, 0, EVENT_DONE, 1, 10, 40},
        {"zeB", SOURCE_LEVEL_ZERO, 1, 1, EVENT_DONE, 2, 20, 40},
        {"piC", SOURCE_SYCL_ADAPTER, 1, 0, EVENT_DONE, 3, 40, 50},
        {0},
    };
    assert_log(CALL_FORMAT_COMPACT, calls,
               "[UR] urA(\n"
               "*  [L0] zeB(\n*  ) ---> OK\n*  \n"
               " )\n---> OK\n\n"
               "[PI] piC(\n) ---> OK\n\n");
}

TEST(a_verbose_header_escapes_the_file_and_the_function)
{
    static const struct scripted_call calls[] = {
        {"ur\a", SOURCE_SYCL_ADAPTER, 1, 0, EVENT_DONE, 1, 10, 40},
        {0},
    };
    assert_log(CALL_FORMAT_VERBOSE, calls,
               "[UR:TID 1:/work/\\x1b[2J.py:9]\nur\\x07(\n )\n---> OK\n\n");
}

TEST(a_long_call_resumes_after_what_it_enclosed_and_gaps_are_counted)
{
    static const struct scripted_call calls[] = {
        {"outer", SOURCE_CUDA, 1, 0, EVENT_OPEN, 1, 1000, NONE64},
        {"outer", SOURCE_CUDA, 1, 0, EVENT_CARRIED, 1, 1000, NONE64},
        {"outer", SOURCE_CUDA, 1, 0, EVENT_DONE, 1, 1000, 2500001000},
        {"inner", SOURCE_CUDA, 1, 1, EVENT_DONE, 4, 2000, 1502000},
        {0},
    };
    const char *expected = "   0.000001             7/1          -  outer(...) <running>\n"
                           "   0.000002             7/1    1.500ms    inner(...) = OK\n"
                           "   0.000001             7/1     2.500s  outer(...) = OK <resumed>\n";
    assert_int_equal(assert_log(CALL_FORMAT_TEXT, calls, expected), 2);
}

TEST(columns_grow_with_their_numbers)
{
    static const struct scripted_call calls[] = {
        {"f", SOURCE_CUDA, NONE32, 0, EVENT_DONE, 1, 0, 999999},
        {"f", SOURCE_CUDA, 1, 0, EVENT_DONE, 2, 999, 1000000998},
        {"f", SOURCE_CUDA, NONE32 - 1, 0, EVENT_DONE, 3, NONE64 / 2, NONE64 - 1},
        {0},
    };
    assert_log(CALL_FORMAT_TEXT, calls,
               "   0.000000             7/-  999.999us  f(...) = OK\n"
               "   0.000000             7/1  999.999ms  f(...) = OK\n"
               " 9223372036.854775    7/4294967294 9223372036.854s  f(...) = OK\n");
}

/* Whether `call` gets the text that `earlier` left. */
static bool shares_text(struct trace_call earlier, struct trace_call call, uint32_t variant)
{
    struct call_memo *memo = call_memo_create();
    buffer_append_text(call_memo_find(memo, &earlier, 0), "text");
    bool is_shared = call_memo_find(memo, &call, variant)->size > 0;
    call_memo_destroy(memo);
    return is_shared;
}

TEST(only_calls_that_read_the_same_share_a_text)
{
    const struct trace_call call = {.function = 1, .inputs = {"ab", 2}, .outputs = {"cd", 2}};
    struct trace_call later = call;
    later.id = later.span.start = later.span.end = 5;
    assert_true(shares_text(call, later, 0));
    assert_false(shares_text(call, later, 1));

    uint32_t *members[] = {&later.signature, &later.kernel, &later.span.state, &later.result,
                           &later.outcome};
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        later = call;
        *members[i] = 1;
        assert_false(shares_text(call, later, 0));
    }
    later = call;
    later.outputs.data = "ce";
    assert_false(shares_text(call, later, 0));
    later.outputs = (struct bytes){"cd", 1};
    assert_false(shares_text(call, later, 0));
}

TEST(calls_that_meet_in_a_slot_do_not_share_a_text)
{
    struct call_memo *memo = call_memo_create();
    for (uint32_t number = 0; number < 20000; number++) {
        uint32_t input = number % 100;
        struct trace_call call = {.function = number / 100, .inputs = {&input, sizeof(input)}};
        struct buffer *text = call_memo_find(memo, &call, 0);
        assert_int_equal(text->size, 0);
        buffer_append_text(text, "text");
    }
    call_memo_destroy(memo);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pi_lines_of_overlapping_threads_come_in_time_order),
        cmocka_unit_test(an_adapters_block_encloses_the_drivers),
        cmocka_unit_test(a_verbose_header_escapes_the_file_and_the_function),
        cmocka_unit_test(a_long_call_resumes_after_what_it_enclosed_and_gaps_are_counted),
        cmocka_unit_test(columns_grow_with_their_numbers),
        cmocka_unit_test(only_calls_that_read_the_same_share_a_text),
        cmocka_unit_test(calls_that_meet_in_a_slot_do_not_share_a_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
