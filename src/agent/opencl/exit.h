/* Commands that are still unfinished when the program exits. */
#pragma once

#include <stdint.h>

#include "agent/thread.h"

/* Call it when a thread enqueues. */
void opencl_exit_watch(const struct agent_thread *thread);

/* The last chance to call the runtime. What has not finished then stays unfinished. */
void opencl_exit_early(void);

/* For struct agent_source. */
void opencl_exit_finish(uint64_t deadline);
