/*
 * A run's hardware counters, by kernel and call path. Other runs of the same program add theirs.
 * Where several runs measured one counter of one kernel, the first that was named counts.
 */
#pragma once

#include "analysis/run.h"

/* What reports on counters say of them. */
#define COUNTERS_NOTE                                                                              \
    "Counters are of the measured launches alone, each run by itself, with warm caches and free "  \
    "clocks. By default ncu flushes the caches and fixes the clocks, so its values differ."

/* Whether any process or guest was recorded with --counters. */
bool counters_were_recorded(const struct run *run);

/*
 * Adds the counters to `ledger`, as run_group_work() adds the work. The first call reads them.
 * The sums in the ledger's lines then last as long as the run.
 */
void counters_group(struct run *run, work_grouping *group, void *context, struct ledger *ledger);
