/* Finds the processes that a run's traces hold. */
#pragma once

#include "analysis/run.h"

/*
 * Fills in the run's `processes` and `guests`, with their identities alone, and its `base_time` and
 * `roster`. A folder that cannot be read is a warning, unless none can.
 */
struct error *roster_read(struct run *run, const char *const *traces, size_t count);
