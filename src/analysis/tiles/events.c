/*
 * A tile is scanned when it is asked for, so nothing is prepared and a wide one costs the most. Its
 * time is cut into slices, which are scanned side by side and merged in order.
 */
#include "analysis/tiles/events.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/gpu_metrics.h"
#include "analysis/recorded.h"
#include "analysis/select.h"
#include "analysis/stack.h"
#include "analysis/sweep.h"
#include "analysis/tiles/launches.h"

enum {
    /* What is nested more deeply shares the last row. */
    MOST_ROWS = 128,
    /* Each holds a reader and its chunks, beside whatever else a page has asked for. */
    MOST_SLICES = 4,
    DRAWN_KINDS = 1U << TRACE_CALL | 1U << TRACE_REGION | 1U << TRACE_MARK |
                  1U << TRACE_HOST_SAMPLE | 1U << TRACE_GPU_METRIC,
};

struct interval process_time(const struct run *run, const struct run_process *process)
{
    uint64_t start = MAX_OF(recorded_start(process), run->from);
    uint64_t last = process->status.time == NONE64 ? start : process->status.time;
    return (struct interval){start, MAX_OF(start, MIN_OF(last, run->to))};
}

static uint64_t work_label(const struct trace_work *work)
{
    uint32_t id = work->kind == WORK_KERNEL ? work->name : work->graph;
    return (uint64_t)(uint16_t)work->kind << 48 | (uint64_t)(uint16_t)work->direction << 32 | id;
}

struct totals_key work_of_label(uint64_t label)
{
    struct totals_key key = {
        .event_kind = TRACE_WORK, .work_kind = label >> 48, .direction = (uint16_t)(label >> 32)};
    *(key.work_kind == WORK_KERNEL ? &key.name : &key.graph) = (uint32_t)label;
    return key;
}

static uint32_t kinds_with_no_end(struct open_process *process)
{
    size_t count;
    uint32_t kinds = 0;
    const struct totals_row *rows = totals_rows(trace_reader_totals(process->reader), &count);
    for (size_t i = 0; i < count; i++)
        if (rows[i].count > rows[i].timed)
            kinds |= 1U << rows[i].key.event_kind;
    return kinds & (1U << TRACE_CALL | 1U << TRACE_REGION);
}

void event_memo_init(struct event_memo *memo, struct open_process *process)
{
    *memo = (struct event_memo){0};
    select_mark_calls(process, &memo->marks);
    struct trace_query query = {.kinds = kinds_with_no_end(process), .to = NONE64};
    struct trace_scan *scan = trace_scan_create(process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));)
        if (event->span.state == EVENT_UNFINISHED)
            ARRAY_PUSH(&memo->unfinished, *event);
    trace_scan_destroy(scan);
}

void event_memo_deinit(struct event_memo *memo)
{
    map_deinit(&memo->marks);
    free(memo->unfinished.items);
}

struct walk {
    struct open_process *process;
    const struct event_memo *memo;
    struct interval time;
    /* Also what starts before `time` and reaches into it. */
    bool takes_earlier;
    /* Or NULL. */
    struct launches *launches;
    span_visitor *visit;
    void *context;
    /* Events of one kind fill the same members, so these need no clearing, which is slow. */
    struct span spans[TRACE_EVENT_KIND_COUNT];
};

static uint16_t region_row(const struct definitions *definitions, uint32_t region)
{
    uint16_t row = 0;
    while (row < MOST_ROWS - 1 && (region = path_parent(definitions, region)))
        row++;
    return row;
}

static void take_work(const struct walk *walk, const struct trace_work *work, struct span *span)
{
    if (work->span.state != EVENT_DONE || !select_work(walk->process, work))
        return;
    span->call = work->call;
    span->site.label = work_label(work);
    span->site.bytes = work->bytes;
    span->site.shape = work->shape;
    span->site.graph = work->graph;
    if (walk->launches)
        launches_tie_recent(walk->launches, span);
    walk->visit((struct track_key){TRACK_WORK, work->queue, 0}, span, walk->context);
}

static void take_metric(const struct walk *walk, const struct trace_counter *row, struct span *span)
{
    const struct open_process *process = walk->process;
    uint32_t device = process_device(process, row->device), wanted = process->run->filter.device;
    enum gpu_metric metric = gpu_metric_read(process->definitions, row, &span->value);
    if (metric != GPU_METRIC_COUNT && isfinite(span->value) &&
        (wanted == NONE32 || device == wanted))
        walk->visit((struct track_key){TRACK_METRIC, device, metric}, span, walk->context);
}

static void take_host_event(const struct walk *walk, const struct trace_event *event,
                            struct span *span)
{
    if (!select_host_event(walk->process, event, &walk->memo->marks))
        return;
    struct track_key key = {.owner = event->span.thread};
    if (event->kind == TRACE_CALL) {
        key.kind = TRACK_CALLS;
        key.row = MIN_OF(event->call.depth, MOST_ROWS - 1);
        span->site.label = event->call.function;
        span->site.result = event->call.result;
        span->site.outcome = event->call.outcome;
    } else if (event->kind == TRACE_HOST_SAMPLE) {
        key.kind = TRACK_HOST;
        span->site.label = event->span.path;
        span->site.thread_state = event->host_sample.thread_state;
    } else {
        bool is_mark = event->kind == TRACE_MARK;
        key.kind = is_mark ? TRACK_MARKS : TRACK_REGIONS;
        key.row = is_mark ? 0 : region_row(walk->process->definitions, event->span.region);
        span->site.label = event->span.region;
    }
    walk->visit(key, span, walk->context);
}

static void take_event(struct walk *walk, const struct trace_event *event)
{
    const struct open_process *process = walk->process;
    struct span *span = &walk->spans[event->kind];
    span->start = event->span.start;
    span->end = event->span.end;
    span->site.path = event->span.path;
    span->site.region = event->span.region;
    span->site.is_unfinished = event->span.state != EVENT_DONE;
    if (span->site.is_unfinished)
        span->end = MAX_OF(span->start, process_time(process->run, process->record).end);
    if (!select_time(process->run, span->start) ||
        !span_overlaps(span->start, span->end, walk->time))
        return;
    if (event->kind == TRACE_WORK)
        take_work(walk, &event->work, span);
    else if (event->kind == TRACE_GPU_METRIC)
        take_metric(walk, &event->counter, span);
    else
        take_host_event(walk, event, span);
}

/* Those from `*next` on that start before `time`. */
static void take_unfinished(struct walk *walk, size_t *next, uint64_t time)
{
    const struct event_memo *memo = walk->memo;
    while (*next < memo->unfinished.count && memo->unfinished.items[*next].span.start < time)
        take_event(walk, &memo->unfinished.items[(*next)++]);
}

static void walk_events(struct walk *walk)
{
    /* Under --counters, work has a place in time that no device measured. */
    uint32_t work = process_has_timeline(walk->process->record) ? 1U << TRACE_WORK : 0;
    struct trace_query query = {.kinds = DRAWN_KINDS | work,
                                .from = walk->time.start,
                                .to = walk->time.end,
                                .skips_shapes = !walk->launches};
    size_t unfinished = walk->takes_earlier ? 0 : SIZE_MAX;
    struct trace_scan *scan = trace_scan_create(walk->process->reader, &query);
    for (const struct trace_event *event; (event = trace_scan_next(scan));) {
        take_unfinished(walk, &unfinished, MIN_OF(event->span.start, query.from));
        if (walk->launches && event->kind == TRACE_CALL)
            launches_see(walk->launches, &event->call);
        if (walk->takes_earlier || event->span.start >= query.from)
            take_event(walk, event);
    }
    take_unfinished(walk, &unfinished, query.from);
    trace_scan_destroy(scan);
}

void events_visit(struct open_process *process, const struct event_memo *memo, struct interval time,
                  span_visitor *visit, void *context)
{
    walk_events(&(struct walk){process, memo, time, .visit = visit, .context = context});
}

struct slice {
    const struct event_memo *memo;
    struct interval time;
    struct tile tile;
};

static void fill_slice(struct open_process *process, void *context)
{
    struct slice *slice = context;
    AUTO_FREE struct launches *launches = launches_create();
    walk_events(&(struct walk){
        .process = process,
        .memo = slice->memo,
        .time = slice->time,
        .takes_earlier = slice->time.start == slice->tile.from,
        .launches = launches,
        .visit = tile_add,
        .context = &slice->tile,
    });
    launches_tie_rest(process, &slice->tile);
}

/* The part of the tile in which the process lived. */
static struct interval lived_time(const struct open_process *process, const struct tile *tile)
{
    struct interval whole = process_time(process->run, process->record);
    uint64_t start = MAX_OF(whole.start, tile->from);
    return (struct interval){start, MAX_OF(start, MIN_OF(whole.end, tile->to))};
}

size_t events_thread_count(const struct open_process *process, const struct tile *tile)
{
    struct interval whole = process_time(process->run, process->record);
    struct interval part = lived_time(process, tile);
    if (part.end - part.start < MOST_SLICES)
        return 1;
    double share = (double)(part.end - part.start) / (double)(whole.end - whole.start);
    size_t count = pass_slice_count(process, (uint64_t)(share * (double)process->record->all.work));
    return MIN_OF(count, MOST_SLICES);
}

void events_fill(struct tile *tile, struct open_process *process, const struct event_memo *memo)
{
    struct interval lived = lived_time(process, tile);
    size_t count = events_thread_count(process, tile);
    struct slice slices[MOST_SLICES];
    void *contexts[MOST_SLICES];
    for (size_t i = 0; i < count; i++) {
        uint64_t end = lived.start + (lived.end - lived.start) / count * (i + 1);
        slices[i].memo = memo;
        slices[i].time.start = i ? slices[i - 1].time.end : tile->from;
        slices[i].time.end = i + 1 < count ? end : tile->to;
        tile_init(&slices[i].tile, tile->from, tile->shift);
        contexts[i] = &slices[i];
    }
    pass_scan_slices(process, fill_slice, contexts, count);
    for (size_t i = 0; i < count; i++) {
        tile_merge(tile, &slices[i].tile);
        tile_deinit(&slices[i].tile);
    }
}
