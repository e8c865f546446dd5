/* Applies the run's filter to one process's events and totals. All ids are the process's own. */
#pragma once

#include "analysis/pass.h"

/* Whether the stored totals are enough to apply the filter. If not, select_totals() scans. */
bool select_needs_scan(const struct run *run);

/* Whether a path of regions, in any definitions, has one of this name. */
bool select_has_region(const struct definitions *definitions, uint32_t path, const char *wanted);

/* Whether work of this enum work_kind and symbol passes --kernel. */
bool select_kernel(struct open_process *process, uint32_t kind, uint32_t symbol);

/* Whether a row passes all but the window. */
bool select_key(struct open_process *process, const struct totals_key *key);

/* Sums over what the filter's detail leaves out. select_key() answers for a key as it did before.
 */
struct totals_reducer select_reducer(struct open_process *process);

/* Whether the work is an execution and passes all but the window. */
bool select_work(struct open_process *process, const struct trace_work *work);

bool select_time(const struct run *run, uint64_t start);

/* Yields the work that overlaps the window, selected or not. */
struct trace_scan *select_scan_create(struct open_process *process);

/* The next execution that passes the whole filter, or NULL. */
const struct trace_work *select_next_work(struct open_process *process, struct trace_scan *scan);

/* Fills `marks`, which starts zeroed, with the calls that a filter by kernel or device keeps. */
void select_mark_calls(struct open_process *process, struct map *marks);

/* Whether a call, a region or a mark passes the whole filter. */
bool select_host_event(struct open_process *process, const struct trace_event *event,
                       const struct map *marks);

/*
 * New totals of the events that pass the whole filter. A filter by kernel or device keeps the calls
 * that issued the work which it keeps.
 */
struct totals *select_totals(struct open_process *process);
