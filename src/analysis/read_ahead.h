/* A scan that another thread decodes, so that a long trace's analysis has a core to itself. */
#pragma once

#include "trace/reader.h"

struct read_ahead;

/*
 * Takes the scan over, and its reader until it is destroyed. Without `wants_thread`, or if none can
 * be started, it scans on the caller's thread.
 */
struct read_ahead *read_ahead_create(struct trace_scan *scan, bool wants_thread);

/* Only after the last event. */
void read_ahead_destroy(struct read_ahead *ahead);

/* As trace_scan_next(), but a call's arguments must not be read. */
const struct trace_event *read_ahead_next(struct read_ahead *ahead);
