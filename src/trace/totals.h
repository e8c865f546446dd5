/*
 * Totals of one process's events. The writer keeps them for each segment, a reader sums the
 * segments, and an analysis with a time filter makes its own from the events that pass.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/id_index.h"
#include "trace/histogram.h"
#include "trace/model.h"

/* Members that do not apply to the event's kind are 0. */
struct totals_key {
    /* TRACE_CALL, TRACE_WORK, TRACE_REGION or TRACE_MARK. */
    uint32_t event_kind;
    uint32_t path, region;
    /* Calls. */
    uint32_t function, result, outcome;
    /* Work. */
    uint32_t work_kind, name, queue, graph, direction;
};

struct totals_row {
    struct totals_key key;
    /* `count` includes untimed work and unfinished calls and regions; `timed` does not. */
    uint64_t count, timed;
    /* Over the timed ones. With none, `min_ns` is NONE64 and the others are 0. */
    uint64_t total_ns, min_ns, max_ns;
    /* NONE64 when no event had a size. */
    uint64_t bytes;
    /* Of work alone. */
    struct histogram durations;
};

/* Rows, each with a key of its own, in the order of first appearance. It starts zeroed. */
struct totals_table {
    struct totals_row *items;
    size_t count, capacity;
    struct id_index index;
};

void totals_table_deinit(struct totals_table *table);

/* NULL for a key that has no row. */
struct totals_row *totals_table_find(const struct totals_table *table,
                                     const struct totals_key *key);

/* The key's row, which is added empty if it is new. Valid until the next one is. */
struct totals_row *totals_table_row(struct totals_table *table, const struct totals_key *key);

struct totals;

/* Clears the parts of a key that its user has no need of, so that fewer rows are kept. */
struct totals_reducer {
    void (*reduce)(struct totals_key *key, void *context);
    void *context;
};

struct totals *totals_create(void);
struct totals *totals_create_reduced(struct totals_reducer reducer);
void totals_destroy(struct totals *totals);

/* Leaves out open and carried rows, and work that never finished. */
void totals_add(struct totals *totals, const struct trace_event *event);

/* In the order of first appearance. Valid until the next change. */
const struct totals_row *totals_rows(const struct totals *totals, size_t *count);

/* Of every kind. */
uint64_t totals_event_count(const struct totals *totals);

/*
 * The time that a queue's work ran in each of `count` equal buckets, for a zoomed-out timeline.
 * Work that overlaps adds up, so a bucket can hold more than its width.
 */
struct busy_buckets {
    uint64_t start, bucket_ns;
    const uint64_t *busy_ns;
    size_t count;
};
struct busy_buckets totals_busy(const struct totals *totals, uint32_t queue);

/* For the writer and the reader, which store totals and sum them. */

/* It starts at `number << shift`, and is `1 << shift` long. */
struct busy_bucket {
    uint64_t number, busy_ns;
    uint32_t queue, shift;
};

/* The buckets of all queues that are not empty. The caller frees them. */
struct busy_bucket *totals_list_busy(const struct totals *totals, size_t *count);

void totals_merge_row(struct totals *totals, const struct totals_row *row);
/* Ignores a bucket that lies outside the range of times. */
void totals_merge_busy(struct totals *totals, const struct busy_bucket *bucket);
void totals_merge_event_count(struct totals *totals, uint64_t count);
