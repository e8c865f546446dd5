/* Ties spans of work to the calls that launched them, which may lie well before their tile. */
#pragma once

#include "analysis/pass.h"
#include "analysis/tiles/tile.h"

/* The calls that a scan passed last. */
struct launches;

/* The caller frees it. */
struct launches *launches_create(void);

void launches_see(struct launches *launches, const struct trace_call *call);
void launches_tie_recent(const struct launches *launches, struct span *work);

/* Searches the trace for the calls of the tile's work that is not tied yet. */
void launches_tie_rest(struct open_process *process, struct tile *tile);
