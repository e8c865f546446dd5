/* How a process was recorded: its options, and its windows. */
#pragma once

#include "analysis/intervals.h"
#include "analysis/pass.h"

/* Fills in those members of the process's record. */
void recorded_read(struct run *run, const struct open_process *process);

/* The same for its options alone. */
void recorded_read_options(struct run *run, const struct trace_process *found,
                           struct run_process *record);

/* The value, which lasts as long as the reader, or NULL. */
const char *recorded_property(const struct open_process *process, const char *key);

/*
 * Of the run's processes that have windows. `capture` is NULL when none has. They record side by
 * side, so the numbers are the most of any one.
 */
struct coverage {
    const char *capture, *schedule;
    uint64_t windows, recorded_ns;
};

struct coverage recorded_coverage(const struct run *run);

/* The times in which a process with --capture recorded. The caller frees the list. */
struct intervals recorded_windows(const struct open_process *process);

/* What opened the windows, such as "--capture=api --paused". The caller frees it. */
char *coverage_cause(const struct coverage *coverage);

/* Recording's share of the time of the process that it cost most. */
struct run_overhead {
    /* NAN when no process has an estimate. */
    double share;
    /* "at most", "at least", or NULL for an estimate that can err either way. */
    const char *bound;
};

struct run_overhead recorded_overhead(const struct run *run);

/* From when the trace shows the process: its start, unless a flight recorder deleted that. */
uint64_t recorded_start(const struct run_process *process);

/* The clock, `ctl` or a flight recorder chose where its trace begins or ends, not the program. */
bool recorded_is_excerpt(const struct run_process *process);

/* They may have chosen where it begins, which can then be in the middle of a step. */
bool recorded_begins_anywhere(const struct run_process *process);
