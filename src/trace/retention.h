/* A flight recorder: which of a folder's finished segments stay, and the cubins that they need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/map.h"
#include "trace/model.h"

/* 0 for no limit. */
struct ring_limits {
    uint64_t bytes, ns;
};

struct kept_segment {
    uint32_t number;
    uint64_t bytes, end_time;
};

/* Starts zeroed, and then keeps all. */
struct retention {
    struct ring_limits limits;
    /* Oldest first. */
    ARRAY(struct kept_segment) segments;
    uint32_t deleted_count;
    /* The last segment with finished work, or 0, and when that work ended. */
    uint32_t work_segment;
    uint64_t work_time;
    /* From a CRC to the last segment with samples of that cubin, or to NONE64 once it is deleted.
     */
    struct map cubins;
};

void retention_deinit(struct retention *retention);

static inline bool retention_is_on(const struct retention *retention)
{
    return retention->limits.bytes || retention->limits.ns;
}

/* Whether a segment has grown or lasted enough. Smaller ones make the limits more exact. */
bool retention_wants_new_segment(const struct retention *retention, uint64_t bytes, uint64_t ns);

static inline void retention_note_work(struct retention *retention, uint32_t segment,
                                       const struct trace_span *work)
{
    if (work->state != EVENT_DONE && work->state != EVENT_UNTIMED)
        return;
    retention->work_segment = segment;
    retention->work_time =
        MAX_OF(retention->work_time, work->state == EVENT_DONE ? work->end : work->start);
}

/* The segment has samples of the cubin. False if that has been deleted since its last use. */
bool retention_use_cubin(struct retention *retention, uint32_t segment, uint64_t crc);

/* Takes a segment that has just ended, which always stays, and deletes what is past the limits. */
void retention_trim(struct retention *retention, const char *folder, struct kept_segment newest);
