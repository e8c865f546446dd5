/*
 * Follows a trace while it grows: each event once, from all processes, in the order of their
 * starts.
 *
 *     for (;;) {
 *         TRY(trace_follower_poll(follower, false));
 *         while ((event = trace_follower_next(follower, &process)))
 *             ...
 *         sleep_for(...);
 *     }
 *
 * An event is held back until every call that began before it has a row, which takes at most as
 * long as a collector waits to store an open call as EVENT_OPEN. A row that is stored later than
 * that, such as the final row of that call, comes as soon as it is seen.
 */
#pragma once

#include "trace/reader.h"

struct followed_process {
    /* As of the last poll. Losses and damage are sums since the start. */
    const struct trace_process *process;
    /* They only grow. */
    const struct definitions *definitions;
    /* Nothing more will come from it, and the next poll forgets it. */
    bool is_spent;
    /* The user's, and NULL at first. */
    void *context;
};

struct follow_options {
    /* A bit for each enum trace_event_kind. EVENT_OPEN and EVENT_CARRIED rows come too. */
    uint32_t kinds;
    /* Delete each segment when all its events have been yielded. */
    bool consume;
    /* Follow only the processes of `rank`. */
    bool has_rank;
    uint32_t rank;
};

struct trace_follower;

struct trace_follower *trace_follower_create(const char *trace, struct follow_options options);
void trace_follower_destroy(struct trace_follower *follower);

/*
 * Reads what has been appended. After the last poll nothing is held back. A process that cannot be
 * read gives the error, and is tried again; the others are read all the same.
 */
struct error *trace_follower_poll(struct trace_follower *follower, bool is_last);

/* NULL when no more is due before the next poll. The event is valid until the next call. */
const struct trace_event *trace_follower_next(struct trace_follower *follower,
                                              struct followed_process **process);

/* What starts from this time on is being held back; NONE64 when nothing is. */
uint64_t trace_follower_horizon(const struct trace_follower *follower);

/* By rising index, until NULL. A poll changes the indexes, but no process moves. */
struct followed_process *trace_follower_process(struct trace_follower *follower, size_t index);
