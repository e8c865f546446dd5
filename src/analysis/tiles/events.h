/* The spans that a process's events give as they are stored, so that any time can be read alone. */
#pragma once

#include "analysis/pass.h"
#include "analysis/tiles/tile.h"

/* What takes a scan of the whole process to know, and so is kept from one tile to the next. */
struct event_memo {
    /* As select_mark_calls() gives them. */
    struct map marks;
    /* Calls and regions with no end, which a scan of a later time does not find. */
    ARRAY(struct trace_event) unfinished;
};

void event_memo_init(struct event_memo *memo, struct open_process *process);
void event_memo_deinit(struct event_memo *memo);

/* Visits the spans that start within `time` and pass the run's filter. */
void events_visit(struct open_process *process, const struct event_memo *memo, struct interval time,
                  span_visitor *visit, void *context);

/* On how many threads events_fill() would scan for this tile. */
size_t events_thread_count(const struct open_process *process, const struct tile *tile);

/* Adds all that overlaps the tile, and ties the work that stays single to its launch. */
void events_fill(struct tile *tile, struct open_process *process, const struct event_memo *memo);

/* The kind, name, graph and direction of the work that has this label. */
struct totals_key work_of_label(uint64_t label);

/* The time that the trace has of a process, within the run's filter. It may be empty. */
struct interval process_time(const struct run *run, const struct run_process *process);
