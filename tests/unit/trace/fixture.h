/* A trace with one process in a temporary directory, and ways to fill it and read it back. */
#pragma once

#include "unit/unit.h"

#include "base/alloc.h"
#include "base/buffer.h"
#include "trace/reader.h"
#include "trace/writer.h"

#define BASE_TIME UINT64_C(1700000000000000000)

typedef ARRAY(struct trace_event) event_list;

struct fixture {
    char *trace, *folder;
    /* Each is NULL or is freed with the fixture. */
    struct trace_writer *writer;
    struct trace_reader *reader;
    struct buffer file;
    event_list written, read;
    uint64_t seed;
};

int fixture_setup(void **state);
int fixture_teardown(void **state);

#define TRACE_TEST(name)                                                                           \
    static void name##_body(struct fixture *fixture);                                              \
    static void name(void **state)                                                                 \
    {                                                                                              \
        name##_body(*state);                                                                       \
    }                                                                                              \
    static void name##_body(struct fixture *fixture)
#define TRACE_CASE(name) cmocka_unit_test_setup_teardown(name, fixture_setup, fixture_teardown)

extern const struct trace_identity fixture_identity;
extern const struct trace_query everything;

void begin_writing(struct fixture *fixture);
void flush_as(struct fixture *fixture, enum process_state state);
void stop_writing(struct fixture *fixture);

/* Both add to the writer and to `written`. Random events define what they refer to. */
void add_event(struct fixture *fixture, const struct trace_event *event);
void add_random_events(struct fixture *fixture, size_t count, uint64_t from, uint64_t spread);

/* Opens the folder anew. */
const struct trace_process *reopen(struct fixture *fixture);
/* Replaces `read`. */
void scan_into_read(struct fixture *fixture, const struct trace_query *query);

/* Into and out of `file`. */
void load_segment(struct fixture *fixture, uint32_t number);
void store_segment(struct fixture *fixture, uint32_t number, size_t size);

/* `read` is exactly those written events that the query asks for, in the promised order. */
void assert_read_matches(struct fixture *fixture, const struct trace_query *query);
/* The reader's totals are those of `events`. */
void assert_totals_match(struct fixture *fixture, const event_list *events);
/* Every id in `read`, and in the definitions, is 0 or defined. */
void assert_ids_are_defined(struct fixture *fixture);
