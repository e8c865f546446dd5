#include "analysis/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/guests.h"
#include "analysis/recorded.h"
#include "analysis/roster.h"
#include "analysis/select.h"
#include "base/pattern.h"
#include "base/progress.h"

const char *run_keep_text(struct run *run, const char *text)
{
    return *text ? run_string(run, definitions_add_string(run->definitions, text)) : "";
}

const char *run_string(const struct run *run, uint32_t id)
{
    return definitions_string(run->definitions, id);
}

const struct stall_counts *run_keep_stalls(struct run *run, const struct work_samples *sum)
{
    if (!sum->is_sampled)
        return NULL;
    struct stall_counts *kept = xcalloc(1, sizeof(*kept));
    stall_counts_merge(kept, &sum->stalls);
    ARRAY_PUSH(&run->kept_stalls, kept);
    return kept;
}

bool run_by_kernel(struct run *run, struct totals_key *key, void *context)
{
    (void)run, (void)context;
    bool is_kernel = key->work_kind == WORK_KERNEL;
    *key = (struct totals_key){.name = key->name};
    return is_kernel;
}

void run_group_work(struct run *run, work_grouping *group, void *context, struct ledger *ledger)
{
    for (size_t i = 0; i < run->totals.rows.count; i++) {
        struct totals_key key = run->totals.rows.items[i].key;
        if (key.event_kind == TRACE_WORK && group(run, &key, context))
            ledger_add(ledger, &key, &run->totals.rows.items[i], NULL);
    }
    const struct ledger *charges = &run->samples.charges;
    for (size_t i = 0; i < charges->samples.count; i++) {
        struct totals_key key = charges->tally.rows.items[i].key;
        if (group(run, &key, context))
            ledger_add(ledger, &key, NULL, &charges->samples.items[i]);
    }
}

struct run_process run_describe_process(struct run *run, const char *trace, const char *folder,
                                        const struct trace_process *found)
{
    struct run_process process = {
        .folder = xstrdup(folder),
        .name = run_keep_text(run, found->name),
        .trace = run_keep_text(run, trace),
        .identity = found->identity,
    };
    process.identity.run_id = run_keep_text(run, found->identity.run_id);
    process.identity.host = run_keep_text(run, found->identity.host);
    process.identity.command = run_keep_text(run, found->identity.command);
    return process;
}

static bool is_wanted(const struct run *run, const struct run_process *process)
{
    const struct filter *filter = &run->filter;
    return filter_keeps_rank(filter, process->identity.rank) &&
           (!filter->share_count || process->number % filter->share_count == filter->share);
}

static void count_row(const struct open_process *process, const struct totals_row *row,
                      struct event_counts *counts)
{
    counts->events = sum_of(counts->events, row->count);
    if (row->key.event_kind == TRACE_CALL && row->key.outcome == OUTCOME_OK) {
        const struct trace_function *function =
            definitions_get(process->definitions, TRACE_FUNCTION, row->key.function);
        if (function && function->function_class == CLASS_LAUNCH)
            counts->launches = sum_of(counts->launches, row->count);
    } else if (row->key.event_kind == TRACE_WORK) {
        counts->work = sum_of(counts->work, row->count);
        counts->untimed = sum_of(counts->untimed, row->count - row->timed);
        counts->gpu_ns = sum_of(counts->gpu_ns, row->total_ns);
        if (row->key.work_kind == WORK_KERNEL)
            counts->kernels = sum_of(counts->kernels, row->count);
        else if (row->key.work_kind == WORK_GRAPH)
            counts->whole_graphs = sum_of(counts->whole_graphs, row->count);
    }
}

struct loaded {
    /* NULL when the stored totals serve. */
    struct totals *scanned;
};

/* Other ranks are opened too, so that a device has the same index under every filter. */
static void load_process(struct open_process *process, void *result)
{
    if (!is_wanted(process->run, process->record))
        return;
    /* So that every view gives the same answer on whether the trace is complete. */
    trace_reader_verify(process->reader);
    size_t count;
    const struct totals_row *rows = totals_rows(trace_reader_totals(process->reader), &count);
    for (size_t i = 0; i < count; i++)
        count_row(process, &rows[i], &process->record->all);
    if (select_needs_scan(process->run))
        ((struct loaded *)result)->scanned = select_totals(process);
}

void run_update_process(struct run *run, struct run_process *record,
                        const struct trace_process *found)
{
    record->status = found->status;
    record->stop_code = found->stop_code;
    record->missing_segments = found->missing_segments;
    record->is_ring = found->is_ring;
    record->is_trimmed = found->trimmed_segments || found->trimmed_bytes;
    record->kept_from = found->kept_from;
    record->gap_until = found->gap_until;
    memcpy(record->losses, found->losses, sizeof(record->losses));
    for (size_t i = 0; i < found->notice_count; i++) {
        const struct trace_notice *notice = &found->notices[i];
        bool incomplete = notice->severity != SEVERITY_WARNING;
        warnings_add(&run->warnings, notice->id, incomplete, "%s", notice->message);
        record->lacks_data |= incomplete;
    }
}

struct merging {
    struct run *run;
    /* Of all processes, if there are guests. */
    struct launch_sites sites;
};

static void merge_samples(struct merging *merging, struct open_process *process,
                          const struct totals *selected)
{
    struct sample_counts counts = samples_add_process(&merging->run->samples, process, selected);
    process->record->all.samples = counts.all;
    process->record->selected.samples = counts.selected;
    process->record->unmatched_samples = counts.unmatched;
    if (merging->run->guests.count)
        launch_sites_add(&merging->sites, process, selected);
}

static void merge_process(struct open_process *process, void *result, void *context)
{
    struct merging *merging = context;
    struct run *run = merging->run;
    if (!is_wanted(run, process->record))
        return;
    run_update_process(run, process->record, trace_reader_process(process->reader));
    recorded_read(run, process);

    struct totals *scanned = ((struct loaded *)result)->scanned;
    const struct totals *totals = scanned ? scanned : trace_reader_totals(process->reader);
    size_t count;
    const struct totals_row *rows = totals_rows(totals, &count);
    for (size_t i = 0; i < count; i++) {
        if (!select_key(process, &rows[i].key))
            continue;
        struct totals_key key = translate_key(&process->translator, &rows[i].key);
        tally_add(&run->totals, &key, &rows[i]);
        count_row(process, &rows[i], &process->record->selected);
    }
    merge_samples(merging, process, totals);
    if (scanned)
        totals_destroy(scanned);
}

static struct error *check_rank(const struct run *run)
{
    uint32_t lowest = NONE32, highest = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        uint32_t rank = run->processes.items[i].identity.rank;
        if (rank == run->filter.rank)
            return NULL;
        if (rank != NONE32) {
            lowest = MIN_OF(lowest, rank);
            highest = MAX_OF(highest, rank);
        }
    }
    if (lowest == NONE32)
        return error_create("no process in the trace has a rank; leave out --rank");
    return error_create("the trace has no rank %" PRIu32 "; its ranks go from %" PRIu32
                        " to %" PRIu32,
                        run->filter.rank, lowest, highest);
}

static void drop_unwanted(struct run *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        if (is_wanted(run, &run->processes.items[i]))
            run->processes.items[kept++] = run->processes.items[i];
        else
            free(run->processes.items[i].folder);
    }
    run->processes.count = kept;
}

static struct error *load(struct run *run, const char *const *traces, size_t trace_count)
{
    static const struct pass pass = {sizeof(struct loaded), load_process, merge_process};
    const struct filter *filter = &run->filter;
    TRY(roster_read(run, traces, trace_count));
    if (filter->rank != NONE32)
        TRY(check_rank(run));
    run->from = filter->from ? sum_of(run->base_time, filter->from) : 0;
    run->to = filter->to != NONE64 ? sum_of(run->base_time, filter->to) : NONE64;

    struct merging merging = {.run = run};
    pass_run(run, &pass, &merging);
    guests_join(run, &merging.sites);
    launch_sites_deinit(&merging.sites);
    drop_unwanted(run);
    if (filter->device != NONE32 && filter->device >= run->devices.count)
        return error_create("the trace has no device %" PRIu32 "; `kernpath report summary` lists "
                            "the %zu that it has",
                            filter->device, run->devices.count);
    return NULL;
}

struct run *run_create_empty(void)
{
    struct run *run = xcalloc(1, sizeof(*run));
    run->filter = FILTER_NONE;
    run->base_time = NONE64;
    run->definitions = definitions_create();
    return run;
}

struct error *run_open(const char *const *traces, size_t trace_count, const struct filter *filter,
                       struct run **result)
{
    PROGRESS_TASK("reading the trace");
    struct run *run = run_create_empty();
    struct error *error =
        filter->kernel ? pattern_compile("--kernel", filter->kernel, &run->kernel_pattern) : NULL;
    if (error) {
        run_close(run);
        return error;
    }
    run->traces = traces;
    run->trace_count = trace_count;
    run->filter = *filter;
    error = load(run, traces, trace_count);
    if (error)
        run_close(run);
    else
        *result = run;
    return error;
}

struct error *run_reopen(const struct run *run, enum detail detail, struct run **result)
{
    struct filter filter = run->filter;
    filter.detail = detail;
    return run_open(run->traces, run->trace_count, &filter, result);
}

void run_close(struct run *run)
{
    for (size_t i = 0; i < run->processes.count; i++)
        free(run->processes.items[i].folder);
    free(run->processes.items);
    for (size_t i = 0; i < run->guests.count; i++)
        free(run->guests.items[i].folder);
    free(run->guests.items);
    for (size_t i = 0; i < run->kept_stalls.count; i++) {
        stall_counts_deinit(run->kept_stalls.items[i]);
        free(run->kept_stalls.items[i]);
    }
    free(run->kept_stalls.items);
    for (size_t i = 0; i < run->kept_counters.count; i++) {
        counter_sums_deinit(run->kept_counters.items[i]);
        free(run->kept_counters.items[i]);
    }
    free(run->kept_counters.items);
    ledger_deinit(&run->counters);
    samples_deinit(&run->samples);
    free(run->devices.items);
    intern_deinit(&run->device_keys);
    tally_deinit(&run->totals);
    warnings_deinit(&run->warnings);
    definitions_destroy(run->definitions);
    if (run->filter.kernel)
        regfree(&run->kernel_pattern);
    free(run);
}
