/*
 * Workers: processes that end with no exit handlers in a healthy run. A child that was forked and
 * never called exec leaves by _exit, and Python's pools end their workers with SIGTERM.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Finds out whether this process is one, once a recording has started. Call it with no lock held.
 */
void worker_init(void);

/*
 * For a source that learns of finished work only by asking, after the program has waited for a
 * device. In a worker this calls `ask`, unless such calls have had their share of the time.
 */
void worker_after_wait(void (*ask)(void));
