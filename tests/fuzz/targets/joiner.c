/*
 * Records of any kind and content, through the joiner and the writer, and then a view. Whatever
 * they say, the trace must be sound. In an input, a record follows its kind, ring and size.
 */
#include "fuzz.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collector/joiner.h"
#include "trace/reader.h"
#include "wire/ring.h"
#include "wire/stack_record.h"

enum {
    RINGS = 4,
    /* In place of a record. */
    FLUSH = UINT8_MAX,
    MAX_FLUSHES = 6,
    SEGMENT_BYTES = 1024,
};

/* The inbox vouches for a record's size, and gives it in the order of time. */
static void add_record(struct joiner *joiner, uint8_t kind, uint64_t time, struct cursor *input)
{
    uint8_t place = cursor_u8(input);
    size_t size = sizeof(struct wire_header) + (size_t)cursor_u8(input) * WIRE_ALIGNMENT;
    AUTO_FREE struct wire_header *record = xcalloc(1, size);
    *record = (struct wire_header){kind, place / RINGS, (uint32_t)size, time};
    size_t given = MIN_OF(size - sizeof(*record), cursor_left(input));
    if (given)
        memcpy(record + 1, cursor_take(input, given), given);
    joiner_add(joiner, place % RINGS, record);
}

static void run(struct cursor input)
{
    uint32_t command = cursor_u32(&input);
    enum process_state state = PROCESS_ENDED + cursor_u8(&input) % 3;
    /* The joiner takes its own start from the clock. */
    const int64_t offset = (int64_t)(1000 * NS_PER_S);
    struct trace_identity identity = {"run", "host", "command", .start_time = (uint64_t)offset};
    struct trace_writer *writer;
    mkdir("t", S_IRWXU);
    mkdir("t/p", S_IRWXU);
    fuzz_require_ok(trace_writer_create("t/p", S_IRUSR | S_IWUSR, &identity, &writer));
    trace_writer_set_segment_size(writer, SEGMENT_BYTES);
    struct joiner *joiner = joiner_create(writer, offset);

    uint64_t time = 0;
    for (int flushes = 0; cursor_left(&input) && flushes < MAX_FLUSHES;) {
        uint8_t kind = cursor_u8(&input);
        flushes += kind == FLUSH;
        time += kind == FLUSH ? 2 * NS_PER_S : NS_PER_US;
        if (kind == FLUSH)
            fuzz_require_ok(joiner_flush(joiner, time, PROCESS_RUNNING));
        else
            add_record(joiner, kind, time, &input);
    }
    fuzz_require_ok(joiner_flush(joiner, time, state));
    joiner_destroy(joiner);
    trace_writer_destroy(writer);

    struct trace_reader *reader;
    fuzz_require_ok(trace_reader_open("t/p", &reader));
    struct trace_scan *scan =
        trace_scan_create(reader, &(struct trace_query){UINT32_MAX, .to = NONE64});
    while (trace_scan_next(scan))
        continue;
    trace_scan_destroy(scan);
    trace_reader_totals(reader);
    FUZZ_REQUIRE(trace_reader_process(reader)->damaged_bytes == 0);
    trace_reader_close(reader);
    fuzz_show_trace("t", command);
}

static struct buffer seed;

/* The record's members, then `more` bytes for its array. */
static void add(enum wire_kind kind, const void *record, size_t size, struct bytes more)
{
    size_t body = size - sizeof(struct wire_header),
           padded = ROUND_UP(body + more.size, WIRE_ALIGNMENT);
    buffer_append(&seed, (uint8_t[]){kind, kind >= WIRE_THREAD_BEGIN, padded / WIRE_ALIGNMENT}, 3);
    buffer_append(&seed, (const struct wire_header *)record + 1, body);
    buffer_append(&seed, more.data, more.size);
    buffer_append(&seed, (uint8_t[WIRE_ALIGNMENT]){0}, padded - body - more.size);
}

#define ADD(kind, type, ...) ADD_WITH(kind, type, "", 0, __VA_ARGS__)
#define ADD_WITH(kind, type, data, size, ...)                                                      \
    add(kind, &(struct type){__VA_ARGS__}, sizeof(struct type), (struct bytes){data, size})

static void add_definitions(void)
{
    static const char *const strings[] = {"launch", "_Z4stepv", "libcuda.so.1", "train.py"};
    for (uint32_t i = 0; i < ARRAY_LENGTH(strings); i++)
        ADD_WITH(WIRE_STRING, wire_string, strings[i], strlen(strings[i]), .id = i + 1,
                 .length = strlen(strings[i]));
    ADD(WIRE_FUNCTION, wire_function, .id = 1, .name = 1, .function_class = CLASS_LAUNCH);
    ADD(WIRE_DEVICE, wire_device, .id = 1, .name = 1);
    ADD(WIRE_QUEUE, wire_queue, .id = 1, .device = 1);
    ADD(WIRE_MODULE, wire_module, .start = 0x100, .end = 0x200, .path = 3);
    ADD(WIRE_PROPERTY, wire_property, .key = 1, .value = 2);
    ADD(WIRE_NOTICE, wire_notice, .id = 1, .message = 2);
    const struct {
        uint64_t native[2];
        struct wire_python_frame python;
    } frames = {{0x180, 0x280}, {1, 4, 7, true}};
    for (uint32_t id = 1; id <= 2; id++)
        ADD_WITH(WIRE_STACK, wire_stack, &frames, sizeof(frames), .id = id, .caller = id - 1,
                 .caller_tid = id - 1, .native_count = 2, .python_count = 1, .interpreter = 0x280);
    ADD(WIRE_THREAD_BEGIN, wire_thread_begin, .tid = 1, .name = "main");
}

static void add_launch(uint64_t correlation, uint64_t graph)
{
    ADD_WITH(WIRE_REGION_BEGIN, wire_region_begin, "step", 4, .id = 1, .length = 4);
    ADD(WIRE_CALL_BEGIN, wire_call_begin, .function = 1, .stack = 2, .name = 2, .queue = 1,
        .correlation = correlation);
    ADD(WIRE_GRAPH_NODE, wire_graph_node, .node = correlation, .original = correlation - 1);
    ADD(WIRE_ALLOCATION, wire_memory, .address = correlation, .bytes = 8, .device = 1);
    ADD(WIRE_FREE, wire_memory, .address = correlation - 1);
    ADD(WIRE_DEPENDENCY, wire_dependency, .event = 1, .queue = 1);
    ADD(WIRE_COLLECTIVE, wire_collective, .collective = {.operation = COLLECTIVE_ALL_REDUCE});
    ADD(WIRE_CALL_END, wire_call_end, .result = 1);
    buffer_append_byte(&seed, FLUSH);
    ADD(WIRE_WORK, wire_work, .correlation = correlation, .start = 2 * NS_PER_S * correlation,
        .end = 2 * NS_PER_S * correlation + 9, .graph = graph, .graph_node = graph, .queue = 1,
        .name = 2);
    ADD(WIRE_REGION_END, wire_region_end, .id = 1);
}

static void add_seeds(void)
{
    buffer_append(&seed, (uint8_t[5]){0}, 5);
    add_definitions();
    ADD(WIRE_WINDOW_BEGIN, wire_header, 0);
    ADD(WIRE_STRETCH, wire_stretch, .device = 1);
    add_launch(1, 0);
    fuzz_add_seed(seed.data, seed.size);

    add_launch(2, 1);
    ADD(WIRE_HOST_SAMPLE, wire_host_sample, .since = 1, .time = 2, .tid = 1, .stack = 1);
    ADD_WITH(WIRE_CUBIN_PIECE, wire_cubin_piece, "\177ELF", 4, .cubin = 1, .cubin_size = 4,
             .length = 4);
    const struct wire_stall_count stall = {1, 1, 5, 2};
    ADD_WITH(WIRE_SAMPLES, wire_samples, &stall, sizeof(stall), .cubin = 1, .function = 2,
             .device = 1, .stall_count = 1);
    /* Every kind, also those that have no line above, with ids that are defined. */
    static const uint32_t ones[] = {1, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1, 1, 1, 1};
    for (enum wire_kind kind = WIRE_THREAD_END; kind < WIRE_KIND_COUNT; kind++)
        ADD_WITH(kind, wire_header, ones, sizeof(ones), 0);
    fuzz_add_seed(seed.data, seed.size);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 600,
                                        .largest_input = 4096};
