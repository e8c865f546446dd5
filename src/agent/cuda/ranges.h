/*
 * CUPTI's range profiler on one context. One thread at a time uses it, and none while a stream is
 * being captured. A failure is told to the user, and it then measures no more.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/profiler.h"
#include "agent/thread.h"

struct ranges;

/* NULL if the context cannot be measured. */
struct ranges *ranges_create(CUcontext context, struct device_metrics *metrics);
/* Reports what waits, and gives the device's counters back. */
void ranges_destroy(struct ranges *ranges, struct agent_thread *thread);
/* The same where CUPTI must not be called: what waits is reported as missing. */
void ranges_abandon(struct ranges *ranges, struct agent_thread *thread);

/*
 * Around one launch in the context, which is current. No other work may be issued to it meanwhile.
 * Both wait for all its work. `correlation` is the launch's, or 0 if it did not run.
 */
bool ranges_begin(struct ranges *ranges);
void ranges_end(struct ranges *ranges, struct agent_thread *thread, uint64_t correlation);

/* When the open batch began, or NONE64. While one is open, only measured kernels may be issued. */
uint64_t ranges_open_since(const struct ranges *ranges);

/* Closes the batch, if one is open, and reports its values. It waits for all the context's work. */
void ranges_close(struct ranges *ranges, struct agent_thread *thread);
