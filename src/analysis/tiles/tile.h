/*
 * A stretch of one process's timeline, in memory that does not grow with its events. A track keeps
 * single spans until it has too many; then the short ones are summed in buckets. All ids are the
 * process's own.
 */
#pragma once

#include "analysis/intervals.h"
#include "base/alloc.h"
#include "base/map.h"
#include "trace/model.h"

enum {
    TILE_BUCKETS = 2048,
    /* A tile of the next level is this much narrower. */
    TILE_CHILDREN = 4,
};

/* In the order of drawing. Each comment says what owns such a track, and what a label is. */
enum track_kind {
    /* A thread; a path of regions. */
    TRACK_REGIONS,
    TRACK_MARKS,
    /* A thread; a function. */
    TRACK_CALLS,
    /* A thread; a call path. */
    TRACK_HOST,
    /* Nothing; whether the step is warm-up. */
    TRACK_STEPS,
    /* A queue; what work_label() gives. */
    TRACK_WORK,
    /* The index of the run's device, or NONE32; an enum gap_cause. */
    TRACK_GAPS,
    /* The same owner. These two have values and no labels. A metric's `row` is its gpu_metric. */
    TRACK_METRIC,
    TRACK_MEMORY,
};

struct track_key {
    enum track_kind kind;
    uint32_t owner;
    /* The depth of nesting. */
    uint16_t row;
};

static inline bool track_has_values(enum track_kind kind)
{
    return kind >= TRACK_METRIC;
}

static inline bool track_is_of_thread(enum track_kind kind)
{
    return kind <= TRACK_HOST;
}

/* What many spans have in common. It has no padding, and what does not apply is 0. */
struct site {
    uint64_t label;
    /* Of work. */
    uint64_t bytes;
    struct launch_shape shape;
    uint32_t graph;
    uint32_t path, region;
    /* Of work's launch. */
    uint32_t function, thread;
    /* Of a call. */
    uint32_t result, outcome;
    /* Of a gap. */
    uint32_t after;
    uint16_t is_estimated, is_start_up;
    uint32_t thread_state, step, is_unfinished;
};

struct span {
    uint64_t start, end;
    double value;
    /* Of work: the id of its launch, and that call's times, which are 0 until they are found. */
    uint64_t call;
    struct interval launch;
    struct site site;
};

typedef void span_visitor(struct track_key key, const struct span *span, void *context);

struct bucket {
    /* Spans that start here. On a track of values, all that touch it. */
    uint64_t count;
    union {
        struct {
            uint64_t busy_ns;
            /* Of the longest span that touches it. */
            uint64_t longest_ns, label;
        };
        struct {
            double low, high;
        };
    };
};

struct track {
    struct track_key key;
    ARRAY(struct span) spans;
    /* NULL, or TILE_BUCKETS of them. */
    struct bucket *buckets;
};

struct tile {
    /* On the trace's clock. A bucket is `1 << shift` wide. */
    uint64_t from, to;
    unsigned shift;
    ARRAY(struct track) tracks;
    /* From a key to an index, plus 1. */
    struct map places;
    /* How many spans all tracks hold, and how many one may. */
    size_t span_count, span_limit;
    /* Its buckets have only `busy_ns`. */
    bool is_sketch;
};

void tile_init(struct tile *tile, uint64_t from, unsigned shift);
void tile_deinit(struct tile *tile);
#define AUTO_TILE CLEANUP(tile_deinit)

/* A span_visitor whose context is a tile. A track's spans come by rising start. */
span_visitor tile_add;

/* The buckets of a track, which is given them if it has none. */
struct bucket *tile_buckets(struct tile *tile, struct track_key key);

/* Adds another tile of the same time, whose spans start later. */
void tile_merge(struct tile *tile, const struct tile *later);

/* Puts the tracks in the order of drawing. Nothing may be added afterwards. */
void tile_sort(struct tile *tile);

/* Whether every span is still single. */
bool tile_is_exact(const struct tile *tile);

/* As a scan has it: an instant counts at the start of a stretch, and not at its end. */
static inline bool span_overlaps(uint64_t start, uint64_t end, struct interval time)
{
    return start < time.end && (start >= time.start || end > time.start);
}
