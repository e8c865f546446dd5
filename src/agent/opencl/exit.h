/* Commands that are still unfinished when the program exits. */
#pragma once

#include <stdint.h>

#include "agent/thread.h"

/* Call it when a thread enqueues. */
void opencl_exit_watch(const struct agent_thread *thread);

/* For struct agent_source. */
void opencl_exit_finish(uint64_t deadline);
