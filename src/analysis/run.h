/*
 * A recorded run, as one or more traces hold it: its processes, its devices and the totals of the
 * events that pass a filter. Processes are merged by the content of their frames and names, so
 * every id here belongs to the run's own definitions.
 */
#pragma once

#include <regex.h>
#include <stdbool.h>

#include "analysis/filter.h"
#include "analysis/samples.h"
#include "analysis/tally.h"
#include "analysis/warnings.h"
#include "base/error.h"
#include "trace/definitions.h"

struct event_counts {
    /* Launch calls that ran, executions of kernels, and work of any kind. */
    uint64_t events, launches, kernels, work;
    /* Work that has no times, and replays that were measured as one span. */
    uint64_t untimed, whole_graphs;
    /* The sum of all work's durations. */
    uint64_t gpu_ns;
    uint64_t samples;
};

struct run_process {
    char *folder;
    /* Its place among all the run's processes, whatever the filter. */
    uint32_t number;
    /* Texts are never NULL, and live as long as the run. */
    const char *name, *trace;
    struct trace_identity identity;
    struct trace_status status;
    uint64_t losses[LOSS_CAUSE_COUNT];
    uint64_t damaged_bytes;
    uint32_t missing_segments;
    int stop_code;
    /* A flight recorder writes it; has deleted part of it. The times are a trace_process's. */
    bool is_ring, is_trimmed;
    uint64_t kept_from, gap_until;
    /* The value of PROPERTY_DELAY, or NULL. */
    const char *work_delay;
    /* A notice says that something is missing. */
    bool lacks_data;
    /* How many ranks its launcher started; 0 when that is unknown. */
    uint32_t rank_count;
    /* A worker that was ended with no work outstanding, as the workers of a pool are. */
    bool is_idle_worker;
    /* It was recorded with --api=all or args; with args. */
    bool has_all_calls, has_arguments;
    bool is_light, has_counters, has_gpu_metrics, has_estimated_regions, lacks_results;
    /* Between two PC samples; 0 when the process took none, or does not say. */
    uint64_t sample_period_cycles;
    /* Selected samples of kernels that no launch in the run names. */
    uint64_t unmatched_samples;
    /* --capture, or NULL if it recorded all the time; else how often, and how long in all. */
    const char *capture;
    uint64_t windows, recorded_ns;
    /* --paused, --delay and --duration as flags, or NULL. */
    const char *schedule;
    /* An estimate of the time that recording cost it, or NONE64. */
    uint64_t overhead_ns;
    /* Of the whole process, and of what passes the filter. */
    struct event_counts all, selected;
};

struct run_device {
    const char *name, *host;
    /* NULL when the API has none. */
    const char *uuid;
    uint32_t source;
    struct device_limits limits;
};

struct run {
    /* As given to run_open(). */
    const char *const *traces;
    size_t trace_count;
    struct filter filter;
    /* The start of the first process, whatever the filter; NONE64 when there is none. */
    uint64_t base_time;
    /* A hash of the names of all processes: runs that agree in it number them alike. */
    uint64_t roster;
    /* The filter's window on the trace's clock. */
    uint64_t from, to;
    regex_t kernel_pattern;
    struct definitions *definitions;
    /* Those of the filter's rank and share, by rank, host and start. */
    ARRAY(struct run_process) processes;
    /* Processes of other runs, of the same rank. Only their samples and counters count. */
    ARRAY(struct run_process) guests;
    /* All, whatever the filter. */
    ARRAY(struct run_device) devices;
    struct intern device_keys;
    /*
     * In these keys `name` is demangled and also names copies, fills and whole graphs; `graph` is
     * the graph's number; and `queue` is 0.
     */
    struct tally totals;
    struct samples samples;
    /* For counters.c: the sums by kernel and place, and all sums that it has made. */
    bool has_read_counters;
    struct ledger counters;
    ARRAY(struct counter_sums *) kept_counters;
    struct warnings warnings;
    /* What run_keep_stalls() gave. */
    ARRAY(struct stall_counts *) kept_stalls;
};

/*
 * Traces after the first add the processes of the same run, and what other runs measured. The list
 * is borrowed.
 */
struct error *run_open(const char *const *traces, size_t trace_count, const struct filter *filter,
                       struct run **result);
/* Another run of the same traces and filter, whose list must still be there. */
struct error *run_reopen(const struct run *run, enum detail detail, struct run **result);
/* A run with no processes, for definitions and warnings that belong to several runs. */
struct run *run_create_empty(void);
void run_close(struct run *run);

struct trace_process;

/* A record with only the process's identity. `folder` is copied. */
struct run_process run_describe_process(struct run *run, const char *trace, const char *folder,
                                        const struct trace_process *found);

/* Takes in how it stands now, and adds its notices to the run's warnings. */
void run_update_process(struct run *run, struct run_process *record,
                        const struct trace_process *found);

/* A copy of `text` that lives as long as the run. */
const char *run_keep_text(struct run *run, const char *text);

/* The same for the stalls of a sum; NULL if it is not sampled. */
const struct stall_counts *run_keep_stalls(struct run *run, const struct work_samples *sum);

/* Turns the key of some work into the key to sum it under, or returns false to leave it out. */
typedef bool work_grouping(struct run *run, struct totals_key *key, void *context);

/* Keeps only kernels, and only their names. */
work_grouping run_by_kernel;

/* Adds all the run's work and samples to `ledger`. */
void run_group_work(struct run *run, work_grouping *group, void *context, struct ledger *ledger);

/* NULL for 0. */
const char *run_string(const struct run *run, uint32_t id);

/* A time of the trace's clock as reports give it: from the base time. */
static inline uint64_t run_instant(const struct run *run, uint64_t time)
{
    return excess_of(time, run->base_time);
}
