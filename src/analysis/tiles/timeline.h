/*
 * The timeline of a run as a tree of tiles, each made when it is asked for. Any thread may call
 * anything between creating and destroying.
 */
#pragma once

#include "analysis/tiles/events.h"

enum layer {
    /* What events.h gives, and what derived.h does. */
    LAYER_EVENTS,
    LAYER_DERIVED,
    LAYER_COUNT,
};

struct tile_address {
    enum layer layer;
    /* An index of the run's processes. */
    size_t process;
    unsigned level;
    uint64_t index;
};

struct timeline_extent {
    /* On the trace's clock. The tile of level 0 starts with it, and may reach further. */
    struct interval time;
    /* Of that tile's buckets. */
    unsigned shift;
    unsigned levels;
};

struct timeline_extent timeline_extent_of(const struct run *run);

/* The time of a tile that exists. */
struct interval timeline_tile_time(const struct timeline_extent *extent,
                                   const struct tile_address *address);

struct timeline;

/* `run` outlives the timeline. From now on only the timeline may change it. */
struct timeline *timeline_create(struct run *run);
void timeline_destroy(struct timeline *timeline);

/* An open process, which one thread has to itself from borrowing until it gives it back. */
struct loan {
    struct open_process process;
    /* See loan_memo(). */
    struct event_memo memo;
    bool has_memo;
};

/* Made when it is first asked for, since it may take a scan. */
const struct event_memo *loan_memo(struct loan *loan);

struct error *timeline_borrow(struct timeline *timeline, size_t process, struct loan **loan);
void timeline_give_back(struct timeline *timeline, struct loan *loan);

/* Of the process that is on loan. The tile is initialized also on failure. */
struct error *timeline_make_tile(struct timeline *timeline, struct loan *loan,
                                 const struct tile_address *address, struct tile *tile);
