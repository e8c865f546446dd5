/*
 * The thread of `trace` that follows the recording and prints it. Only this thread waits for a slow
 * reader: the wrapper goes on passing signals, and the program goes on filling the trace.
 */
#pragma once

#include "cli/outlet.h"
#include "render/call_log.h"

struct tracer;

struct tracer *tracer_create(const char *trace, struct outlet *outlet,
                             const struct call_log_options *options);
void tracer_destroy(struct tracer *tracer);

/* The caller's signals are blocked. */
void tracer_start(struct tracer *tracer);

/*
 * After the program and its collectors have ended: waits until all is printed. False if a signal
 * ended the wait; the thread may then be stuck in a write, and the process must end by _exit().
 */
bool tracer_finish(struct tracer *tracer);

/* These two after tracer_finish(). */
bool tracer_saw_calls(const struct tracer *tracer);
bool tracer_is_complete(const struct tracer *tracer);
