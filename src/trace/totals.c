#include "trace/totals.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"

enum {
    BUSY_MAX_BUCKETS = 512,
    BUSY_LEAST_SHIFT = 16,
    RECENT_SLOTS = 8192,
};

/*
 * Buckets are a power of two wide and aligned to the epoch, so that those of any two segments
 * merge exactly. They double in width whenever the work outgrows them.
 */
struct busy {
    uint32_t queue, shift;
    uint64_t first;
    ARRAY(uint64_t) ns;
};

struct totals {
    struct totals_reducer reducer;
    struct totals_table rows;
    /* Indexes of rows plus 1, by a cheap hash, which spares most events the search. */
    uint32_t recent[RECENT_SLOTS];
    /* From a queue to its index in `busy`, plus 1. */
    struct map queues;
    ARRAY(struct busy) busy;
    uint64_t event_count;
};

struct totals *totals_create(void)
{
    return xcalloc(1, sizeof(struct totals));
}

struct totals *totals_create_reduced(struct totals_reducer reducer)
{
    struct totals *totals = totals_create();
    totals->reducer = reducer;
    return totals;
}

void totals_destroy(struct totals *totals)
{
    if (!totals)
        return;
    totals_table_deinit(&totals->rows);
    for (size_t i = 0; i < totals->busy.count; i++)
        free(totals->busy.items[i].ns.items);
    free(totals->busy.items);
    map_deinit(&totals->queues);
    free(totals);
}

static struct busy *busy_of(struct totals *totals, uint32_t queue)
{
    uint64_t place = map_get(&totals->queues, queue);
    if (!place) {
        ARRAY_PUSH(&totals->busy, (struct busy){.queue = queue, .shift = BUSY_LEAST_SHIFT});
        place = totals->busy.count;
        map_put(&totals->queues, queue, place);
    }
    return &totals->busy.items[place - 1];
}

/* Gives the times from `from` to `last` buckets that are at least `1 << shift` wide. */
static void busy_cover(struct busy *busy, uint64_t from, uint64_t last, uint32_t shift)
{
    if (shift <= busy->shift && from >> busy->shift >= busy->first &&
        last >> busy->shift < busy->first + busy->ns.count)
        return;
    if (busy->ns.count) {
        from = MIN_OF(from, busy->first << busy->shift);
        last = MAX_OF(last, (busy->first + busy->ns.count - 1) << busy->shift);
    }
    shift = MAX_OF(shift, busy->shift);
    while ((last >> shift) - (from >> shift) >= BUSY_MAX_BUCKETS)
        shift++;

    struct busy grown = {.queue = busy->queue, .shift = shift, .first = from >> shift};
    ARRAY_EXTEND(&grown.ns, (last >> shift) - grown.first + 1);
    for (size_t i = 0; i < busy->ns.count; i++) {
        uint64_t number = (busy->first + i) >> (shift - busy->shift);
        grown.ns.items[number - grown.first] += busy->ns.items[i];
    }
    free(busy->ns.items);
    *busy = grown;
}

static void busy_add(struct busy *busy, uint64_t start, uint64_t end)
{
    busy_cover(busy, start, end - 1, 0);
    uint64_t width = UINT64_C(1) << busy->shift;
    while (start < end) {
        uint64_t part = MIN_OF(end - start, width - (start & (width - 1)));
        busy->ns.items[(start >> busy->shift) - busy->first] += part;
        start += part;
    }
}

static struct totals_row *row_of(struct totals *totals, struct totals_key *key)
{
    if (totals->reducer.reduce)
        totals->reducer.reduce(key, totals->reducer.context);
    uint32_t hash = key->path * 2 + key->event_kind + key->region * 1021 + key->name * 2654435761U;
    uint32_t *recent = &totals->recent[hash % RECENT_SLOTS];
    if (*recent && memcmp(&totals->rows.items[*recent - 1].key, key, sizeof(*key)) == 0)
        return &totals->rows.items[*recent - 1];

    struct totals_row *row = totals_table_row(&totals->rows, key);
    *recent = (uint32_t)(row - totals->rows.items) + 1;
    return row;
}

static void add_bytes(struct totals_row *row, uint64_t bytes)
{
    if (bytes != NONE64)
        row->bytes = row->bytes == NONE64 ? bytes : row->bytes + bytes;
}

static struct totals_key key_of(const struct trace_event *event)
{
    struct totals_key key = {
        .event_kind = event->kind, .path = event->span.path, .region = event->span.region};
    if (event->kind == TRACE_CALL) {
        key.function = event->call.function;
        key.result = event->call.result;
        key.outcome = event->call.outcome;
    } else if (event->kind == TRACE_WORK) {
        key.work_kind = event->work.kind;
        key.name = event->work.name;
        key.queue = event->work.queue;
        key.graph = event->work.graph;
        key.direction = event->work.direction;
    }
    return key;
}

void totals_add(struct totals *totals, const struct trace_event *event)
{
    const struct trace_span *span = &event->span;
    bool is_work = event->kind == TRACE_WORK;
    if (span->state >= EVENT_OPEN || (is_work && span->state == EVENT_UNFINISHED))
        return;
    totals->event_count++;
    if (event->kind > TRACE_MARK)
        return;

    struct totals_key key = key_of(event);
    struct totals_row *row = row_of(totals, &key);
    row->count++;
    if (is_work)
        add_bytes(row, event->work.bytes);
    if (span->state != EVENT_DONE || !trace_span_has_end(span))
        return;

    uint64_t duration = span->end - span->start;
    row->timed++;
    row->total_ns += duration;
    row->min_ns = MIN_OF(row->min_ns, duration);
    row->max_ns = MAX_OF(row->max_ns, duration);
    if (is_work)
        histogram_add(&row->durations, duration);
    if (is_work && duration)
        busy_add(busy_of(totals, key.queue), span->start, span->end);
}

const struct totals_row *totals_rows(const struct totals *totals, size_t *count)
{
    *count = totals->rows.count;
    return totals->rows.items;
}

uint64_t totals_event_count(const struct totals *totals)
{
    return totals->event_count;
}

struct busy_buckets totals_busy(const struct totals *totals, uint32_t queue)
{
    uint64_t place = map_get(&totals->queues, queue);
    if (!place)
        return (struct busy_buckets){0};
    const struct busy *busy = &totals->busy.items[place - 1];
    return (struct busy_buckets){.start = busy->first << busy->shift,
                                 .bucket_ns = UINT64_C(1) << busy->shift,
                                 .busy_ns = busy->ns.items,
                                 .count = busy->ns.count};
}

struct busy_bucket *totals_list_busy(const struct totals *totals, size_t *count)
{
    ARRAY(struct busy_bucket) list = {0};
    for (size_t queue = 0; queue < totals->busy.count; queue++) {
        const struct busy *busy = &totals->busy.items[queue];
        for (size_t i = 0; i < busy->ns.count; i++) {
            struct busy_bucket bucket = {busy->first + i, busy->ns.items[i], busy->queue,
                                         busy->shift};
            if (bucket.busy_ns)
                ARRAY_PUSH(&list, bucket);
        }
    }
    *count = list.count;
    return list.items;
}

void totals_merge_row(struct totals *totals, const struct totals_row *row)
{
    struct totals_key key = row->key;
    struct totals_row *into = row_of(totals, &key);
    into->count += row->count;
    into->timed += row->timed;
    into->total_ns += row->total_ns;
    into->min_ns = MIN_OF(into->min_ns, row->min_ns);
    into->max_ns = MAX_OF(into->max_ns, row->max_ns);
    add_bytes(into, row->bytes);
    histogram_merge(&into->durations, &row->durations);
}

void totals_merge_busy(struct totals *totals, const struct busy_bucket *bucket)
{
    if (bucket->shift >= 64 || bucket->number > UINT64_MAX >> bucket->shift)
        return;
    uint64_t start = bucket->number << bucket->shift;
    struct busy *busy = busy_of(totals, bucket->queue);
    busy_cover(busy, start, start, bucket->shift);
    busy->ns.items[(start >> busy->shift) - busy->first] += bucket->busy_ns;
}

void totals_merge_event_count(struct totals *totals, uint64_t count)
{
    totals->event_count += count;
}
