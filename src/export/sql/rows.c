/* The order in which rows come, and the relations that describe a process or the run. */
#include "export/sql/rows.h"

#include <stdlib.h>

#include "analysis/arguments.h"
#include "analysis/health.h"
#include "analysis/recorded.h"
#include "analysis/select.h"
#include "analysis/sweep.h"
#include "export/sql/producer.h"

static void rows_of_threads(struct producer *producer)
{
    const struct definitions *definitions = producer->current->process->definitions;
    /* A thread that was renamed is defined again, so the last name stands. */
    CLEANUP(map_deinit) struct map seen = {0};
    for (uint32_t id = definitions_count(definitions, TRACE_THREAD); id > 0; id--) {
        const struct trace_thread *thread = definitions_get(definitions, TRACE_THREAD, id);
        if (!thread || map_get(&seen, thread->tid))
            continue;
        map_put(&seen, thread->tid, true);
        struct thread_row row = {sql_integer32(thread->tid),
                                 producer_string(producer, thread->name), producer->current->owner};
        producer_add(producer, &row);
    }
}

static void rows_of_windows(struct producer *producer)
{
    struct intervals windows = recorded_windows(producer->current->process);
    for (size_t i = 0; i < windows.list.count; i++) {
        const struct interval *window = &windows.list.items[i];
        struct window_row row = {producer_span(producer, window->start, window->end),
                                 producer->current->owner};
        producer_add(producer, &row);
    }
    free(windows.list.items);
}

static void rows_of_losses(struct producer *producer)
{
    const struct run_process *process = producer->current->process->record;
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        if (!process->losses[cause])
            continue;
        struct loss_row row = {
            .cause = producer_word(producer, loss_cause_name(cause)),
            .count = sql_integer(process->losses[cause]),
            .dropped = dropped_records_text(cause) != NULL,
            .owner = producer->current->owner,
        };
        producer_add(producer, &row);
    }
}

static void rows_of_processes(struct producer *producer)
{
    const struct run_process *process = producer->current->process->record;
    /* The scans may have come upon damage that the record has yet to hear of. */
    bool is_damaged = trace_reader_process(producer->current->process->reader)->damaged_bytes;
    struct process_row row = {
        .owner = producer->current->owner,
        .process = producer_word(producer, process->name),
        .host = producer_word(producer, process->identity.host),
        .command = producer_word(producer, process->identity.command),
        .run_id = producer_word(producer, process->identity.run_id),
        .ranks = sql_unless_zero(process->rank_count),
        .span = producer_span(producer, recorded_start(process), process->status.time),
        .state = producer_word(producer, process_state_name(process->status.state)),
        .complete = process_is_complete(process) && !is_damaged,
        .dropped = sql_integer(process_dropped(process)),
        .has_timeline = process_has_timeline(process),
    };
    producer_add(producer, &row);
}

/* Every task knows all devices, so one of them says it. */
static void rows_of_devices(struct producer *producer)
{
    const struct run *run = producer->run;
    for (size_t i = 0; i < run->devices.count && !run->filter.share; i++) {
        const struct run_device *device = &run->devices.items[i];
        struct device_row row = {
            .device = (int64_t)i,
            .host = producer_word(producer, device->host),
            .name = producer_word(producer, device->name),
            .uuid = producer_word(producer, device->uuid),
            .source = producer_word(producer, source_name(device->source)),
            .memory_bytes = sql_integer(device->limits.memory_bytes),
            .memory_bytes_per_second = sql_integer(device->limits.memory_bytes_per_second),
            .clock_hz = sql_integer(device->limits.clock_hz),
            .units = sql_integer(device->limits.units),
            .compute_major = sql_integer(device->limits.compute_major),
            .compute_minor = sql_integer(device->limits.compute_minor),
        };
        producer_add(producer, &row);
    }
}

static void rows_of_warnings(struct producer *producer)
{
    health_check(producer->run);
    const struct warnings *warnings = &producer->run->warnings;
    for (size_t i = 0; i < warnings->list.count; i++) {
        const struct warning *warning = &warnings->list.items[i];
        struct warning_row row = {producer_word(producer, warning->id),
                                  producer_word(producer, warning->message), warning->incomplete};
        producer_add(producer, &row);
    }
}

static void rows_of_about(struct producer *producer)
{
    const struct filter *filter = &producer->run->filter;
    struct about_row row = {
        .complete = health_check(producer->run).complete,
        .base_time = sql_integer(producer->run->base_time),
        .task = filter->share,
        .tasks = MAX_OF(filter->share_count, 1),
        .schema_version = SQL_SCHEMA_VERSION,
        .kernpath_version = producer_word(producer, KERNPATH_VERSION),
        .only_from_ns = sql_unless_zero(filter->from),
        .only_to_ns = sql_integer(filter->to),
        .only_rank = sql_integer32(filter->rank),
        .only_device = sql_integer32(filter->device),
        .only_region = producer_word(producer, filter->region),
        .only_kernel = producer_word(producer, filter->kernel),
    };
    producer_add(producer, &row);
}

/* Relations come in the order of their ids, which puts stacks after all that names one. */
static void produce(struct producer *producer, enum relation_id first, enum relation_id last)
{
    static void (*const makers[RELATION_COUNT])(struct producer * producer) = {
        [RELATION_PC_SAMPLES] = rows_of_pc_samples, [RELATION_STACKS] = rows_of_stacks,
        [RELATION_FRAMES] = rows_of_frames,         [RELATION_THREADS] = rows_of_threads,
        [RELATION_WINDOWS] = rows_of_windows,       [RELATION_LOSSES] = rows_of_losses,
        [RELATION_PROCESSES] = rows_of_processes,   [RELATION_DEVICES] = rows_of_devices,
        [RELATION_WARNINGS] = rows_of_warnings,     [RELATION_ABOUT] = rows_of_about,
    };
    for (enum relation_id id = first; id <= last && !producer->error; id++) {
        producer->relation = id;
        producer->has_batch = false;
        (makers[id] ? makers[id] : rows_of_events)(producer);
        if (producer->has_batch && !producer->error)
            producer->error = producer->sink->end(producer->sink->context);
    }
}

static void mark_calls(struct open_process *process, void *marked_calls)
{
    select_mark_calls(process, marked_calls);
}

static void produce_process(struct open_process *process, void *marked_calls, void *context)
{
    struct producer *producer = context;
    const struct run_process *record = process->record;
    struct process_rows rows = {
        .process = process,
        .owner = {record->number, sql_integer32(record->identity.pid),
                  sql_integer32(record->identity.rank)},
        .marked_calls = *(struct map *)marked_calls,
        .arguments = arguments_printer_create(),
    };
    producer->current = &rows;
    produce(producer, RELATION_KERNELS, RELATION_PROCESSES);
    producer->current = NULL;

    map_deinit(&rows.marked_calls);
    arguments_printer_destroy(rows.arguments);
    buffer_deinit(&rows.scratch);
    map_deinit(&rows.strings);
    free(rows.stacks.items);
    free(rows.kernels.items);
    map_deinit(&rows.stack_places);
    map_deinit(&rows.kernel_places);
}

struct error *rows_produce(struct run *run, struct sql_texts *texts, const struct row_sink *sink)
{
    static const struct pass pass = {sizeof(struct map), mark_calls, produce_process};
    struct producer producer = {.run = run, .texts = texts, .sink = sink};
    pass_run(run, &pass, &producer);
    produce(&producer, RELATION_DEVICES, RELATION_ABOUT);
    return producer.error;
}
