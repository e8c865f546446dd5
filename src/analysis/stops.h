/* Warnings on how recordings ended early: why, and from when work is not known to have finished. */
#pragma once

#include "analysis/run.h"

/* Warns of the processes in a trace that left a stop note and no segment. */
void stops_warn_of_unrecorded(struct run *run, const char *trace);

/* What went wrong and the fix, for a stop note's errno. The caller frees it. */
char *stop_explanation(int code);

/* For how long before its trace stops it is unknown whether work finished; NONE64 if no source
 * says. */
uint64_t process_unknown_ns(const struct run_process *process);

/* Warns if that is longer than a report promises. */
void stops_warn_of_unknown_completions(struct run *run);
