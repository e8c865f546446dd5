/* The order of begins and ends, for sequences that a test program cannot make on demand. */
#include "unit/unit.h"

#include "render/call_log.h"

struct scripted_call {
    const char *name;
    uint32_t source, tid, depth;
    enum event_state state;
    uint64_t id, start, end;
};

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pi_lines_of_overlapping_threads_come_in_time_order),
        cmocka_unit_test(an_adapters_block_encloses_the_drivers),
        cmocka_unit_test(a_long_call_resumes_after_what_it_enclosed_and_gaps_are_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
