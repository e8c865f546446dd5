/* The step, a row for each process, the devices, and the kernels and lines that cost most. */
#include "analysis/busy.h"
#include "analysis/counters.h"
#include "analysis/fold.h"
#include "analysis/health.h"
#include "analysis/line_notes.h"
#include "analysis/recorded.h"
#include "analysis/stops.h"
#include "analysis/sweep.h"
#include "analysis/usual_step.h"
#include "analysis/view.h"

#include <math.h>
#include <stdlib.h>

/* Finding the step takes two scans of one process's work, and a summary must be quick. */
#define MOST_WORK_FOR_STEP 1000000

struct row {
    const char *process, *host, *command, *run_id, *state, *capture;
    uint32_t pid, rank;
    bool complete;
    uint64_t events, dropped, launches, kernels, untimed;
    uint64_t wall_ns, gpu_active_ns, gpu_busy_ns, gpu_total_ns;
    uint64_t samples, dropped_samples, full_buffers, windows, recorded_ns, kept_from_ns, unknown_ns;
    uint64_t estimated_overhead_ns;
    double busy_share;
};

static const struct column columns[] = {
    COLUMN(row, process, COLUMN_TEXT),
    COLUMN(row, run_id, COLUMN_TEXT),
    COLUMN(row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_VARIED),
    COLUMN(row, pid, COLUMN_LABEL, .title = "pid"),
    COLUMN(row, state, COLUMN_TEXT, .title = "state", .use = SHOW_IF_VARIED),
    COLUMN(row, complete, COLUMN_BOOL),
    COLUMN(row, events, COLUMN_COUNT),
    COLUMN(row, dropped, COLUMN_COUNT, .title = "dropped", .use = SHOW_IF_SET),
    COLUMN(row, samples, COLUMN_COUNT, .title = "samples", .use = SHOW_IF_SET),
    COLUMN(row, dropped_samples, COLUMN_COUNT, .title = "dropped samples", .use = SHOW_IF_SET),
    COLUMN(row, full_buffers, COLUMN_COUNT, .title = "full buffers", .use = SHOW_IF_SET),
    COLUMN(row, capture, COLUMN_TEXT),
    COLUMN(row, windows, COLUMN_COUNT),
    COLUMN(row, recorded_ns, COLUMN_DURATION, .title = "recorded", .use = SHOW_IF_SET),
    COLUMN(row, kept_from_ns, COLUMN_DURATION, .title = "kept from", .use = SHOW_IF_SET),
    COLUMN(row, wall_ns, COLUMN_DURATION, .title = "wall"),
    COLUMN(row, unknown_ns, COLUMN_DURATION),
    COLUMN(row, estimated_overhead_ns, COLUMN_DURATION),
    COLUMN(row, gpu_busy_ns, COLUMN_DURATION, .title = "GPU busy"),
    COLUMN(row, busy_share, COLUMN_SHARE, .title = "of wall"),
    COLUMN(row, gpu_total_ns, COLUMN_DURATION, .title = "GPU summed", .use = SHOW_IF_ROOM),
    COLUMN(row, gpu_active_ns, COLUMN_DURATION, .title = "GPU active", .use = SHOW_IF_FULL),
    COLUMN(row, kernels, COLUMN_COUNT, .title = "kernels", .use = SHOW_IF_ROOM),
    COLUMN(row, launches, COLUMN_COUNT, .title = "launches", .use = SHOW_IF_FULL),
    COLUMN(row, untimed, COLUMN_COUNT),
    COLUMN(row, command, COLUMN_TEXT, .title = "command"),
};

static const struct column step_columns[] = {
    COLUMN(step_row, process, COLUMN_TEXT),
    COLUMN(step_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(step_row, pid, COLUMN_LABEL, .title = "pid"),
    COLUMN(step_row, count, COLUMN_COUNT, .title = "steps"),
    COLUMN(step_row, mean_ns, COLUMN_DURATION, .title = "mean"),
    COLUMN(step_row, median_ns, COLUMN_DURATION, .title = "median"),
    COLUMN(step_row, busy_ns, COLUMN_DURATION, .title = "GPU busy"),
    COLUMN(step_row, idle_ns, COLUMN_DURATION, .title = "idle"),
};

static const struct schema steps_schema = {
    SCHEMA_OF(step_row, step_columns),
    .noun = "step",
    .nouns = "steps",
    .key = "steps",
    .form = FORM_STEPS,
    .leads = true,
};

struct device_row {
    uint32_t device;
    const char *name, *host, *uuid, *source;
    uint64_t memory_bytes, units;
};

static const struct column device_columns[] = {
    COLUMN(device_row, device, COLUMN_LABEL, .title = "device"),
    COLUMN(device_row, host, COLUMN_TEXT, .title = "host", .use = SHOW_IF_VARIED),
    COLUMN(device_row, source, COLUMN_TEXT, .title = "source", .use = SHOW_IF_ROOM),
    COLUMN(device_row, memory_bytes, COLUMN_BYTES, .title = "memory", .use = SHOW_IF_ROOM),
    COLUMN(device_row, units, COLUMN_COUNT),
    COLUMN(device_row, uuid, COLUMN_TEXT),
    COLUMN(device_row, name, COLUMN_TEXT, .title = "name"),
};

static const struct schema devices_schema = {
    SCHEMA_OF(device_row, device_columns),
    .noun = "device",
    .nouns = "devices",
    .text_rows = 8,
    .key = "devices",
    .is_detail = true,
};

struct top_row {
    const char *name;
    uint32_t stack;
    double share;
    uint64_t count, total_ns, samples;
    bool estimated;
};

static const struct column work_columns[] = {
    COLUMN(top_row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(top_row, total_ns, COLUMN_DURATION, .title = "GPU time"),
    COLUMN(top_row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(top_row, samples, COLUMN_COUNT, .title = "samples", .use = SHOW_IF_SET),
    COLUMN(top_row, estimated, COLUMN_BOOL),
    COLUMN(top_row, name, COLUMN_KERNEL, .title = "kernel or copy"),
};

static const struct schema work_schema = {
    SCHEMA_OF(top_row, work_columns),
    .noun = "kernel or copy",
    .nouns = "kernels and copies",
    .sort = "total_ns",
    .text_rows = 8,
    .key = "by_name",
};

static const struct column line_columns[] = {
    COLUMN(top_row, share, COLUMN_SHARE, .title = "share"),
    COLUMN(top_row, total_ns, COLUMN_DURATION, .title = "GPU time"),
    COLUMN(top_row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(top_row, estimated, COLUMN_BOOL),
    COLUMN(top_row, stack, COLUMN_STACK, .title = "issued at"),
};

static const struct schema lines_schema = {
    SCHEMA_OF(top_row, line_columns),
    .noun = "line",
    .nouns = "lines",
    .sort = "total_ns",
    .text_rows = 8,
    .key = "by_line",
};

static uint64_t wall_time(const struct run *run, const struct run_process *process)
{
    if (process->status.time == NONE64 || process->status.time < process->identity.start_time)
        return NONE64;
    uint64_t start = MAX_OF(recorded_start(process), run->from);
    uint64_t end = MIN_OF(process->status.time, run->to);
    return end > start ? end - start : 0;
}

/* `busy` may be NULL. */
static void add_process(const struct run *run, const struct run_process *process,
                        const struct busy *busy, struct table *table)
{
    const struct event_counts *counts = &process->selected;
    bool measured = counts->work ? counts->work > counts->untimed : process_measured_gpu(process);
    /* Counters time some kernels, and nothing else that keeps a device busy. */
    bool has_timeline = busy && measured && !process->has_counters;
    bool is_import = process->all.samples && !process->all.events;
    bool sampled = process->sample_period_cycles || process->all.samples;
    struct row row = {
        .process = process->name,
        .host = process->identity.host,
        .command = process->identity.command,
        .run_id = process->identity.run_id,
        .state = process_state_name(process->status.state),
        .pid = process->identity.pid,
        .rank = process->identity.rank,
        .complete = process_is_complete(process),
        .events = counts->events,
        .dropped = process_dropped(process),
        .launches = is_import ? NONE64 : counts->launches,
        .kernels = is_import ? NONE64 : counts->kernels,
        .untimed = counts->untimed,
        .samples = sampled ? counts->samples : NONE64,
        .dropped_samples = sampled ? process->losses[LOSS_SAMPLES_DROPPED] : NONE64,
        .full_buffers = sampled ? process->losses[LOSS_SAMPLE_BUFFER_FULL] : NONE64,
        .capture = process->capture,
        .windows = process->capture ? process->windows : NONE64,
        .recorded_ns = process->capture ? process->recorded_ns : NONE64,
        .kept_from_ns = process->is_trimmed ? recorded_start(process) - run->base_time : NONE64,
        .wall_ns = is_import ? NONE64 : wall_time(run, process),
        .unknown_ns = process->status.state == PROCESS_ENDED ? NONE64 : process_unknown_ns(process),
        .estimated_overhead_ns = process->overhead_ns,
        .gpu_active_ns = has_timeline ? busy->active_ns : NONE64,
        .gpu_busy_ns = has_timeline ? busy->busy_ns : NONE64,
        .gpu_total_ns = measured ? counts->gpu_ns : NONE64,
        .busy_share = NAN,
    };
    /* Nothing is known of the device between windows. */
    if (has_timeline && !process->capture && row.wall_ns && row.wall_ns != NONE64)
        row.busy_share = (double)busy->busy_ns / (double)row.wall_ns / MAX_OF(busy->devices, 1);
    table_add(table, &row);
}

/* The first of those with the most work, or SIZE_MAX if none has a timeline. */
static size_t busiest_process(const struct run *run)
{
    size_t busiest = SIZE_MAX;
    uint64_t most = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (process_has_timeline(process) && process->selected.work > most) {
            busiest = i;
            most = process->selected.work;
        }
    }
    return busiest;
}

/* Of one process only, so that the cost does not grow with the ranks. */
static void add_step(struct run *run, const char *region, struct table *table)
{
    size_t index = busiest_process(run);
    if (index == SIZE_MAX || run->processes.items[index].all.work > MOST_WORK_FOR_STEP ||
        run->filter.kernel || run->filter.region)
        return;
    struct open_process process;
    struct error *error = pass_open_process(run, index, &process);
    if (error) {
        /* The pass for the busy times warns of it. */
        error_destroy(error);
        return;
    }
    struct usual_step usual = usual_step_find(&process, region);
    struct step_row row = {
        .process = process.record->name,
        .pid = process.record->identity.pid,
        .rank = process.record->identity.rank,
        .count = usual.count,
        .mean_ns = usual.mean_ns,
        .median_ns = usual.median_ns,
        .busy_ns = usual.busy_ns,
        .idle_ns = usual.median_ns - usual.busy_ns,
    };
    if (usual.count)
        table_add(table, &row);
    pass_close_process(&process);
}

static void add_devices(const struct run *run, struct table *table)
{
    for (uint32_t i = 0; i < run->devices.count; i++) {
        const struct run_device *device = &run->devices.items[i];
        struct device_row row = {
            .device = i,
            .name = device->name,
            .host = device->host,
            .uuid = device->uuid,
            .source = source_name(device->source),
            .memory_bytes = device->limits.memory_bytes,
            .units = device->limits.units,
        };
        table_add(table, &row);
    }
}

static void add_top_rows(const struct run *run, const struct ledger *ledger, struct table *table)
{
    bool has_samples = schema_column(table->schema, "samples");
    for (size_t i = 0; i < ledger->samples.count; i++) {
        struct ledger_line line = ledger_line(ledger, i);
        struct top_row row = {
            .name = run_string(run, line.totals->key.name),
            .stack = line.totals->key.path,
            .count = line.count,
            .total_ns = line.total_ns,
            .samples = work_samples_count(line.samples),
            .estimated = line.samples->estimated_ns ||
                         (has_samples && line.samples->guesses & GUESSED_AMOUNT),
        };
        table_add(table, &row);
    }
    table_set_shares(table, "total_ns");
}

static bool by_name(struct run *run, struct totals_key *key, void *unused)
{
    (void)run, (void)unused;
    *key = (struct totals_key){.name = key->name};
    return true;
}

static bool by_path(struct run *run, struct totals_key *key, void *unused)
{
    (void)run, (void)unused;
    *key = (struct totals_key){.path = key->path};
    return true;
}

static void add_top(struct run *run, struct table *table)
{
    AUTO_LEDGER struct ledger names = {0};
    AUTO_LEDGER struct ledger paths = {0};
    run_group_work(run, by_name, NULL, &names);
    run_group_work(run, by_path, NULL, &paths);

    AUTO_LEDGER struct ledger lines = {0};
    AUTO_FOLDER struct folder folder = {0};
    size_t count = paths.samples.count;
    bool has_paths = count > 1 || (count && paths.tally.rows.items[0].key.path);
    for (size_t i = 0; has_paths && i < count; i++) {
        struct ledger_line path = ledger_line(&paths, i);
        struct totals_key key = {
            .path = fold_line_path(&folder, run->definitions, path.totals->key.path)};
        ledger_add(&lines, &key, path.totals, path.samples);
    }
    add_top_rows(run, &names, table_add_part(table, &work_schema));
    add_top_rows(run, &lines, table_add_part(table, &lines_schema));
    table->note = line_notes_choose(run, &folder, &paths);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    AUTO_FREE struct busy *busy = options->skips_busy ? NULL : busy_measure(run);
    for (size_t i = 0; i < run->processes.count; i++)
        add_process(run, &run->processes.items[i], busy ? &busy[i] : NULL, table);
    add_devices(run, table_add_part(table, &devices_schema));
    add_top(run, table);
    struct table *steps = table_add_part(table, &steps_schema);
    if (!options->skips_busy)
        add_step(run, options->step, steps);
    if (counters_were_recorded(run))
        table->note = "`kernpath report counters`, `tree` and `roofline` show the counters.";
}

const struct view summary_view = {
    .name = "summary",
    .summary = "each process, how busy its GPU was, the top kernels and lines",
    .schema = {SCHEMA_OF(row, columns), .noun = "process", .nouns = "processes", .text_rows = 8},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .fill = fill,
};
