/* Processes of other runs of the same program, which lend a run their PC samples and counters. */
#pragma once

#include "analysis/run.h"

/* Adds the samples of the run's guests. `sites` are those of all its own processes. */
void guests_join(struct run *run, const struct launch_sites *sites);
