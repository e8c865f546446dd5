/*
 * trace_events TRACE [repeats]: prints every event as a line of JSON, for tests of what no view
 * shows. Texts are printed in hexadecimal, so that they need no escaping.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/arguments.h"
#include "base/escape.h"
#include "trace/reader.h"

static void print_number(const char *key, uint64_t value)
{
    if (value == NONE64)
        printf(",\"%s\":null", key);
    else
        printf(",\"%s\":%" PRIu64, key, value);
}

static void print_small(const char *key, uint32_t value)
{
    print_number(key, value == NONE32 ? NONE64 : value);
}

static void print_text(const struct definitions *definitions, const char *key, uint32_t string)
{
    printf(",\"%s\":{\"hex\":\"", key);
    for (const char *text = definitions_string(definitions, string); text && *text; text++)
        printf("%02x", (unsigned char)*text);
    printf("\"}");
}

/* Each of the four forms as a JSON string, or as null when the call lacks it. */
static void print_arguments(const struct definitions *definitions, const struct trace_call *call)
{
    static const char *const keys[] = {"text", "json", "returned_text", "returned_json"};
    struct arguments_printer *printer = arguments_printer_create();
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        AUTO_BUFFER struct buffer value = {0}, quoted = {0};
        enum arguments_format format = i % 2 ? ARGUMENTS_JSON : ARGUMENTS_TEXT;
        if ((i < 2 ? arguments_append : arguments_append_returned)(printer, definitions, call,
                                                                   format, &value))
            escape_json(&quoted, buffer_text(&value));
        printf(",\"%s\":%s", keys[i], quoted.size ? buffer_text(&quoted) : "null");
    }
    arguments_printer_destroy(printer);
}

static void print_call(const struct definitions *definitions, const struct trace_call *call)
{
    const struct trace_function *function =
        definitions_get(definitions, TRACE_FUNCTION, call->function);
    print_number("id", call->id);
    print_text(definitions, "name", function->name);
    print_text(definitions, "result", call->result);
    print_number("outcome", call->outcome);
    print_number("depth", call->depth);
    print_number("function_class", function->function_class);
    const struct trace_path *path = definitions_get(definitions, TRACE_PATH, call->span.path);
    const struct trace_frame *frame =
        path ? definitions_get(definitions, TRACE_FRAME, path->frame) : NULL;
    print_small("line", frame ? frame->line : NONE32);
    print_arguments(definitions, call);
}

static void print_device(const struct definitions *definitions, uint32_t id)
{
    const struct trace_device *device = definitions_get(definitions, TRACE_DEVICE, id);
    printf(",\"device\":{\"id\":%" PRIu32, id);
    print_text(definitions, "name", device->name);
    print_number("units", device->limits.units);
    print_number("threads_per_block", device->limits.threads_per_block);
    printf("}");
}

static void print_work(const struct definitions *definitions, const struct trace_work *work)
{
    const uint32_t *grid = work->shape.grid, *block = work->shape.block;
    print_number("call", work->call);
    print_text(definitions, "name", work->name);
    print_number("bytes", work->bytes);
    print_number("work_kind", work->kind);
    print_number("graph", work->graph);
    print_number("pageable",
                 work->from_memory == MEMORY_PAGEABLE || work->to_memory == MEMORY_PAGEABLE);
    print_small("queue", work->queue);
    print_small("static_shared_bytes", work->shape.static_shared_bytes);
    printf(",\"direction\":\"%s\"", direction_name(work->direction));
    if (grid[0] != NONE32)
        printf(",\"grid\":[%u,%u,%u],\"block\":[%u,%u,%u]", grid[0], grid[1], grid[2], block[0],
               block[1], block[2]);
    const struct trace_queue *queue = definitions_get(definitions, TRACE_QUEUE, work->queue);
    if (queue)
        print_device(definitions, queue->device);
}

static void print_region(const struct definitions *definitions, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, node->frame);
    print_text(definitions, "name", frame->function);
    print_text(definitions, "domain", frame->module);
}

static void print_memory(const struct trace_memory *memory)
{
    print_number("call", memory->call);
    print_number("address", memory->address);
    print_number("bytes", memory->bytes);
    printf(",\"memory\":\"%s\"", memory_kind_name(memory->memory_kind));
}

static void print_dependency(const struct trace_dependency *dependency)
{
    static const char *const kinds[] = {"signal", "queue waits", "host waits"};
    print_number("call", dependency->call);
    print_small("event", dependency->event);
    print_small("queue", dependency->queue);
    printf(",\"dependency\":\"%s\"", kinds[dependency->kind]);
}

static void print_counter(const struct definitions *definitions,
                          const struct trace_counter *counter)
{
    const struct trace_metric *metric = definitions_get(definitions, TRACE_METRIC, counter->metric);
    print_number("call", counter->call);
    print_small("device", counter->device);
    print_text(definitions, "name", counter->name);
    print_text(definitions, "metric", metric->name);
    printf(",\"value\":%.17g", trace_counter_value(counter));
}

static void print_frames(const struct definitions *definitions, uint32_t path)
{
    const struct trace_path *node = definitions_get(definitions, TRACE_PATH, path);
    if (!node)
        return;
    print_frames(definitions, node->parent);
    const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, node->frame);
    printf("%s{\"is_python\":%s", node->parent ? "," : "",
           frame->kind == FRAME_PYTHON ? "true" : "false");
    print_text(definitions, "function", frame->function);
    print_text(definitions, "file", frame->file);
    print_small("line", frame->line);
    printf("}");
}

static void print_host_sample(const struct definitions *definitions,
                              const struct trace_host_sample *sample)
{
    static const char *const states[THREAD_STATE_COUNT] = {"unknown", "running", "blocked"};
    print_number("count", sample->count);
    printf(",\"state\":\"%s\",\"stack\":[", states[sample->thread_state]);
    print_frames(definitions, sample->span.path);
    printf("]");
}

static void print_collective(const struct trace_collective *collective)
{
    const struct collective *what = &collective->what;
    printf(",\"operation\":\"%s\"", collective_operation_name(what->operation));
    print_number("first_call", collective->first_call);
    print_number("communicator", what->communicator);
    print_number("number", what->number);
    print_number("bytes", what->bytes);
    print_small("ranks", what->ranks);
    print_small("rank", what->rank);
    print_small("peer", what->peer);
    print_small("place", what->place);
}

static void print_event(const struct definitions *definitions, const struct trace_event *event)
{
    static const char *const kinds[TRACE_EVENT_KIND_COUNT] = {
        "call",       "work",   "region",      "mark",    "allocation", "free",      "dependency",
        "clock pair", "window", "host sample", "counter", "gpu metric", "collective"};
    printf("{\"kind\":\"%s\"", kinds[event->kind]);
    print_number("start", event->span.start);
    print_number("end", event->span.end);
    print_small("thread", event->span.thread);
    if (event->kind == TRACE_CALL)
        print_call(definitions, &event->call);
    else if (event->kind == TRACE_WORK)
        print_work(definitions, &event->work);
    else if (event->kind == TRACE_REGION || event->kind == TRACE_MARK)
        print_region(definitions, event->span.region);
    else if (event->kind == TRACE_ALLOCATION || event->kind == TRACE_FREE)
        print_memory(&event->memory);
    else if (event->kind == TRACE_HOST_SAMPLE)
        print_host_sample(definitions, &event->host_sample);
    else if (event->kind == TRACE_COLLECTIVE)
        print_collective(&event->collective);
    else if (event->kind == TRACE_DEPENDENCY)
        print_dependency(&event->dependency);
    else if (event->kind == TRACE_COUNTER || event->kind == TRACE_GPU_METRIC)
        print_counter(definitions, &event->counter);
    printf("}\n");
}

static void check(const struct error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", error->message);
        exit(1);
    }
}

int main(int argc, char **argv)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    if (argc < 2)
        return 2;
    check(process_list_init(&processes, argv[1]));
    for (size_t i = 0; i < processes.count; i++) {
        struct trace_reader *reader;
        check(trace_reader_open(processes.folders[i], &reader));
        const struct definitions *definitions = trace_reader_definitions(reader);
        struct trace_query everything = {
            .kinds = UINT32_MAX, .to = UINT64_MAX, .with_repeats = argc > 2};
        struct trace_scan *scan = trace_scan_create(reader, &everything);
        for (const struct trace_event *event; (event = trace_scan_next(scan));)
            print_event(definitions, event);
        trace_scan_destroy(scan);
        trace_reader_close(reader);
    }
    return 0;
}
