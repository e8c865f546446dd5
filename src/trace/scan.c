/*
 * Every chunk that may match is a run in a heap, ordered by its next start. A run is decoded only
 * when it comes to the top, and is freed when it is spent, so only chunks that overlap in time are
 * in memory together. Should very many overlap, each keeps just its next few rows and is decoded
 * again for more: slower, but within a fixed budget.
 */
#include "trace/reader_private.h"

#include <stdlib.h>

#include "base/progress.h"

enum {
    BUDGET_BYTES = 32 << 20,
};

struct run {
    /* The next event's start; for a run that holds none, no later than that. */
    uint64_t start;
    /* Breaks ties: the kind, then the place in the trace. */
    uint64_t order;
    const struct segment *segment;
    struct chunk *chunk;
    /* `events` holds `count` of the matching rows, of which `next` is the next to be yielded. */
    struct trace_event *events;
    uint32_t next, count;
    /* Of `events`, with the calls' arguments, which follow them. */
    size_t size;
    /* How many matching rows come before those, and whether any come after. */
    uint32_t skipped;
    bool has_more;
};

struct trace_scan {
    struct trace_reader *reader;
    struct trace_query query;
    struct run *runs;
    ARRAY(struct run *) heap;
    /* The bytes that all runs hold, and the most events that one may. */
    size_t held, window;
    /* The top's next event has been yielded. */
    bool top_is_taken;
};

static bool comes_before(const struct run *a, const struct run *b)
{
    return a->start != b->start ? a->start < b->start : a->order < b->order;
}

static void sift_down(struct trace_scan *scan, size_t place)
{
    struct run **heap = scan->heap.items;
    struct run *run = heap[place];
    for (size_t child; (child = 2 * place + 1) < scan->heap.count; place = child) {
        if (child + 1 < scan->heap.count && comes_before(heap[child + 1], heap[child]))
            child++;
        if (!comes_before(heap[child], run))
            break;
        heap[place] = heap[child];
    }
    heap[place] = run;
}

static bool chunk_matches(const struct trace_query *query, const struct index_row *entry)
{
    uint32_t kind = entry->kind - CHUNK_EVENTS;
    return kind < TRACE_EVENT_KIND_COUNT && (query->kinds >> kind & 1) && entry->from < query->to &&
           entry->to >= query->from;
}

static bool event_matches(const struct trace_query *query, const struct trace_span *span)
{
    return span->state <= (query->with_repeats ? EVENT_CARRIED : EVENT_UNTIMED) &&
           span->start < query->to &&
           (span->start >= query->from || (span->end != NONE64 && span->end > query->from));
}

struct trace_scan *trace_scan_create(struct trace_reader *reader, const struct trace_query *query)
{
    return trace_scan_create_over(reader, reader->segments.items, reader->segments.count, query);
}

struct trace_scan *trace_scan_create_over(struct trace_reader *reader,
                                          const struct segment *segments, size_t segment_count,
                                          const struct trace_query *query)
{
    ARRAY(struct run) runs = {0};
    for (size_t i = 0; i < segment_count; i++) {
        const struct segment *segment = &segments[i];
        for (size_t j = 0; j < segment->chunks.count; j++) {
            struct chunk *chunk = &segment->chunks.items[j];
            struct run run = {.start = chunk->entry.from,
                              .order = (uint64_t)chunk->entry.kind << 48 | runs.count,
                              .segment = segment,
                              .chunk = chunk};
            if (chunk_matches(query, &chunk->entry))
                ARRAY_PUSH(&runs, run);
        }
    }

    struct trace_scan *scan = xmalloc(sizeof(*scan));
    *scan = (struct trace_scan){
        .reader = reader, .query = *query, .runs = runs.items, .window = FORMAT_MAX_ROWS};
    for (size_t i = 0; i < runs.count; i++)
        ARRAY_PUSH(&scan->heap, &runs.items[i]);
    for (size_t place = runs.count / 2; place-- > 0;)
        sift_down(scan, place);
    progress_expect(runs.count);
    return scan;
}

void trace_scan_destroy(struct trace_scan *scan)
{
    if (!scan)
        return;
    progress_advance(scan->heap.count);
    for (size_t i = 0; i < scan->heap.count; i++)
        free(scan->heap.items[i]->events);
    free(scan->heap.items);
    free(scan->runs);
    free(scan);
}

static uint8_t *move_bytes(struct bytes *bytes, uint8_t *to)
{
    bytes->data = memcpy(to, bytes->data, bytes->size);
    return to + bytes->size;
}

/* The events are of one kind, and there is at least one. */
static size_t argument_size_of(const struct trace_event *events, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; events->kind == TRACE_CALL && i < count; i++)
        size += trace_call_argument_size(&events[i].call);
    return size;
}

/* Makes `events`, which are from malloc(), hold their calls' arguments too. They may move. */
static struct trace_event *take_in_arguments(struct trace_event *events, size_t count, size_t *size)
{
    size_t argument_size = argument_size_of(events, count);
    *size = count * sizeof(*events) + argument_size;
    events = xreallocarray(events, *size, 1);
    uint8_t *next = (uint8_t *)(events + count);
    for (size_t i = 0; argument_size && i < count; i++)
        next = move_bytes(&events[i].call.outputs, move_bytes(&events[i].call.inputs, next));
    return events;
}

static struct trace_event *copy_events(const struct trace_event *events, size_t count, size_t *size)
{
    size_t row_bytes = count * sizeof(*events);
    return take_in_arguments(memcpy(xmalloc(row_bytes), events, row_bytes), count, size);
}

/* Replaces what the run holds with the first of `count` events, which are its next ones. */
static void hold(struct trace_scan *scan, struct run *run, const struct trace_event *events,
                 size_t count)
{
    size_t kept = events ? MIN_OF(count, scan->window) : 0;
    size_t size = 0;
    struct trace_event *copy = kept ? copy_events(events, kept, &size) : NULL;
    segment_reader_recycle(&scan->reader->files, run->events, run->size);
    scan->held += size - run->size;
    run->size = size;
    run->events = copy;
    run->skipped += run->next;
    run->next = 0;
    run->count = (uint32_t)kept;
    run->has_more |= kept < count;
}

static void keep_within_budget(struct trace_scan *scan)
{
    if (scan->held < BUDGET_BYTES / 4 && scan->window < FORMAT_MAX_ROWS)
        scan->window *= 2;
    while (scan->held > BUDGET_BYTES && scan->window > 1) {
        scan->window /= 2;
        for (size_t i = 0; i < scan->heap.count; i++) {
            struct run *run = scan->heap.items[i];
            if (run->count > scan->window)
                hold(scan, run, run->events + run->next, run->count - run->next);
        }
    }
}

static void load(struct trace_scan *scan, struct run *run)
{
    struct rows rows =
        trace_reader_rows(scan->reader, run->segment, run->chunk, scan->query.skips_shapes);
    struct trace_event *events = rows.first;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (!event_matches(&scan->query, &events[i].span))
            continue;
        if (count != i)
            events[count] = events[i];
        count++;
    }
    run->has_more = false;
    bool fills_memory = count * sizeof(*events) >= scan->reader->files.rows.capacity / 4;
    if (count && count == rows.count && count <= scan->window && !run->skipped && fills_memory) {
        /* The usual case needs no copy of the rows. */
        struct buffer memory = segment_reader_release_rows(&scan->reader->files);
        run->events = events;
        run->size = memory.capacity;
        if (argument_size_of(events, count))
            run->events = take_in_arguments(events, count, &run->size);
        run->count = (uint32_t)count;
        scan->held += run->size;
    } else if (count > run->skipped) {
        hold(scan, run, events + run->skipped, count - run->skipped);
    }
    keep_within_budget(scan);
}

/* Puts the top run where it now belongs, or removes it if it is spent. */
static void settle_top(struct trace_scan *scan)
{
    struct run *run = scan->heap.items[0];
    if (run->events && run->next < run->count) {
        run->start = run->events[run->next].span.start;
    } else {
        hold(scan, run, NULL, 0);
        if (!run->has_more) {
            scan->heap.items[0] = scan->heap.items[--scan->heap.count];
            progress_advance(1);
        }
    }
    sift_down(scan, 0);
}

const struct trace_event *trace_scan_next(struct trace_scan *scan)
{
    if (scan->top_is_taken) {
        scan->heap.items[0]->next++;
        settle_top(scan);
    }
    while (scan->heap.count && !scan->heap.items[0]->events) {
        load(scan, scan->heap.items[0]);
        settle_top(scan);
    }
    scan->top_is_taken = scan->heap.count > 0;
    if (!scan->top_is_taken)
        return NULL;
    const struct run *top = scan->heap.items[0];
    return &top->events[top->next];
}

bool trace_scan_is_outdated(const struct trace_scan *scan)
{
    const struct run *top = scan->heap.items[0];
    uint32_t state = top->events[top->next].span.state;
    return (state == EVENT_OPEN || state == EVENT_CARRIED) &&
           top->segment->number < scan->reader->segment_after_gap;
}
