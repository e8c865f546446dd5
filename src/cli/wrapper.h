/* What `record` and `trace` do before and after they run their program. */
#pragma once

#include "cli/recording.h"

/* Makes the programs that this process starts record into `trace`, which is claimed already. */
struct error *wrapper_set_variables(struct recording recording, const char *trace);

/* An empty value unsets it. */
void wrapper_set_variable(const char *name, const char *value);

/*
 * After program_run(): waits until the processes with this tag that have ended are stored in full.
 * False if that took too long or was interrupted.
 */
bool wrapper_wait_for_collectors(const char *trace, const char *tag);

/* The exit status to end with, as a shell would give it. */
int wrapper_exit_status(int wait_status);

/* Says how the program ended, unless it succeeded, and returns wrapper_exit_status(). */
int wrapper_report_ending(const char *name, int wait_status, bool quiet);
