/* Finds the gaps between one process's work, from its events in the order of time. */
#pragma once

#include "analysis/sharing.h"
#include "analysis/sweep.h"

#define GAP_FINDER_KINDS                                                                           \
    (1U << TRACE_CALL | 1U << TRACE_WORK | 1U << TRACE_DEPENDENCY | 1U << TRACE_HOST_SAMPLE)

struct gap_finder;

/* All must outlive the finder. `windows` is NULL for a process that recorded all the time. */
struct gap_finder *gap_finder_create(struct sweep *sweep, const struct sharing *sharing,
                                     const struct intervals *windows,
                                     void (*visit)(const struct gap *piece, void *context),
                                     void *context);
void gap_finder_destroy(struct gap_finder *finder);

/* For timed work, returns its call or NULL. */
const struct host_call *gap_finder_add(struct gap_finder *finder, const struct trace_event *event);

/* Visits each device's last gap, and fills in the sweep's `devices`. */
void gap_finder_finish(struct gap_finder *finder);
