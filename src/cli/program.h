/* Runs the user's program as if kernpath were not between it and its caller. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Fails where program_run() would for a missing or unrunnable file, and runs nothing. */
struct error *program_check(const char *name);

/*
 * Returns when the program has ended, with its status as waitpid() gives it, or fails if it could
 * not start. The caller has no stdin or stdout afterwards, and all its signals are blocked. That
 * holds already in `on_start`, which may be NULL and runs once the program has started.
 */
struct error *program_run(char **argv, void (*on_start)(void *context), void *context,
                          int *wait_status);

/* The exit status that a shell has for an error of these two: 126 or 127, or else kernpath's own.
 */
int program_error_status(const struct error *error);

/* Sleeps after program_run(). False when a signal asks kernpath to stop waiting. */
bool program_pause(uint64_t ns);
