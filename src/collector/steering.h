/* Tells the agent when to record, and the collector when a request is due its answer. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "collector/joiner.h"
#include "trace/control.h"
#include "wire/ring.h"

/* The wall time that --delay and --duration count from, if not from each process's own start. */
#define STEERING_ORIGIN_VARIABLE "KERNPATH_PROGRAM_START"

struct steering;

/*
 * Gives the first order before it returns. A host time plus `time_offset` is a trace time. The
 * writer outlives it.
 */
struct error *steering_create(struct wire_shared *shared, struct trace_writer *writer,
                              int64_t time_offset, struct steering **result);
void steering_destroy(struct steering *steering);

/* After each round, which joined all before host time `until`. Gives each answer once. */
bool steering_take_due(struct steering *steering, const struct joiner *joiner, uint64_t until,
                       struct control_answer *answer);
