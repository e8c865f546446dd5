#include "fixture.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "trace/folder.h"
#include "trace/schema.h"

const struct trace_identity fixture_identity = {"run", "host", "train --fast",
                                                42,    NONE32, BASE_TIME};
const struct trace_query everything = {.kinds = UINT32_MAX, .to = NONE64, .with_repeats = true};

int fixture_setup(void **state)
{
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    const char *temporary = getenv("TMPDIR");
    fixture->trace = xasprintf("%s/kernpath-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(fixture->trace))
        return -1;
    fixture->folder = xasprintf("%s/process", fixture->trace);
    return mkdir(fixture->folder, 0700);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int fixture_teardown(void **state)
{
    struct fixture *fixture = *state;
    trace_writer_destroy(fixture->writer);
    trace_reader_close(fixture->reader);
    int result = nftw(fixture->trace, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    buffer_deinit(&fixture->file);
    free(fixture->written.items);
    free(fixture->read.items);
    free(fixture->folder);
    free(fixture->trace);
    free(fixture);
    return result;
}

void begin_writing(struct fixture *fixture)
{
    assert_ok(trace_writer_create(fixture->folder, 0600, &fixture_identity, &fixture->writer));
}

void flush_as(struct fixture *fixture, enum process_state state)
{
    struct trace_status status = {BASE_TIME + fixture->written.count, NONE64, state, NONE64};
    assert_ok(trace_writer_flush(fixture->writer, &status));
}

void stop_writing(struct fixture *fixture)
{
    trace_writer_destroy(fixture->writer);
    fixture->writer = NULL;
}

void add_event(struct fixture *fixture, const struct trace_event *event)
{
    trace_writer_add(fixture->writer, event);
    ARRAY_PUSH(&fixture->written, *event);
}

/* Of any magnitude, with the edges of the range likely. */
static uint64_t random_number(uint64_t *seed)
{
    uint64_t choice = next_random(seed) % 8;
    uint64_t number = next_random(seed);
    return choice < 3 ? choice - 1 : number >> next_random(seed) % 64;
}

static const char sample_bytes[] = "any\0bytes\xff";

static uint32_t random_definition(struct fixture *fixture, enum trace_definition_kind kind);

/*
 * Every word is set, not every column: so a member that the schema forgets fails the round trip.
 */
static void fill_randomly(struct fixture *fixture, uint32_t chunk_kind, void *row)
{
    const struct schema *schema = schema_of(chunk_kind);
    for (size_t offset = 0; offset < schema->size; offset += sizeof(uint64_t)) {
        uint64_t number = random_number(&fixture->seed);
        memcpy((char *)row + offset, &number, MIN_OF(sizeof(number), schema->size - offset));
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        if (column->type == COLUMN_ID)
            column_store(column, row, random_definition(fixture, column->target));
        if (column->type == COLUMN_BYTES) {
            size_t size = next_random(&fixture->seed) % sizeof(sample_bytes);
            memcpy((char *)row + column->offset, &(struct bytes){sample_bytes, size},
                   sizeof(struct bytes));
        }
    }
}

static uint32_t random_definition(struct fixture *fixture, enum trace_definition_kind kind)
{
    struct definitions *definitions = trace_writer_definitions(fixture->writer);
    uint32_t count = definitions_count(definitions, kind);
    if (next_random(&fixture->seed) % (count + 2) > 0)
        return (uint32_t)(next_random(&fixture->seed) % (count + 1));
    if (kind == TRACE_STRING) {
        AUTO_FREE char *text = xasprintf("text %u", count);
        return definitions_add_string(definitions, text);
    }
    struct definition_row row = {0};
    fill_randomly(fixture, CHUNK_DEFINITIONS + kind, &row);
    if (kind == TRACE_DEVICE)
        row.device.unused = 0;
    return definitions_add(definitions, kind, &row);
}

void add_random_events(struct fixture *fixture, size_t count, uint64_t from, uint64_t spread)
{
    uint64_t *seed = &fixture->seed;
    for (size_t i = 0; i < count; i++) {
        struct trace_event event;
        memset(&event, 0, sizeof(event));
        event.kind = next_random(seed) % (i % 2 ? TRACE_EVENT_KIND_COUNT : TRACE_WORK + 1);
        fill_randomly(fixture, CHUNK_EVENTS + event.kind, &event.span);
        if (event.kind == TRACE_COLLECTIVE)
            event.collective.what.unused = 0;
        struct trace_span *span = &event.span;
        span->state = i % 3 ? EVENT_DONE : next_random(seed) % (EVENT_CARRIED + 1);
        span->start = from + next_random(seed) % spread;
        span->end = span->state == EVENT_DONE ? span->start + next_random(seed) % spread : NONE64;
        add_event(fixture, &event);
    }
}

const struct trace_process *reopen(struct fixture *fixture)
{
    trace_reader_close(fixture->reader);
    assert_ok(trace_reader_open(fixture->folder, &fixture->reader));
    return trace_reader_process(fixture->reader);
}

void scan_into_read(struct fixture *fixture, const struct trace_query *query)
{
    fixture->read.count = 0;
    struct trace_scan *scan = trace_scan_create(fixture->reader, query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        ARRAY_PUSH(&fixture->read, *event);
    assert_null(trace_scan_next(scan));
    trace_scan_destroy(scan);
}

void load_segment(struct fixture *fixture, uint32_t number)
{
    AUTO_FREE char *path = folder_segment_path(fixture->folder, number);
    int descriptor = open(path, O_RDONLY);
    struct stat status = {0};
    assert_int_equal(fstat(descriptor, &status), 0);
    size_t size = (size_t)status.st_size;
    fixture->file.size = 0;
    assert_int_equal(read(descriptor, buffer_reserve(&fixture->file, size), size), size);
    fixture->file.size = size;
    close(descriptor);
}

void store_segment(struct fixture *fixture, uint32_t number, size_t size)
{
    AUTO_FREE char *path = folder_segment_path(fixture->folder, number);
    /* Not O_TRUNC, after which some file systems go to the disk on close. */
    int descriptor = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(descriptor, fixture->file.data, size), size);
    assert_int_equal(ftruncate(descriptor, (off_t)size), 0);
    close(descriptor);
}

static int compare_events(const void *left, const void *right)
{
    const struct trace_event *a = *(const struct trace_event *const *)left;
    const struct trace_event *b = *(const struct trace_event *const *)right;
    if (a->span.start != b->span.start)
        return a->span.start < b->span.start ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a > b) - (a < b);
}

static bool is_asked_for(const struct trace_query *query, const struct trace_event *event)
{
    const struct trace_span *span = &event->span;
    bool is_instant = span->end == NONE64 || span->end == span->start;
    uint64_t last = is_instant ? span->start : span->end - 1;
    bool is_repeat = span->state == EVENT_OPEN || span->state == EVENT_CARRIED;
    return (query->kinds & 1U << event->kind) && (query->with_repeats || !is_repeat) &&
           span->start < query->to && last >= query->from;
}

void assert_read_matches(struct fixture *fixture, const struct trace_query *query)
{
    AUTO_FREE const struct trace_event **expected =
        xcalloc(fixture->written.count + 1, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < fixture->written.count; i++) {
        if (is_asked_for(query, &fixture->written.items[i]))
            expected[count++] = &fixture->written.items[i];
    }
    qsort(expected, count, sizeof(void *), compare_events);
    assert_int_equal(fixture->read.count, count);
    for (size_t i = 0; i < count; i++) {
        const struct trace_event *event = &fixture->read.items[i];
        assert_int_equal(event->kind, expected[i]->kind);
        size_t size = schema_of(CHUNK_EVENTS + event->kind)->size;
        if (event->kind == TRACE_CALL) {
            size = offsetof(struct trace_call, inputs);
            assert_int_equal(event->call.inputs.size, expected[i]->call.inputs.size);
            assert_int_equal(event->call.outputs.size, expected[i]->call.outputs.size);
        }
        assert_memory_equal(&event->span, &expected[i]->span, size);
    }
}

static void assert_rows_equal(const struct totals_row *a, const struct totals_row *b)
{
    assert_memory_equal(&a->count, &b->count,
                        offsetof(struct totals_row, durations) -
                            offsetof(struct totals_row, count));
    for (int tenth = 0; tenth <= 10; tenth++) {
        assert_int_equal(histogram_quantile(&a->durations, tenth / 10.0),
                         histogram_quantile(&b->durations, tenth / 10.0));
    }
}

static void assert_busy_equal(struct busy_buckets a, struct busy_buckets b)
{
    assert_int_equal(a.start, b.start);
    assert_int_equal(a.bucket_ns, b.bucket_ns);
    assert_int_equal(a.count, b.count);
    assert_memory_equal(a.busy_ns, b.busy_ns, a.count * sizeof(*a.busy_ns));
}

void assert_totals_match(struct fixture *fixture, const event_list *events)
{
    struct totals *expected = totals_create();
    for (size_t i = 0; i < events->count; i++)
        totals_add(expected, &events->items[i]);
    const struct totals *totals = trace_reader_totals(fixture->reader);
    assert_int_equal(totals_event_count(totals), totals_event_count(expected));

    size_t count, expected_count;
    const struct totals_row *rows = totals_rows(totals, &count);
    const struct totals_row *expected_rows = totals_rows(expected, &expected_count);
    assert_int_equal(count, expected_count);
    struct map by_key = {0};
    for (size_t i = 0; i < count; i++)
        map_put(&by_key, hash_bytes(&rows[i].key, sizeof(rows[i].key)), i + 1);
    for (size_t i = 0; i < count; i++) {
        uint64_t place = map_get(&by_key, hash_bytes(&expected_rows[i].key, sizeof(rows[i].key)));
        assert_int_not_equal(place, 0);
        assert_rows_equal(&rows[place - 1], &expected_rows[i]);
    }
    uint32_t queues = definitions_count(trace_reader_definitions(fixture->reader), TRACE_QUEUE);
    for (uint32_t queue = 0; queue <= queues; queue++)
        assert_busy_equal(totals_busy(totals, queue), totals_busy(expected, queue));
    map_deinit(&by_key);
    totals_destroy(expected);
}

static void assert_row_ids(const struct definitions *definitions, uint32_t chunk_kind,
                           const void *row)
{
    const struct schema *schema = schema_of(chunk_kind);
    for (size_t i = 0; i < schema->column_count; i++) {
        const struct column *column = &schema->columns[i];
        uint32_t id = column->type == COLUMN_ID ? (uint32_t)column_load(column, row) : 0;
        assert_true(id == 0 || definitions_get(definitions, column->target, id));
    }
}

void assert_ids_are_defined(struct fixture *fixture)
{
    const struct definitions *definitions = trace_reader_definitions(fixture->reader);
    for (size_t i = 0; i < fixture->read.count; i++) {
        const struct trace_event *event = &fixture->read.items[i];
        assert_row_ids(definitions, CHUNK_EVENTS + event->kind, &event->span);
    }
    for (size_t kind = TRACE_THREAD; kind < TRACE_DEFINITION_KIND_COUNT; kind++) {
        /* A mutated id can be huge; the real ones are low. */
        for (uint32_t id = 1; id <= MIN_OF(definitions_count(definitions, kind), 1000); id++) {
            const void *value = definitions_get(definitions, kind, id);
            if (value)
                assert_row_ids(definitions, CHUNK_DEFINITIONS + kind, value);
            if (value && kind == TRACE_PATH)
                assert_true(((const struct trace_path *)value)->parent < id);
        }
    }
}
