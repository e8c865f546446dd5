/* The program's API calls. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/library.h"
#include "agent/thread.h"

/* The entry to or the exit from a function of the driver or the runtime. */
void cuda_calls_handle(struct agent_thread *thread, CUpti_CallbackDomain domain,
                       CUpti_CallbackId callback, const CUpti_CallbackData *data);

/* This thread made a graph node. Returns whether a recorded call is open to charge it to. */
bool cuda_calls_note_node(void);
