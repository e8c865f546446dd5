/* With no timeline no record of a launch's work will come, so the launch stands for it. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/details.h"

/* For a launch that ran. `call` has what the recorded call began with. */
void cuda_launch_count(struct agent_thread *thread, const struct cuda_driver_call *launch,
                       const struct call *call, bool awaits_counters);
