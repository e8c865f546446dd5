/* Sends the device code that a program loads to the collector, which keeps what gets sampled. */
#pragma once

#include "agent/cuda/library.h"
#include "agent/thread.h"

/* In the callback on a loaded module, the only time that its bytes can be read. */
void cuda_cubins_send(struct agent_thread *thread, const CUpti_ModuleResourceData *module);
