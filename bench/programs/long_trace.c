/*
 * long-trace FOLDER LAUNCHES [CSV]: writes one process of a trace like a training run's, and its
 * kernels as lines of name, start and end for a database.
 *
 * A step has a pause with a host sample, a pageable copy, 1,000 launches of 60 kernels from 600
 * call paths on two threads, and a wait. Host and device are about equally fast, so a gap comes
 * before every kernel, of several causes. Every time has jitter.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hash.h"
#include "trace/writer.h"

enum {
    STEP = 1000,
    PATHS = 600,
    KERNELS = 60,
    STEPS_PER_FLUSH = 12,
    PAUSE_NS = 2000000,
};

#define START_TIME (UINT64_C(1798000000) * NS_PER_S)

struct site {
    struct trace_work work;
    uint32_t function;
    uint64_t pause_ns, call_ns, work_ns;
};

static struct trace_writer *writer;
static struct definitions *definitions;
static FILE *table;
static uint64_t host = START_TIME, device = START_TIME, calls;

static void check(struct error *error)
{
    if (error) {
        fprintf(stderr, "long-trace: %s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

static uint64_t random_below(uint64_t limit)
{
    static uint64_t count;
    return hash_mix(hash_mix(1, ++count), 0) % limit;
}

static uint64_t jitter(uint64_t ns)
{
    return ns - ns / 10 + random_below(random_below(64) ? ns / 5 : ns * 2);
}

static uint32_t define_name(const char *stem, uint32_t number)
{
    AUTO_FREE char *name = xasprintf("%s%" PRIu32, stem, number);
    return definitions_add_string(definitions, name);
}

static struct site plan_site(uint32_t number, enum function_class function_class)
{
    struct trace_device gpu = {.limits = unknown_device_limits, .name = define_name("GPU ", 0)};
    struct trace_queue queue = {.device = definitions_add(definitions, TRACE_DEVICE, &gpu)};
    struct trace_thread thread = {.tid = number / (PATHS / 3) == 1 ? 101 : 100};
    struct trace_function function = {.name = define_name("call", function_class),
                                      .function_class = function_class};
    struct trace_frame frame = {.offset = NONE64,
                                .function = define_name("layer", number % 40),
                                .file = definitions_add_string(definitions, "model.py"),
                                .line = number % 40,
                                .kind = FRAME_PYTHON};
    uint32_t parent = definitions_extend_path(definitions, 0, &frame);
    frame.line = 100 + number;
    return (struct site){
        .work = {.span.thread = definitions_add(definitions, TRACE_THREAD, &thread),
                 .span.path = definitions_extend_path(definitions, parent, &frame),
                 .bytes = NONE64,
                 .shape = {{1 + random_below(4096), 1 + random_below(12), 1},
                           {32 << number % 5, 1, 1},
                           16 + number % KERNELS,
                           0,
                           number % 4 * 1024,
                           0},
                 .name = define_name("kernel", number % KERNELS),
                 .queue = definitions_add(definitions, TRACE_QUEUE, &queue)},
        .function = definitions_add(definitions, TRACE_FUNCTION, &function),
        .pause_ns = 2000 + random_below(20000),
        .call_ns = 3000 + random_below(3000),
        .work_ns = 1500 + random_below(50000 >> random_below(4)),
    };
}

static void add_call(const struct site *site, uint64_t until)
{
    struct trace_call call = {.span = site->work.span, .id = ++calls, .function = site->function};
    call.span.start = host + jitter(site->pause_ns);
    call.span.end = host = MAX_OF(call.span.start, until) + jitter(site->call_ns);
    trace_writer_add(writer, &(struct trace_event){.kind = TRACE_CALL, .call = call});
}

static void issue(const struct site *site)
{
    add_call(site, 0);
    struct trace_work work = site->work;
    work.call = calls;
    work.span.start = MAX_OF(device, host) + jitter(1500);
    work.span.end = device = work.span.start + jitter(site->work_ns);
    trace_writer_add(writer, &(struct trace_event){.kind = TRACE_WORK, .work = work});
    if (table && work.kind == WORK_KERNEL)
        fprintf(table, "%s,%" PRIu64 ",%" PRIu64 "\n", definitions_string(definitions, work.name),
                work.span.start - START_TIME, work.span.end - START_TIME);
}

static void pause_at(const struct site *site)
{
    struct trace_host_sample sample = {site->work.span, 2, THREAD_BLOCKED};
    sample.span.start = host;
    sample.span.end = host += jitter(PAUSE_NS);
    trace_writer_add(writer,
                     &(struct trace_event){.kind = TRACE_HOST_SAMPLE, .host_sample = sample});
}

static void flush(enum process_state state)
{
    check(trace_writer_flush(writer, &(struct trace_status){host, device, state, host}));
    if (state == PROCESS_RUNNING && trace_writer_segment_is_full(writer))
        check(trace_writer_next_segment(writer));
}

static void write_steps(uint64_t steps)
{
    static struct site sites[PATHS], launches[STEP];
    for (uint32_t i = 0; i < PATHS; i++)
        sites[i] = plan_site(i, CLASS_LAUNCH);
    for (size_t i = 0; i < STEP; i++)
        launches[i] = sites[i * PATHS / STEP];
    struct site loader = plan_site(PATHS, CLASS_OTHER), wait = plan_site(PATHS + 1, CLASS_WAIT);
    struct site copy = plan_site(PATHS + 2, CLASS_COPY);
    copy.work = (struct trace_work){.span = copy.work.span,
                                    .bytes = 1 << 20,
                                    .shape = unknown_launch_shape,
                                    .kind = WORK_COPY,
                                    .queue = copy.work.queue,
                                    .direction = DIRECTION_HOST_TO_DEVICE,
                                    .from_memory = MEMORY_PAGEABLE,
                                    .to_memory = MEMORY_DEVICE};

    for (uint64_t step = 1; step <= steps; step++) {
        pause_at(&loader);
        issue(&copy);
        for (size_t i = 0; i < STEP; i++)
            issue(&launches[i]);
        add_call(&wait, device);
        if (step % STEPS_PER_FLUSH == 0)
            flush(PROCESS_RUNNING);
    }
    flush(PROCESS_ENDED);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc > 4)
        check(error_create("usage: long-trace FOLDER LAUNCHES [CSV]"));
    if (argc == 4 && !(table = fopen(argv[3], "w")))
        check(error_from_errno("cannot write %s", argv[3]));
    struct trace_identity identity = {"run", "node", "train.py", 100, NONE32, START_TIME};
    check(trace_writer_create(argv[1], 0600, &identity, &writer));
    definitions = trace_writer_definitions(writer);
    trace_writer_add_property(writer, &(struct trace_property){PROPERTY_OWN_CALL_NS, "400"});
    write_steps(strtoull(argv[2], NULL, 10) / STEP);
    trace_writer_destroy(writer);
    if (table && fclose(table) != 0)
        check(error_from_errno("cannot write %s", argv[3]));
    return EXIT_SUCCESS;
}
