/* A piece of the time in which a device ran none of a process's work, with its cause. */
#pragma once

#include "trace/model.h"

/* Each comment ends with what `path` is. docs/idle.md has the rules. */
enum gap_cause {
    /* The host sent nothing. Where a host sample found it, or else the call that it made next. */
    GAP_HOST,
    /* These four are time inside a call that blocks, and the refill after it. That call. */
    GAP_WAIT,
    GAP_COPY,
    GAP_ALLOCATION,
    GAP_COMPILE,
    /* A kernel's first launch call, in which a driver may load or compile it. That call. */
    GAP_FIRST_LAUNCH,
    /* From the start of a call that does not block to the start of its work. That call. */
    GAP_LAUNCH,
    /* The work was queued before the device fell idle, as a graph's next node is. That work. */
    GAP_QUEUED,
    /* The work waited for an event of another queue. The call that made it wait. */
    GAP_STREAM_WAIT,
    /* A host sample found a server waiting for a request. That sample. */
    GAP_REQUESTS,
    /* The rest have no path. */
    GAP_OTHER_PROCESS,
    GAP_OWN_COST,
    /* Before the process's first work on the device, and after its last. */
    GAP_START_UP,
    GAP_EXIT,
    /* Work that the trace lacks may have run. */
    GAP_UNKNOWN,
    GAP_CAUSE_COUNT,
};

/* A call in which the device ran out of work. */
struct drain {
    /* GAP_WAIT, GAP_COPY, GAP_ALLOCATION or GAP_COMPILE. */
    uint32_t cause;
    uint32_t path;
};

/* The pieces of a gap come in order and tile it. Paths are the process's own. */
struct gap {
    uint64_t start, end;
    /* The pieces of one gap share it. It counts the process's gaps from 1. */
    uint64_t number;
    /* The index of the run's device, or NONE32. */
    uint32_t device;
    enum gap_cause cause;
    uint32_t path;
    /* For GAP_HOST with no sample: the path of the call before. */
    uint32_t after;
    bool is_sampled;
    /* For GAP_LAUNCH: when that call returned, or NONE64. */
    uint64_t call_end;
    /* For GAP_OTHER_PROCESS: without that process it would be GAP_HOST, with this path. */
    bool covers_host;
    uint32_t host_path;
    /* Its length or its cause is an estimate. */
    bool is_estimated;
    /* It lies before the first step after warm-up, whatever its cause. */
    bool is_start_up;
    /*
     * Had the device's latest drain not blocked, the host would have been ahead by the time that it
     * spent there, and so much of this piece would not have happened. It can be above 0 for a long
     * GAP_HOST too, which then has two cures.
     */
    uint64_t avoidable_ns;
    struct drain drain;
    /* The work that ended the gap, perhaps without its shape; or NULL for the last. */
    const struct trace_work *next;
};

/* A device starts work within microseconds. All of a piece in which it took a millisecond, or 0. */
static inline uint64_t gap_held_up_ns(const struct gap *gap)
{
    const uint64_t least_ns = 1000000;
    bool was_issued = gap->cause == GAP_LAUNCH || gap->cause == GAP_QUEUED;
    return was_issued && gap->end - gap->start >= least_ns ? gap->end - gap->start : 0;
}

/* What a report says if that makes up much of `whole_ns`; else NULL. */
const char *gap_held_up_note(uint64_t held_up_ns, uint64_t whole_ns);

/* The word that reports use. */
const char *gap_cause_name(enum gap_cause cause);
