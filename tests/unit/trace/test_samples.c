#include "fixture.h"

enum {
    INSTRUCTIONS = 500
};

/* One sample of each instruction, of which every other one was not issued. */
static void add_round(struct fixture *fixture)
{
    struct definitions *definitions = trace_writer_definitions(fixture->writer);
    struct trace_stall stall = {3, definitions_add_string(definitions, "wait")};
    for (uint64_t i = 0; i < INSTRUCTIONS; i++) {
        struct trace_instruction instruction = {.cubin = UINT64_MAX - 1, .offset = 16 * i};
        struct trace_samples samples = {
            .key.instruction = definitions_add(definitions, TRACE_INSTRUCTION, &instruction),
            .key.stall = definitions_add(definitions, TRACE_STALL, &stall),
            .count = 1,
            .not_issued = i % 2,
        };
        trace_writer_add_samples(fixture->writer, &samples);
    }
}

/* How many rounds the files hold. */
static uint64_t stored_rounds(struct fixture *fixture)
{
    reopen(fixture);
    size_t count;
    const struct trace_samples *rows = trace_reader_samples(fixture->reader, &count);
    const struct definitions *definitions = trace_reader_definitions(fixture->reader);
    assert_int_equal(count, INSTRUCTIONS);
    for (size_t i = 0; i < count; i++) {
        const struct trace_instruction *instruction =
            definitions_get(definitions, TRACE_INSTRUCTION, rows[i].key.instruction);
        const struct trace_stall *stall =
            definitions_get(definitions, TRACE_STALL, rows[i].key.stall);
        assert_int_equal(instruction->cubin, UINT64_MAX - 1);
        assert_string_equal(definitions_string(definitions, stall->name), "wait");
        assert_int_equal(rows[i].count, rows[0].count);
        assert_int_equal(rows[i].not_issued, instruction->offset / 16 % 2 * rows[i].count);
    }
    return rows[0].count;
}

TRACE_TEST(half_are_always_stored_and_they_are_written_seldom)
{
    begin_writing(fixture);
    uint64_t stored = 0, writes = 0;
    for (uint64_t round = 1; round <= 100; round++) {
        add_round(fixture);
        flush_as(fixture, PROCESS_RUNNING);
        uint64_t now_stored = stored_rounds(fixture);
        assert_in_range(2 * now_stored, round, 2 * round);
        writes += now_stored != stored;
        stored = now_stored;
    }
    assert_int_equal(writes, 6);
    flush_as(fixture, PROCESS_ENDED);
    assert_int_equal(stored_rounds(fixture), 100);
}

TRACE_TEST(segments_add_up)
{
    begin_writing(fixture);
    for (int segment = 0; segment < 3; segment++) {
        add_round(fixture);
        assert_null(trace_writer_next_segment(fixture->writer));
    }
    assert_int_equal(stored_rounds(fixture), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_CASE(half_are_always_stored_and_they_are_written_seldom),
        TRACE_CASE(segments_add_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
