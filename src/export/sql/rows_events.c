/* The relations that have a row for each event. Each scans the trace for its own kinds. */
#include "export/sql/producer.h"

#include "analysis/arguments.h"
#include "analysis/select.h"
#include "analysis/sweep.h"

#define WORD_AT(words, index) ((index) < ARRAY_LENGTH(words) ? (words)[index] : "unknown")

static struct open_process *process_of(const struct producer *producer)
{
    return producer->current->process;
}

static bool passes_as_work(struct producer *producer, const struct trace_work *work)
{
    return select_time(producer->run, work->span.start) && select_work(process_of(producer), work);
}

static bool passes_on_host(struct producer *producer, const struct trace_event *event)
{
    return select_host_event(process_of(producer), event, &producer->current->marked_calls);
}

static bool passes_device(const struct producer *producer, int64_t device)
{
    uint32_t wanted = producer->run->filter.device;
    return wanted == NONE32 || device == wanted;
}

static int64_t device_of(const struct producer *producer, uint32_t device)
{
    return sql_integer32(process_device(process_of(producer), device));
}

static text_id memory_kind_of(struct producer *producer, uint32_t kind)
{
    return kind == MEMORY_UNKNOWN ? 0 : producer_word(producer, memory_kind_name(kind));
}

static struct sql_work describe_work(struct producer *producer, const struct trace_work *work)
{
    const struct open_process *process = process_of(producer);
    const struct trace_graph *graph =
        definitions_get(process->definitions, TRACE_GRAPH, work->graph);
    struct sql_work row = {
        .event = producer_event(producer, &work->span),
        .queue = producer_queue(producer, work->queue),
        .call_id = producer_call_id(producer, work->call),
        .graph = graph ? graph->number : SQL_NULL,
    };
    /* The start that the trace has for these is their call's. */
    if (work->span.state == EVENT_UNTIMED)
        row.event.span.duration_ns = SQL_NULL;
    if (work->span.state == EVENT_UNTIMED || !process_has_timeline(process->record))
        row.event.span.start_ns = row.event.span.end_ns = SQL_NULL;
    return row;
}

static void add_kernel(struct producer *producer, const struct trace_event *event)
{
    const struct trace_work *work = &event->work;
    if (work->kind != WORK_KERNEL || !passes_as_work(producer, work))
        return;
    const struct launch_shape *shape = &work->shape;
    struct kernel_names names = producer_kernel(producer, work->name);
    struct kernel_row row = {
        .name = names.name,
        .short_name = names.short_name,
        .symbol = names.symbol,
        .work = describe_work(producer, work),
        .grid_x = sql_integer32(shape->grid[0]),
        .grid_y = sql_integer32(shape->grid[1]),
        .grid_z = sql_integer32(shape->grid[2]),
        .block_x = sql_integer32(shape->block[0]),
        .block_y = sql_integer32(shape->block[1]),
        .block_z = sql_integer32(shape->block[2]),
        .registers = sql_integer32(shape->registers),
        .static_shared_bytes = sql_integer32(shape->static_shared_bytes),
        .dynamic_shared_bytes = sql_integer32(shape->dynamic_shared_bytes),
        .local_bytes = sql_integer32(shape->local_bytes),
    };
    producer_add(producer, &row);
}

static void add_copy(struct producer *producer, const struct trace_event *event)
{
    const struct trace_work *work = &event->work;
    if ((work->kind != WORK_COPY && work->kind != WORK_FILL) || !passes_as_work(producer, work))
        return;
    uint32_t direction = work->kind == WORK_FILL ? DIRECTION_SET : work->direction;
    struct copy_row row = {
        .direction = direction ? producer_word(producer, direction_name(direction)) : 0,
        .bytes = sql_integer(work->bytes),
        .from_memory = memory_kind_of(producer, work->from_memory),
        .to_memory = memory_kind_of(producer, work->to_memory),
        .work = describe_work(producer, work),
    };
    producer_add(producer, &row);
}

static void add_graph_replay(struct producer *producer, const struct trace_event *event)
{
    if (event->work.kind != WORK_GRAPH || !passes_as_work(producer, &event->work))
        return;
    struct sql_work row = describe_work(producer, &event->work);
    producer_add(producer, &row);
}

static const char *arguments_of(struct process_rows *current, const struct trace_call *call)
{
    current->scratch.size = 0;
    bool has_them = arguments_append(current->arguments, current->process->definitions, call,
                                     ARGUMENTS_JSON, &current->scratch);
    return has_them ? buffer_text(&current->scratch) : NULL;
}

static void add_call(struct producer *producer, const struct trace_event *event)
{
    static const char *const outcomes[] = {
        [OUTCOME_OK] = "ok",
        [OUTCOME_FAILED] = "failed",
        [OUTCOME_NOT_READY] = "not-ready",
        [OUTCOME_CAPTURED] = "captured",
        [OUTCOME_NO_WORK] = "no-work",
    };
    if (!passes_on_host(producer, event))
        return;
    const struct open_process *process = process_of(producer);
    const struct trace_call *call = &event->call;
    const struct trace_function *function =
        definitions_get(process->definitions, TRACE_FUNCTION, call->function);
    struct api_call_row row = {
        .event = producer_event(producer, &call->span),
        .call_id = producer_call_id(producer, call->id),
        .result = producer_string(producer, call->result),
        .depth = sql_integer32(call->depth),
        .arguments = arguments_of(producer->current, call),
    };
    if (call->span.state == EVENT_DONE && !process->record->lacks_results)
        row.outcome = producer_word(producer, WORD_AT(outcomes, call->outcome));
    if (function) {
        row.name = producer_string(producer, function->name);
        row.source = producer_word(producer, source_name(function->source));
        row.class = producer_word(producer, function_class_name(function->function_class));
    }
    producer_add(producer, &row);
}

static void add_region(struct producer *producer, const struct trace_event *event)
{
    if (!passes_on_host(producer, event))
        return;
    struct region_row row = {.event = producer_event(producer, &event->span)};
    struct used_stack own = producer_stack(
        producer, translate_path(&process_of(producer)->translator, event->span.region));
    row.name = own.name;
    row.domain = own.domain;
    producer_add(producer, &row);
}

static void add_memory_event(struct producer *producer, const struct trace_event *event)
{
    const struct trace_memory *memory = &event->memory;
    int64_t device = device_of(producer, memory->device);
    if (!passes_on_host(producer, event) || !passes_device(producer, device))
        return;
    const char *operation = event->kind == TRACE_FREE ? "free"
                            : memory->address         ? "allocate"
                                                      : "fail";
    struct memory_event_row row = {
        .operation = producer_word(producer, operation),
        .kind = memory_kind_of(producer, memory->memory_kind),
        .bytes = sql_integer(memory->bytes),
        .address = memory->address ? sql_integer(memory->address) : SQL_NULL,
        .device = device,
        .call_id = producer_call_id(producer, memory->call),
        .event = producer_event(producer, &memory->span),
    };
    producer_add(producer, &row);
}

static void add_dependency(struct producer *producer, const struct trace_event *event)
{
    static const char *const kinds[] = {
        [DEPENDENCY_SIGNAL] = "signal",
        [DEPENDENCY_QUEUE_WAITS] = "stream-waits",
        [DEPENDENCY_HOST_WAITS] = "host-waits",
    };
    const struct trace_dependency *dependency = &event->dependency;
    struct sql_queue queue = producer_queue(producer, dependency->queue);
    if (queue.device == SQL_NULL)
        queue.device = device_of(producer, dependency->device);
    if (!passes_on_host(producer, event) || !passes_device(producer, queue.device))
        return;
    struct dependency_row row = {
        .kind = producer_word(producer, WORD_AT(kinds, dependency->kind)),
        .event_number = sql_unless_zero(dependency->event),
        .queue = queue,
        .call_id = producer_call_id(producer, dependency->call),
        .event = producer_event(producer, &dependency->span),
    };
    producer_add(producer, &row);
}

static void add_collective(struct producer *producer, const struct trace_event *event)
{
    const struct collective *what = &event->collective.what;
    if (!passes_on_host(producer, event))
        return;
    struct collective_row row = {
        .operation = producer_word(producer, collective_operation_name(what->operation)),
        .communicator = sql_integer(what->communicator),
        .number = sql_integer(what->number),
        .bytes = sql_integer(what->bytes),
        .members = sql_integer32(what->ranks),
        .member = sql_integer32(what->rank),
        .peer = sql_integer32(what->peer),
        .event = producer_event(producer, &event->span),
    };
    producer_add(producer, &row);
}

static void add_host_sample(struct producer *producer, const struct trace_event *event)
{
    if (!passes_on_host(producer, event))
        return;
    struct host_sample_row row = {
        .state = producer_word(producer, thread_state_name(event->host_sample.thread_state)),
        .samples = sql_integer32(event->host_sample.count),
        .event = producer_event(producer, &event->span),
    };
    producer_add(producer, &row);
}

static struct trace_metric metric_of(const struct producer *producer, uint32_t id)
{
    const struct trace_metric *metric =
        definitions_get(process_of(producer)->definitions, TRACE_METRIC, id);
    return metric ? *metric : (struct trace_metric){0};
}

static void add_counter(struct producer *producer, const struct trace_event *event)
{
    const struct trace_counter *counter = &event->counter;
    struct trace_work launch = {
        .span = counter->span, .kind = WORK_KERNEL, .name = counter->name, .queue = counter->queue};
    if (!passes_as_work(producer, &launch))
        return;
    struct trace_metric metric = metric_of(producer, counter->metric);
    struct counter_row row = {
        .kernel = producer_kernel(producer, counter->name).name,
        .metric = producer_string(producer, metric.name),
        .value = trace_counter_value(counter),
        .unit = producer_string(producer, metric.unit),
        .call_id = producer_call_id(producer, counter->call),
        .device = device_of(producer, counter->device),
        .owner = producer->current->owner,
        .origin = producer_event(producer, &counter->span).origin,
    };
    producer_add(producer, &row);
}

static void add_gpu_metric(struct producer *producer, const struct trace_event *event)
{
    const struct trace_counter *counter = &event->counter;
    int64_t device = device_of(producer, counter->device);
    if (!select_time(producer->run, counter->span.start) || !passes_device(producer, device))
        return;
    struct trace_metric metric = metric_of(producer, counter->metric);
    struct gpu_metric_row row = {
        .metric = producer_string(producer, metric.name),
        .value = trace_counter_value(counter),
        .unit = producer_string(producer, metric.unit),
        .device = device,
        .span = producer_span(producer, counter->span.start, counter->span.end),
        .owner = producer->current->owner,
    };
    producer_add(producer, &row);
}

static const struct {
    uint32_t kinds;
    void (*add)(struct producer *producer, const struct trace_event *event);
} sources[RELATION_COUNT] = {
    [RELATION_KERNELS] = {1U << TRACE_WORK, add_kernel},
    [RELATION_COPIES] = {1U << TRACE_WORK, add_copy},
    [RELATION_GRAPH_REPLAYS] = {1U << TRACE_WORK, add_graph_replay},
    [RELATION_API_CALLS] = {1U << TRACE_CALL, add_call},
    [RELATION_REGIONS] = {1U << TRACE_REGION, add_region},
    [RELATION_MARKS] = {1U << TRACE_MARK, add_region},
    [RELATION_MEMORY_EVENTS] = {1U << TRACE_ALLOCATION | 1U << TRACE_FREE, add_memory_event},
    [RELATION_DEPENDENCIES] = {1U << TRACE_DEPENDENCY, add_dependency},
    [RELATION_COLLECTIVES] = {1U << TRACE_COLLECTIVE, add_collective},
    [RELATION_HOST_SAMPLES] = {1U << TRACE_HOST_SAMPLE, add_host_sample},
    [RELATION_COUNTERS] = {1U << TRACE_COUNTER, add_counter},
    [RELATION_GPU_METRICS] = {1U << TRACE_GPU_METRIC, add_gpu_metric},
};

void rows_of_events(struct producer *producer)
{
    enum relation_id relation = producer->relation;
    struct trace_query query = {
        .kinds = sources[relation].kinds,
        .from = producer->run->from,
        .to = producer->run->to,
        .skips_shapes = relation != RELATION_KERNELS,
    };
    struct trace_scan *scan = trace_scan_create(process_of(producer)->reader, &query);
    for (const struct trace_event *event; !producer->error && (event = trace_scan_next(scan));)
        sources[relation].add(producer, event);
    trace_scan_destroy(scan);
}
