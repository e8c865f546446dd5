/*
 * The calls that issued device work, by correlation, for as long as that work can still come.
 *
 * Nothing says when a call's last work has come: a graph has any number of nodes. So a call stays
 * for a while after its first, and memory is bounded by the lengths of its queues.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/map.h"
#include "trace/model.h"

enum issue_queue {
    /* None of its work has come. */
    ISSUES_WAITING,
    /* More work is unlikely. */
    ISSUES_SETTLED,
    /* A replay, whose other nodes can come much later. */
    ISSUES_REPLAYING,
    /* Issued outside a window, so that its work is to be left out. None of it has come. */
    ISSUES_UNWANTED,
    /* Some of its work is known as pending, and stands for it. */
    ISSUES_NAMED,
    ISSUE_QUEUE_COUNT,
};

struct issue {
    /* `call` is 0 for one outside a window. */
    uint64_t correlation, call;
    /* The call's start, thread, path and region. */
    struct trace_span span;
    uint32_t name, queue;
    /* When the call returned with success, so that work became due; 0 until then. */
    uint64_t returned_at;
    /* The calls since the issue before it, its own included. 0 once its first work has come. */
    uint64_t leading_calls;
    bool is_launch;
    bool is_announced;

    uint8_t in_queue;
    struct issue *older, *newer;
};

/* Starts zeroed. */
struct issued {
    struct map by_correlation;
    struct {
        struct issue *oldest, *newest;
        uint32_t length;
    } queues[ISSUE_QUEUE_COUNT];
};

void issued_deinit(struct issued *issued);

/* A new, waiting issue with only its correlation set. No other may have that correlation. */
struct issue *issued_add(struct issued *issued, uint64_t correlation);
struct issue *issued_find(const struct issued *issued, uint64_t correlation);
void issued_remove(struct issued *issued, struct issue *issue);

/* Makes it the newest of a queue other than ISSUES_WAITING, which may forget its oldest. */
void issued_move(struct issued *issued, struct issue *issue, enum issue_queue queue);

/* Whether the oldest waiting issue must be given up before another is added. */
bool issued_is_full(const struct issued *issued);
