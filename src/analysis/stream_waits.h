/* Finds the work that a queue held back for an event of another queue. */
#pragma once

#include "base/alloc.h"
#include "trace/definitions.h"

struct stream_wait {
    uint64_t call;
    uint32_t path;
    /* The queue that was to signal the event, or 0 if that is not known. */
    uint32_t signaller;
};

struct queue_waits {
    uint64_t busy_until;
    /* Those from `next` on have met no work yet. */
    ARRAY(struct stream_wait) waits;
    size_t next;
};

struct stream_waits {
    /* By queue id. */
    ARRAY(struct queue_waits) queues;
    /* A ring by event number. */
    struct signal *signals;
};

void stream_waits_init(struct stream_waits *waits, const struct definitions *definitions);
void stream_waits_deinit(struct stream_waits *waits);

void stream_waits_add(struct stream_waits *waits, const struct trace_dependency *dependency);

/*
 * For each piece of timed work in turn. True if it was the first behind a wait for a queue that was
 * still busy at `issued`; `path` is then that wait's.
 */
bool stream_waits_take(struct stream_waits *waits, const struct trace_work *work, uint64_t issued,
                       uint32_t *path);
