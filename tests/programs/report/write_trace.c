/*
 * write_trace FOLDER < SCRIPT: writes one process of a trace with exactly the events that a test
 * wants. tests/e2e/scripted.py writes the scripts.
 *
 * A line is a verb, then KEY=VALUE words whose texts have %XX escapes. Ids and enums are plain
 * numbers, so a script can also hold wrong ones.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "trace/writer.h"

#define STEPS_PER_FLUSH 32

static struct trace_writer *writer;
static const char *folder;
static char *line;
static ARRAY(char *) texts;
static ARRAY(struct trace_event) events;

static void check(struct error *error)
{
    if (error) {
        fprintf(stderr, "write_trace: %s\n", error->message);
        exit(1);
    }
}

static const char *value_of(const char *key)
{
    AUTO_FREE char *word = xasprintf(" %s=", key);
    const char *found = strstr(line, word);
    return found ? found + strlen(word) : NULL;
}

static uint64_t number_or(const char *key, uint64_t absent)
{
    return value_of(key) ? strtoull(value_of(key), NULL, 10) : absent;
}

static uint32_t number(const char *key)
{
    return (uint32_t)number_or(key, 0);
}

static uint32_t measured(const char *key)
{
    return (uint32_t)number_or(key, NONE32);
}

static const char *text(const char *key)
{
    struct buffer decoded = {0};
    for (const char *at = value_of(key); at && *at > ' '; at += *at == '%' ? 3 : 1)
        buffer_append_byte(&decoded, *at == '%' ? strtoul((char[]){at[1], at[2], 0}, NULL, 16)
                                                : (uint8_t)*at);
    ARRAY_PUSH(&texts, buffer_release(&decoded));
    return texts.items[texts.count - 1];
}

static uint32_t string(const char *key)
{
    return definitions_add_string(trace_writer_definitions(writer), text(key));
}

static uint32_t define(enum trace_definition_kind kind, const void *value)
{
    return definitions_add(trace_writer_definitions(writer), kind, value);
}

static void do_process(void)
{
    struct trace_identity identity = {text("run"),   text("host"),     text("command"),
                                      number("pid"), measured("rank"), number_or("start", 0)};
    check(trace_writer_create(folder, 0600, &identity, &writer));
}

static void do_device(void)
{
    struct trace_device device = {.limits = unknown_device_limits,
                                  .uuid = {number_or("uuid", 0)},
                                  .name = string("name"),
                                  .ordinal = number("ordinal")};
    device.limits.memory_bytes = number_or("memory", NONE64);
    device.limits.units = number_or("units", NONE64);
    device.limits.warp_size = number_or("warp", NONE64);
    device.limits.clock_hz = number_or("clock", NONE64);
    define(TRACE_DEVICE, &device);
}

static void do_thread(void)
{
    define(TRACE_THREAD, &(struct trace_thread){.tid = number("tid")});
}

static void do_queue(void)
{
    define(TRACE_QUEUE, &(struct trace_queue){number("device"), number("number"), 1});
}

static void do_function(void)
{
    define(TRACE_FUNCTION,
           &(struct trace_function){string("name"), number("source"), number("kind")});
}

static void do_path(void)
{
    struct trace_frame frame = {.offset = number_or("offset", NONE64),
                                .function = string("function"),
                                .file = string("file"),
                                .module = string("module"),
                                .line = measured("line"),
                                .kind = number("kind"),
                                .flags = number("flags")};
    define(TRACE_PATH, &(struct trace_path){number("parent"), define(TRACE_FRAME, &frame)});
}

static void do_graph(void)
{
    define(TRACE_GRAPH, &(struct trace_graph){number("number"), number("path")});
}

static struct trace_span span(void)
{
    return (struct trace_span){.start = number_or("start", 0),
                               .end = number_or("end", NONE64),
                               .state = number("state"),
                               .thread = number("thread"),
                               .path = number("path"),
                               .region = number("region")};
}

static void add(const struct trace_event *event)
{
    trace_writer_add(writer, event);
    ARRAY_PUSH(&events, *event);
}

static void do_call(void)
{
    add(&(struct trace_event){.kind = TRACE_CALL,
                              .call = {.span = span(),
                                       .id = number_or("id", 0),
                                       .function = number("function"),
                                       .depth = number("depth"),
                                       .outcome = number("outcome")}});
}

static void do_work(void)
{
    struct trace_work work = {.span = span(),
                              .call = number_or("call", 0),
                              .bytes = number_or("bytes", NONE64),
                              .shape = unknown_launch_shape,
                              .kind = number("kind"),
                              .name = string("name"),
                              .queue = number("queue"),
                              .graph = number("graph"),
                              .piece = number("piece"),
                              .direction = number("direction"),
                              .from_memory = number("from_memory"),
                              .to_memory = number("to_memory")};
    if (value_of("grid"))
        work.shape = (struct launch_shape){{number("grid"), 1, 1},   {number("block"), 1, 1},
                                           number("registers"),      number("static_shared"),
                                           number("dynamic_shared"), 0};
    add(&(struct trace_event){.kind = TRACE_WORK, .work = work});
}

static void add_value(enum trace_event_kind kind)
{
    struct trace_metric metric = {string("metric"), string("unit")};
    struct trace_counter counter = {.span = span(),
                                    .call = number_or("call", 0),
                                    .value = number_or("bits", 0),
                                    .metric = define(TRACE_METRIC, &metric),
                                    .device = number("device"),
                                    .name = string("name"),
                                    .queue = number("queue")};
    add(&(struct trace_event){.kind = kind, .counter = counter});
}

static void do_counter(void)
{
    add_value(TRACE_COUNTER);
}

static void do_gpu_metric(void)
{
    add_value(TRACE_GPU_METRIC);
}

static void do_region(void)
{
    add(&(struct trace_event){.kind = TRACE_REGION, .region = {span()}});
}

static void do_mark(void)
{
    add(&(struct trace_event){.kind = TRACE_MARK, .region = {span()}});
}

static void do_window(void)
{
    add(&(struct trace_event){.kind = TRACE_WINDOW, .span = span()});
}

static void do_dependency(void)
{
    struct trace_dependency dependency = {span(),         number_or("call", 0), number("event"),
                                          number("kind"), number("queue"),      number("device")};
    add(&(struct trace_event){.kind = TRACE_DEPENDENCY, .dependency = dependency});
}

static void do_collective(void)
{
    struct collective what = {.communicator = number_or("communicator", NONE64),
                              .number = number_or("number", NONE64),
                              .bytes = number_or("bytes", NONE64),
                              .operation = number("operation"),
                              .ranks = measured("ranks"),
                              .rank = measured("rank"),
                              .peer = measured("peer"),
                              .place = number("place")};
    add(&(struct trace_event){.kind = TRACE_COLLECTIVE,
                              .collective = {span(), number_or("first_call", 0), what}});
}

static void do_host_sample(void)
{
    struct trace_host_sample sample = {span(), 1, number("thread_state")};
    add(&(struct trace_event){.kind = TRACE_HOST_SAMPLE, .host_sample = sample});
}

static void add_memory(enum trace_event_kind kind)
{
    struct trace_memory memory = {
        span(),           number_or("call", 0), number_or("address", 0), number_or("bytes", NONE64),
        number("device"), number("kind")};
    add(&(struct trace_event){.kind = kind, .memory = memory});
}

static void do_allocation(void)
{
    add_memory(TRACE_ALLOCATION);
}

static void do_free(void)
{
    add_memory(TRACE_FREE);
}

static void do_loss(void)
{
    trace_writer_add_loss(
        writer, &(struct trace_loss){number_or("time", 0), number("count"), number("cause")});
}

static void do_property(void)
{
    trace_writer_add_property(writer, &(struct trace_property){text("key"), text("value")});
}

static void do_overhead(void)
{
    trace_writer_set_overhead(writer, number("ns"));
}

static void do_samples(void)
{
    struct trace_instruction instruction = {.cubin = number_or("cubin", 0),
                                            .offset = number_or("offset", 0),
                                            .function = string("name"),
                                            .source = number("source")};
    struct trace_stall stall = {number("index"), string("stall")};
    struct trace_samples_key key = {.instruction = define(TRACE_INSTRUCTION, &instruction),
                                    .stall = stall.name ? define(TRACE_STALL, &stall) : 0,
                                    .device = number("device"),
                                    .path = number("path"),
                                    .region = number("region"),
                                    .attribution = number("of")};
    trace_writer_add_samples(writer, &(struct trace_samples){key, number_or("count", 0),
                                                             number_or("not_issued", NONE64)});
}

static void do_notice(void)
{
    trace_writer_add_notice(
        writer, &(struct trace_notice){text("id"), text("message"), number("severity")});
}

static void flush(uint64_t time, enum process_state state)
{
    check(trace_writer_flush(writer, &(struct trace_status){time, time, state, time}));
    if (state == PROCESS_RUNNING && trace_writer_segment_is_full(writer))
        check(trace_writer_next_segment(writer));
}

/* Adds all events so far `times` more times, each a `period` later and with `calls` more ids. */
static void do_repeat(void)
{
    uint64_t times = number("times"), period = number_or("period", 0), calls = number("calls");
    for (uint64_t step = 1; step <= times && events.count; step++) {
        for (size_t i = 0; i < events.count; i++) {
            struct trace_event event = events.items[i];
            event.span.start += step * period;
            event.span.end += event.span.end == NONE64 ? 0 : step * period;
            if (event.kind == TRACE_CALL)
                event.call.id += step * calls;
            else if (event.kind == TRACE_WORK)
                event.work.call += step * calls;
            trace_writer_add(writer, &event);
        }
        if (step % STEPS_PER_FLUSH == 0)
            flush(events.items[0].span.start + step * period, PROCESS_RUNNING);
    }
}

/* A process that is left running holds its folder until the script's end. */
static void do_status(void)
{
    flush(number_or("time", 0), number("state"));
    puts("flushed");
    fflush(stdout);
}

static void run_line(void)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } verbs[] = {
        {"process ", do_process},
        {"device ", do_device},
        {"queue ", do_queue},
        {"function ", do_function},
        {"path ", do_path},
        {"graph ", do_graph},
        {"call ", do_call},
        {"work ", do_work},
        {"region ", do_region},
        {"mark ", do_mark},
        {"loss ", do_loss},
        {"notice ", do_notice},
        {"repeat ", do_repeat},
        {"status ", do_status},
        {"property ", do_property},
        {"overhead ", do_overhead},
        {"samples ", do_samples},
        {"thread ", do_thread},
        {"window ", do_window},
        {"allocation ", do_allocation},
        {"free ", do_free},
        {"dependency ", do_dependency},
        {"host_sample ", do_host_sample},
        {"counter ", do_counter},
        {"gpu_metric ", do_gpu_metric},
        {"collective ", do_collective},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(verbs); i++) {
        if (strncmp(line, verbs[i].name, strlen(verbs[i].name)) == 0) {
            verbs[i].run();
            return;
        }
    }
    check(error_create("unknown verb in %s", line));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        check(error_create("usage: write_trace FOLDER < SCRIPT"));
    folder = argv[1];
    for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;) {
        run_line();
        while (texts.count)
            free(texts.items[--texts.count]);
    }
    trace_writer_destroy(writer);
    return 0;
}
