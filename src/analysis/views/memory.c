/* A row for each allocating call path, then each process's totals and the failed allocations. */
#include <stdlib.h>

#include "analysis/allocators.h"
#include "analysis/amount.h"
#include "analysis/fold.h"
#include "analysis/holdings.h"
#include "analysis/view.h"

struct row {
    uint32_t stack, device;
    const char *kind, *allocator;
    uint64_t count, bytes, peak_bytes, live_bytes, growth_bytes;
    double share;
};

static const struct column columns[] = {
    COLUMN(row, share, COLUMN_SHARE, .title = "share", .use = SHOW_IF_FULL),
    COLUMN(row, live_bytes, COLUMN_BYTES, .title = "live"),
    COLUMN(row, peak_bytes, COLUMN_BYTES, .title = "own peak"),
    COLUMN(row, growth_bytes, COLUMN_BYTES, .title = "growth/step", .use = SHOW_IF_SET),
    COLUMN(row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(row, bytes, COLUMN_BYTES, .title = "allocated", .use = SHOW_IF_ROOM),
    COLUMN(row, device, COLUMN_LABEL, .title = "device", .use = SHOW_IF_VARIED),
    COLUMN(row, kind, COLUMN_TEXT, .title = "kind"),
    COLUMN(row, allocator, COLUMN_TEXT, .title = "for", .use = SHOW_IF_VARIED),
    COLUMN(row, stack, COLUMN_STACK, .title = "allocated at"),
};

struct total_row {
    const char *process, *memory;
    uint32_t pid, rank, device;
    uint64_t live_bytes, peak_bytes, peak_ns, growth_bytes, steps, capacity_bytes;
    bool leaks;
};

static const struct column total_columns[] = {
    COLUMN(total_row, process, COLUMN_TEXT),
    COLUMN(total_row, live_bytes, COLUMN_BYTES, .title = "all live"),
    COLUMN(total_row, peak_bytes, COLUMN_BYTES, .title = "peak"),
    COLUMN(total_row, peak_ns, COLUMN_INSTANT, .title = "at second"),
    COLUMN(total_row, growth_bytes, COLUMN_BYTES, .title = "growth/step", .use = SHOW_IF_SET),
    COLUMN(total_row, steps, COLUMN_COUNT),
    COLUMN(total_row, leaks, COLUMN_BOOL, .title = "leak", .use = SHOW_IF_SET),
    COLUMN(total_row, capacity_bytes, COLUMN_BYTES, .title = "capacity", .use = SHOW_IF_ROOM),
    COLUMN(total_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(total_row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(total_row, device, COLUMN_LABEL, .title = "device"),
    COLUMN(total_row, memory, COLUMN_TEXT, .title = "memory"),
};

static const struct schema totals_schema = {
    SCHEMA_OF(total_row, total_columns),
    .noun = "total",
    .nouns = "totals",
    .sort = "peak_bytes",
    .text_rows = 8,
    .key = "totals",
};

struct failure_row {
    const char *process, *kind, *result;
    uint32_t pid, rank, device, stack;
    uint64_t time_ns, bytes, count;
    bool retried;
};

static const struct column failure_columns[] = {
    COLUMN(failure_row, process, COLUMN_TEXT),
    COLUMN(failure_row, bytes, COLUMN_BYTES, .title = "refused"),
    COLUMN(failure_row, time_ns, COLUMN_INSTANT, .title = "at second"),
    COLUMN(failure_row, count, COLUMN_COUNT, .title = "count"),
    COLUMN(failure_row, retried, COLUMN_BOOL, .title = "retried"),
    COLUMN(failure_row, rank, COLUMN_LABEL, .title = "rank", .use = SHOW_IF_SET),
    COLUMN(failure_row, pid, COLUMN_LABEL, .title = "pid", .use = SHOW_IF_VARIED),
    COLUMN(failure_row, device, COLUMN_LABEL, .title = "device", .use = SHOW_IF_VARIED),
    COLUMN(failure_row, kind, COLUMN_TEXT),
    COLUMN(failure_row, result, COLUMN_TEXT, .title = "result", .is_whole = true),
    COLUMN(failure_row, stack, COLUMN_STACK, .title = "asked for at"),
};

static const struct schema failures_schema = {
    SCHEMA_OF(failure_row, failure_columns),
    .noun = "failure",
    .nouns = "failures",
    .sort = "retried",
    .text_rows = 8,
    .key = "failures",
};

static const char *const notes[MOMENT_COUNT] = {
    [MOMENT_END] = "Live is what had not been freed at the end. --at peak shows the peak.",
    [MOMENT_PEAK] = "Live is at each process's peak on each device.",
    [MOMENT_FAILURE] = "Live is at the last failure that was not retried with success.",
};

struct sheet {
    struct run *run;
    const struct view_options *options;
    /* Of the last failure that was not retried, if --at asks for it; else NONE64. */
    uint64_t failure_time;
    struct table *sites, *totals, *failures;
    /* Ids of what the rows of `sites` and of `failures` tell apart. */
    struct intern site_keys, failure_keys;
    struct folder folder;
    uint64_t unmatched_frees;
};

static uint64_t find_failure(struct run *run)
{
    uint64_t time = holdings_last_failure(run);
    if (time == NONE64)
        warnings_add(&run->warnings, "no-failure", false,
                     "no allocation failed for good, so nothing is live at a failure. Try --at "
                     "peak.");
    return time;
}

static uint64_t live_of(const struct sheet *sheet, const struct holding *held)
{
    enum moment moment = sheet->options->moment;
    return moment == MOMENT_FAILURE && sheet->failure_time == NONE64 ? NONE64
                                                                     : held->live_bytes[moment];
}

static void add_site(struct sheet *sheet, struct open_process *process,
                     const struct memory_site *site)
{
    uint32_t path = translate_path(&process->translator, site->path);
    const struct allocator *allocator = allocator_of(sheet->run, path);
    struct row more = {
        .stack = view_row_path(sheet->options, sheet->run, &sheet->folder, path),
        .device = site->device,
        .kind = memory_kind_name(site->kind),
        .allocator = allocator ? allocator->name : NULL,
        .live_bytes = NONE64,
        .growth_bytes = NONE64,
    };
    uint64_t key[] = {more.stack, more.device, site->kind, map_value_of(allocator)};
    bool is_new;
    uint32_t id = intern_add(&sheet->site_keys, key, sizeof(key), &is_new);
    if (is_new)
        table_add(sheet->sites, &more);
    if (is_new && allocator)
        warnings_add(&sheet->run->warnings, "caching-allocator", false,
                     "%s keeps memory and reuses it, so a row shows the blocks that it reserved "
                     "and the line that made it grow, not single tensors. %s",
                     allocator->name, allocator->advice);

    struct row *row = sheet->sites->rows.items[id - 1];
    row->count += site->held.count;
    row->bytes = sum_of(row->bytes, site->held.bytes);
    row->peak_bytes = sum_of(row->peak_bytes, site->held.peak_bytes);
    row->live_bytes = sum_of_known(row->live_bytes, live_of(sheet, &site->held));
    row->growth_bytes = sum_of_known(row->growth_bytes, site->held.growth_bytes);
}

static void add_total(struct sheet *sheet, const struct run_process *process,
                      const struct memory_space *space, uint64_t steps)
{
    const struct run_device *device =
        space->device == NONE32 ? NULL : &sheet->run->devices.items[space->device];
    struct total_row row = {
        .process = process->name,
        .pid = process->identity.pid,
        .rank = process->identity.rank,
        .device = space->device,
        .memory = device ? device->name : "host",
        .live_bytes = live_of(sheet, &space->held),
        .peak_bytes = space->held.peak_bytes,
        .peak_ns = run_instant(sheet->run, space->peak_time),
        .growth_bytes = space->held.growth_bytes,
        .steps = steps ? steps : NONE64,
        .leaks = space->leaks,
        .capacity_bytes = device ? device->limits.memory_bytes : NONE64,
    };
    table_add(sheet->totals, &row);
}

static const char *result_of(struct run *run, struct open_process *process,
                             const struct memory_failure *failure)
{
    /* A call that ends at this very time overlaps only the nanosecond before. */
    struct trace_query query = {
        .kinds = 1U << TRACE_CALL, .from = failure->time - 1, .to = failure->time + 1};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    const char *result = NULL;
    for (const struct trace_event *event; !result && (event = trace_scan_next(scan));)
        if (event->call.id == failure->call)
            result = definitions_string(process->definitions, event->call.result);
    trace_scan_destroy(scan);
    return result ? run_keep_text(run, result) : NULL;
}

/* A row has the time, the size and the result of its last failure. */
static void merge_failure(struct failure_row *row, const struct failure_row *more)
{
    uint64_t count = row->count + more->count;
    if (more->time_ns >= row->time_ns)
        *row = *more;
    row->count = count;
}

static void add_failure(struct sheet *sheet, struct open_process *process,
                        const struct memory_failure *failure)
{
    uint32_t path = translate_path(&process->translator, failure->path);
    struct failure_row row = {
        .process = process->record->name,
        .pid = process->record->identity.pid,
        .rank = process->record->identity.rank,
        .device = failure->device,
        .kind = memory_kind_name(failure->kind),
        .result = result_of(sheet->run, process, failure),
        .stack = view_row_path(sheet->options, sheet->run, &sheet->folder, path),
        .time_ns = run_instant(sheet->run, failure->time),
        .bytes = failure->bytes,
        .count = failure->count,
        .retried = failure->is_retried,
    };
    uint32_t key[] = {process->record->number, row.stack, row.device, failure->kind, row.retried};
    bool is_new;
    uint32_t id = intern_add(&sheet->failure_keys, key, sizeof(key), &is_new);
    if (is_new)
        table_add(sheet->failures, &row);
    else
        merge_failure(sheet->failures->rows.items[id - 1], &row);
    if (!failure->is_retried && sheet->options->moment != MOMENT_FAILURE)
        warnings_add(&sheet->run->warnings, "allocation-failed", false,
                     "an allocation failed, and no retry succeeded. --at failure shows who held "
                     "what then.");
}

static void see_work(const struct sweep *sweep, void *state, const struct trace_work *work,
                     const struct host_call *call)
{
    (void)call;
    step_marks_see(state, sweep, work);
}

static void merge(const struct sweep *sweep, void *state, void *context)
{
    struct sheet *sheet = context;
    AUTO_HOLDINGS struct holdings holdings;
    holdings_init(&holdings, sweep->process, state, sheet->failure_time);
    step_marks_deinit(state);
    for (size_t i = 0; i < holdings.sites.count; i++)
        add_site(sheet, sweep->process, &holdings.sites.items[i]);
    for (size_t i = 0; i < holdings.spaces.count; i++)
        add_total(sheet, sweep->process->record, &holdings.spaces.items[i], holdings.steps);
    for (size_t i = 0; i < holdings.failures.count; i++)
        add_failure(sheet, sweep->process, &holdings.failures.items[i]);
    sheet->unmatched_frees += holdings.unmatched_frees;
}

static void explain_missing(const struct sheet *sheet)
{
    struct run *run = sheet->run;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct run_process *process = &run->processes.items[i];
        if (process->is_light)
            warnings_add(&run->warnings, "no-allocations", false,
                         "--light records no allocations. Record without it.");
        else if (process->lacks_results && !sheet->sites->rows.count)
            warnings_add(&run->warnings, "no-allocations", false,
                         "the import has no allocations on a device. torch.profiler records them "
                         "with profile_memory=True.");
    }
    if (sheet->unmatched_frees)
        warnings_add(&run->warnings, "unmatched-frees", false,
                     "frees with no recorded allocation: %s. That memory is in no row.",
                     amount_count(sheet->unmatched_frees).text);
}

static void fill(struct run *run, const struct view_options *options, struct table *table)
{
    static const struct rider rider = {
        .state_size = sizeof(struct step_marks), .work = see_work, .merge = merge};
    struct sheet sheet = {
        .run = run,
        .options = options,
        .failure_time = options->moment == MOMENT_FAILURE ? find_failure(run) : NONE64,
        .sites = table,
    };
    sheet.totals = table_add_part(table, &totals_schema);
    sheet.failures = table_add_part(table, &failures_schema);
    sweep_run(run, options->step, &(struct ride){&rider, &sheet}, 1);
    explain_missing(&sheet);
    table->note = table->rows.count ? notes[options->moment] : NULL;
    table_sort(table, schema_column(table->schema, "peak_bytes"));
    table_sort(sheet.failures, schema_column(&failures_schema, "time_ns"));
    table_set_shares(table, "live_bytes");
    intern_deinit(&sheet.site_keys);
    intern_deinit(&sheet.failure_keys);
    folder_deinit(&sheet.folder);
}

const struct view memory_view = {
    .name = "memory",
    .summary = "who holds memory, its peak and growth, and failed allocations",
    .schema = {SCHEMA_OF(row, columns), .noun = "allocation site", .nouns = "allocation sites",
               .sort = "live_bytes", .text_rows = 20},
    .detail = DETAIL_PATHS,
    .has_steps = true,
    .has_moments = true,
    .fill = fill,
};
