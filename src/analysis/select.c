#include "analysis/select.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/kernel_name.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_NO,
    VERDICT_YES
};

bool select_needs_scan(const struct run *run)
{
    return run->filter.from > 0 || run->filter.to != NONE64 || filter_selects_work(&run->filter);
}

bool select_has_region(const struct definitions *definitions, uint32_t path, const char *wanted)
{
    const struct trace_path *node;
    for (; (node = definitions_get(definitions, TRACE_PATH, path)); path = node->parent) {
        const struct trace_frame *frame = definitions_get(definitions, TRACE_FRAME, node->frame);
        const char *name = frame ? definitions_string(definitions, frame->function) : NULL;
        if (name && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

static bool select_region(struct open_process *process, uint32_t region)
{
    const char *wanted = process->run->filter.region;
    if (!wanted)
        return true;
    uint64_t verdict = map_get(&process->region_verdicts, region);
    if (verdict == VERDICT_NONE) {
        verdict =
            select_has_region(process->definitions, region, wanted) ? VERDICT_YES : VERDICT_NO;
        map_put(&process->region_verdicts, region, verdict);
    }
    return verdict == VERDICT_YES;
}

bool select_kernel(struct open_process *process, uint32_t kind, uint32_t symbol)
{
    if (!process->run->filter.kernel)
        return true;
    if (kind != WORK_KERNEL)
        return false;
    uint64_t verdict = map_get(&process->name_verdicts, symbol);
    if (verdict == VERDICT_NONE) {
        const char *text = definitions_string(process->definitions, symbol);
        AUTO_FREE char *name = kernel_name(text ? text : "", DEMANGLE_SIGNATURE);
        bool matches = regexec(&process->run->kernel_pattern, name, 0, NULL, 0) == 0;
        verdict = matches ? VERDICT_YES : VERDICT_NO;
        map_put(&process->name_verdicts, symbol, verdict);
    }
    return verdict == VERDICT_YES;
}

static bool select_queue(const struct open_process *process, uint32_t queue)
{
    uint32_t wanted = process->run->filter.device;
    return wanted == NONE32 || process_queue_device(process, queue) == wanted;
}

bool select_key(struct open_process *process, const struct totals_key *key)
{
    if (!select_region(process, key->region))
        return false;
    return key->event_kind != TRACE_WORK ||
           (select_queue(process, key->queue) && select_kernel(process, key->work_kind, key->name));
}

static bool keeps_region(enum detail detail, const struct totals_key *key)
{
    if (detail == DETAIL_REGIONS)
        return key->event_kind != TRACE_CALL;
    if (detail == DETAIL_PATHS_ELSE_REGIONS)
        return key->event_kind == TRACE_WORK && !key->path;
    return detail == DETAIL_ALL;
}

static uint32_t stand_in_for(struct open_process *process, uint32_t region)
{
    if (!process->run->filter.region || !select_region(process, region))
        return 0;
    if (!process->selected_region)
        process->selected_region = region;
    return process->selected_region;
}

static void reduce_key(struct totals_key *key, void *context)
{
    struct open_process *process = context;
    const struct filter *filter = &process->run->filter;
    if (process->keeps_places && key->event_kind == TRACE_WORK)
        return;
    if (!keeps_region(filter->detail, key))
        key->region = stand_in_for(process, key->region);
    if (filter->detail == DETAIL_NAMES_OF_WORK && !process->keeps_kernels)
        key->path = 0;
    if (filter->detail == DETAIL_REGIONS) {
        key->path = 0;
        key->name = filter->kernel || process->keeps_kernels ? key->name : 0;
    }
}

struct totals_reducer select_reducer(struct open_process *process)
{
    size_t count;
    const struct trace_samples *samples = trace_reader_samples(process->reader, &count);
    process->keeps_kernels = count > 0;
    process->keeps_places = process->run->guests.count > 0;
    for (size_t i = 0; i < count; i++)
        process->keeps_places |= samples[i].key.attribution != SAMPLES_OF_PROCESS;
    return (struct totals_reducer){reduce_key, process};
}

bool select_work(struct open_process *process, const struct trace_work *work)
{
    return (work->span.state == EVENT_DONE || work->span.state == EVENT_UNTIMED) &&
           select_region(process, work->span.region) && select_queue(process, work->queue) &&
           select_kernel(process, work->kind, work->name);
}

bool select_time(const struct run *run, uint64_t start)
{
    return start >= run->from && start < run->to;
}

struct trace_scan *select_scan_create(struct open_process *process)
{
    const struct run *run = process->run;
    struct trace_query query = {.kinds = 1U << TRACE_WORK, .from = run->from, .to = run->to};
    return trace_scan_create(process->reader, &query);
}

const struct trace_work *select_next_work(struct open_process *process, struct trace_scan *scan)
{
    const struct trace_event *event;
    while ((event = trace_scan_next(scan)))
        if (select_time(process->run, event->span.start) && select_work(process, &event->work))
            return &event->work;
    return NULL;
}

/* `calls` is a sparse set of bits, 64 to an entry. */
static void mark_call(struct map *calls, uint64_t id)
{
    map_put(calls, id / 64, map_get(calls, id / 64) | UINT64_C(1) << id % 64);
}

static bool is_marked(const struct map *calls, uint64_t id)
{
    return map_get(calls, id / 64) >> id % 64 & 1;
}

/* A call in the window can issue work that starts after it, so marking goes on to the end. `totals`
 * may be NULL. */
static void add_work(struct open_process *process, struct totals *totals, struct map *calls)
{
    const struct run *run = process->run;
    bool marks = filter_selects_work(&run->filter);
    struct trace_query query = {
        .kinds = 1U << TRACE_WORK,
        .from = run->from,
        .to = marks ? NONE64 : run->to,
        .skips_shapes = true,
    };
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (!select_work(process, &event->work))
            continue;
        if (marks)
            mark_call(calls, event->work.call);
        if (totals && select_time(run, event->span.start))
            totals_add(totals, event);
    }
    trace_scan_destroy(scan);
}

void select_mark_calls(struct open_process *process, struct map *marks)
{
    if (filter_selects_work(&process->run->filter))
        add_work(process, NULL, marks);
}

bool select_host_event(struct open_process *process, const struct trace_event *event,
                       const struct map *marks)
{
    const struct run *run = process->run;
    return select_time(run, event->span.start) && select_region(process, event->span.region) &&
           (event->kind != TRACE_CALL || !filter_selects_work(&run->filter) ||
            is_marked(marks, event->call.id));
}

static void add_host_events(struct open_process *process, struct totals *totals,
                            const struct map *calls)
{
    const struct run *run = process->run;
    struct trace_query query = {.kinds = 1U << TRACE_REGION | 1U << TRACE_MARK | 1U << TRACE_CALL,
                                .from = run->from,
                                .to = run->to};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        if (select_host_event(process, event, calls))
            totals_add(totals, event);
    }
    trace_scan_destroy(scan);
}

struct slice {
    uint64_t from, to;
    struct totals *totals;
};

static void add_slice(struct open_process *process, void *context)
{
    struct slice *slice = context;
    struct trace_query query = {
        .kinds = 1U << TRACE_WORK, .from = slice->from, .to = slice->to, .skips_shapes = true};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    slice->totals = totals_create_reduced((struct totals_reducer){reduce_key, process});
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        if (event->span.start >= slice->from && select_work(process, &event->work))
            totals_add(slice->totals, event);
    trace_scan_destroy(scan);
}

/* Sums need no order, so stretches of time are scanned side by side. */
static void add_work_in_slices(struct open_process *process, struct totals *totals)
{
    const struct run *run = process->run;
    const struct trace_process *found = trace_reader_process(process->reader);
    uint64_t first = MAX_OF(run->from, found->identity.start_time);
    uint64_t last = MIN_OF(run->to, found->status.time);
    size_t count = first < last ? pass_slice_count(process, process->record->all.work) : 1;
    struct slice slices[MAX_OPEN_PROCESSES];
    void *contexts[MAX_OPEN_PROCESSES];
    for (size_t i = 0; i < count; i++) {
        slices[i].from = i ? slices[i - 1].to : run->from;
        slices[i].to = i + 1 < count ? first + (last - first) / count * (i + 1) : run->to;
        contexts[i] = &slices[i];
    }
    pass_scan_slices(process, add_slice, contexts, count);
    for (size_t i = 0; i < count; i++) {
        size_t row_count;
        const struct totals_row *rows = totals_rows(slices[i].totals, &row_count);
        for (size_t row = 0; row < row_count; row++)
            totals_merge_row(totals, &rows[row]);
        totals_destroy(slices[i].totals);
    }
}

struct totals *select_totals(struct open_process *process)
{
    struct totals *totals = totals_create_reduced(select_reducer(process));
    if (process->run->filter.detail == DETAIL_NAMES_OF_WORK) {
        add_work_in_slices(process, totals);
        return totals;
    }
    CLEANUP(map_deinit) struct map calls = {0};
    add_work(process, totals, &calls);
    add_host_events(process, totals, &calls);
    return totals;
}
