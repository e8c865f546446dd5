/*
 * The joiner's state, and its parts. A part's *_take_* functions get a record whose fixed members
 * are there, and return false if it makes no sense. Its *_report_open() writes a row for each thing
 * that has begun and not ended.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/intern.h"
#include "base/map.h"
#include "collector/ids.h"
#include "collector/issued.h"
#include "collector/joiner.h"
#include "collector/paths.h"
#include "collector/spool.h"
#include "collector/stacks.h"
#include "wire/ring.h"

struct open_call {
    /* `id` is 0 where the begin was lost, and outside a window. */
    struct trace_call row;
    uint64_t correlation;
    bool is_outside_window, is_announced;
};

struct open_region {
    struct trace_span span;
    uint64_t id;
    uint32_t frame;
    /* The regions that are open on its thread, up to this one. */
    uint32_t open_path;
    /* The thread whose work it is charged with, or NULL. */
    struct thread *owner;
    bool is_announced;
};

struct thread {
    uint32_t id, tid;
    struct open_call calls[WIRE_MAX_CALL_DEPTH];
    /* What the open calls' `row.inputs` point into. */
    struct buffer inputs[WIRE_MAX_CALL_DEPTH];
    uint32_t depth;
    /* Oldest first. */
    ARRAY(struct open_region *) regions;
    /* Its latest host samples, which more may join. `count` is 0 for none. */
    struct trace_host_sample stay;
    bool is_stay_announced;
};

/* What a node was charged to before an update. Replays issued until then can be reported later. */
struct past_origin {
    uint64_t node, origin, until_call;
    /* The number of the node's past origin before this one, or 0. */
    uint64_t earlier;
};

struct graphs {
    /* From the source's id to the trace's. */
    struct map ids;
    /* From a node to its call path, in the upper half, and its regions. */
    struct map nodes;
    /* Nodes that are gone, in a circle. */
    ARRAY(uint64_t) ended;
    size_t next_ended;
    /* In a circle, numbered from 1; and from a node to the number of its latest. */
    ARRAY(struct past_origin) past;
    uint64_t past_count;
    struct map latest_past;
    /* From a graph and the path that replayed it to the path that its nodes go under. */
    struct map roots;
};

/* Work that a source has named before it finished. */
struct pending {
    /* From a correlation and a node to a struct piece. */
    struct map pieces;
    uint32_t count;
};

/* All zero for a process that records all the time. */
struct windows {
    /* `start` is 0 unless one is open. */
    struct trace_span open;
    bool is_announced;
    /* None is open, and when the last one closed. */
    bool is_paused, was_ever_paused;
    uint64_t last_end;
    /* From this correlation on, each source has shown every call of the open window; or 0. */
    uint64_t seen_from[SOURCE_COUNT];
    /* Each source's highest correlation in any window. */
    uint64_t newest[SOURCE_COUNT];
};

/* What the launches have in common that a device's samples can now be of. */
struct stretch {
    enum sample_attribution attribution;
    uint32_t path, region;
    bool has_launch;
};

struct sampling {
    struct spool spool;
    /* NULL until the first sample. It has been given the cubins in `located_cubins`. */
    struct cubins *cubins;
    struct map located_cubins;
    /* A key's id, less 1, is the place of its instruction's id. */
    struct intern keys;
    ARRAY(uint32_t) instructions;
    /* By device. */
    ARRAY(struct stretch) stretches;
};

struct overhead {
    /* The agent's figure for all its hooks. */
    uint64_t hook_ns;
    /* Calls that have returned, and those of them that cost nothing as the device was behind. */
    uint64_t calls, hidden_calls;
    uint64_t calls_at_last_issue;
    /* What CUPTI's records of work have cost. */
    uint64_t record_ns;
    uint64_t device_busy_until;
    bool has_cuda;
};

struct joiner {
    struct trace_writer *writer;
    struct definitions *definitions;
    int64_t time_offset;
    /* When the joiner was made, and the last clock pair's offset. */
    uint64_t start_time;
    int64_t wall_offset;

    struct id_table strings, functions, devices, queues;
    struct stacks *stacks;
    struct paths paths;

    /* By ring. */
    struct thread *threads[WIRE_MAX_RINGS];
    struct map threads_by_tid;
    uint64_t call_count;
    /* All zero. Copying it is several times faster than what an initializer compiles to. */
    struct open_call blank_call;

    /* Regions that any thread can end, by id. */
    struct map shared_regions;
    bool has_told_of_many_regions;

    struct windows windows;
    struct issued issued;
    struct graphs graphs;
    struct sampling sampling;
    struct overhead overhead;
    /* From a correlation to its struct trace_work, while that awaits its counters. */
    struct map measured;
    struct pending pending;
    uint64_t work_known_until[SOURCE_COUNT], work_listed_until[SOURCE_COUNT];
    /* Host times: when each source last said what it knows, and when work was last stored. */
    uint64_t work_answered_at[SOURCE_COUNT], last_work_time;

    /* From an address to its struct trace_memory. */
    struct map allocations;
    /* From a handle to its number. */
    struct map events;
    uint32_t event_count;

    /* Since the last flush. */
    uint64_t losses[LOSS_CAUSE_COUNT];
};

/* Why open things are written. */
struct open_report {
    /* EVENT_OPEN, EVENT_CARRIED or EVENT_UNFINISHED. */
    enum event_state state;
    /* For EVENT_OPEN: only what began before this, and each only once. */
    uint64_t began_before;
};

static inline uint64_t join_time(const struct joiner *joiner, uint64_t host_time)
{
    return host_time + (uint64_t)joiner->time_offset;
}

/* joiner.c */
/* Writes `event` in the report's state, if the report asks for it. */
void join_write_open(struct joiner *joiner, const struct open_report *report,
                     struct trace_event event, bool *is_announced);

/* join_definitions.c */
bool definitions_take(struct joiner *joiner, const struct wire_header *record);

/* join_threads.c */
struct thread *threads_find(struct joiner *joiner, uint32_t ring);
void threads_take_begin(struct joiner *joiner, uint32_t ring,
                        const struct wire_thread_begin *record);
void threads_take_end(struct joiner *joiner, uint32_t ring);

/* join_calls.c */
bool calls_take_begin(struct joiner *joiner, struct thread *thread, const void *record);
bool calls_take_end(struct joiner *joiner, struct thread *thread, const void *record);
bool calls_take_dependency(struct joiner *joiner, struct thread *thread, const void *record);
void calls_report_open(struct joiner *joiner, struct thread *thread,
                       const struct open_report *report);
/* The start of the thread's oldest open call that has no row yet, or NONE64. */
uint64_t calls_oldest_unannounced(const struct thread *thread);
/* An instant that belongs to the thread's innermost open call, whose id goes to *call. */
struct trace_span calls_instant(const struct joiner *joiner, const struct thread *thread,
                                const struct wire_header *record, uint64_t *call);
/* Gives the innermost open call the stack that it began without. 0 does nothing. */
void calls_set_stack(struct joiner *joiner, struct thread *thread, uint32_t stack);

/* join_regions.c */
bool regions_take_begin(struct joiner *joiner, struct thread *thread, const void *record);
bool regions_take_end(struct joiner *joiner, struct thread *thread, const void *record);
bool regions_take_mark(struct joiner *joiner, struct thread *thread, const void *record);
uint32_t regions_open_on(const struct thread *thread);
void regions_end_thread(struct joiner *joiner, struct thread *thread);
/* Those of `thread` alone, or with NULL those that any thread can end. */
void regions_report_open(struct joiner *joiner, struct thread *thread,
                         const struct open_report *report);

/* join_windows.c */
bool windows_take_begin(struct joiner *joiner, struct thread *thread, const void *record);
bool windows_take_end(struct joiner *joiner, struct thread *thread, const void *record);
/* Whether a window has been open at any time from `start` until now. */
bool windows_reach(const struct joiner *joiner, uint64_t start);
void windows_note_call(struct joiner *joiner, const struct open_call *call);
/* Whether work that comes now with no call can have been issued outside a window. */
bool windows_explain(const struct joiner *joiner, const struct wire_work *work);
/* Whether that call, and each later one so far, came after the last window. */
bool windows_precede(const struct joiner *joiner, uint64_t correlation);
void windows_report_open(struct joiner *joiner, const struct open_report *report);

/* join_host_samples.c */
bool host_samples_take(struct joiner *joiner, struct thread *sampler, const void *record);
void host_samples_end_stay(struct joiner *joiner, struct thread *thread);
/* Ends the stays that have had no sample for some time before `now`. */
void host_samples_end_past(struct joiner *joiner, uint64_t now);
void host_samples_report_open(struct joiner *joiner, struct thread *thread,
                              const struct open_report *report);

/* join_work.c */
void work_expect(struct joiner *joiner, const struct open_call *call,
                 const struct wire_call_begin *record);
void work_call_returned(struct joiner *joiner, const struct open_call *call);
bool work_take(struct joiner *joiner, struct thread *thread, const void *record);
bool work_take_pending(struct joiner *joiner, struct thread *thread, const void *record);
bool work_take_known(struct joiner *joiner, struct thread *thread, const void *record);
/* Before this trace time all sources have reported their work. NONE64 if none has said. */
uint64_t work_known_until(const struct joiner *joiner);
void work_report_open(struct joiner *joiner, const struct open_report *report);
/* Whether no more work can be due. Nothing says when a graph's last node has come. */
bool work_is_settled(const struct joiner *joiner);

/* join_overhead.c */
/* At a call's return; then, if it issued work; and for each piece of that work. */
void overhead_note_call(struct joiner *joiner, const struct trace_call *call);
void overhead_note_issue(struct joiner *joiner, struct issue *issue);
void overhead_note_work(struct joiner *joiner, struct issue *issue, const struct trace_work *work);
/* For a call whose work came before it returned, as a launch that is only counted does. */
void overhead_note_counted(struct joiner *joiner, const struct trace_call *call);
/* In nanoseconds, so far. */
uint64_t overhead_estimate(const struct overhead *overhead);

/* join_pending.c */
/* `row` has its call's start. False when there is no room. */
bool pending_add(struct pending *pending, const struct wire_work *record,
                 const struct trace_work *row);
/* The work has finished. Returns the `piece` that its row must have. */
uint32_t pending_remove(struct pending *pending, const struct wire_work *record);
bool pending_has_any_before(const struct pending *pending, uint64_t time);
void pending_report_open(struct joiner *joiner, const struct open_report *report);

/* join_graphs.c */
bool graphs_take_node(struct joiner *joiner, struct thread *thread, const void *record);
bool graphs_take_node_end(struct joiner *joiner, struct thread *thread, const void *record);
/* Moves replayed work, which has its call's path and regions, to those of its node. */
void graphs_place(struct joiner *joiner, const struct wire_work *record, struct trace_work *work);
void graphs_deinit(struct graphs *graphs);

/* join_samples.c */
bool sampling_take(struct joiner *joiner, struct thread *thread, const void *record);
bool sampling_take_stretch(struct joiner *joiner, struct thread *thread, const void *record);
bool sampling_take_cubin_piece(struct joiner *joiner, struct thread *thread, const void *record);
/* For each launch that ran. */
void sampling_note_launch(struct joiner *joiner, const struct issue *launch);
void sampling_deinit(struct sampling *sampling);

/* join_counters.c */
void counters_hold(struct joiner *joiner, uint64_t correlation, const struct trace_work *work);
bool counters_take(struct joiner *joiner, struct thread *thread, const void *record);
bool counters_take_gpu_metrics(struct joiner *joiner, struct thread *thread, const void *record);
bool counters_hold_any_before(const struct joiner *joiner, uint64_t time);
/* At the end: writes the work that is still held, untimed. */
void counters_give_up_all(struct joiner *joiner);

/* join_collectives.c */
bool collectives_take(struct joiner *joiner, struct thread *thread, const void *record);

/* join_memory.c */
bool memory_take_allocation(struct joiner *joiner, struct thread *thread, const void *record);
bool memory_take_free(struct joiner *joiner, struct thread *thread, const void *record);
void memory_carry(struct joiner *joiner);
