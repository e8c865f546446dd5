/*
 * The moment at which CUPTI can be shut down, or its counters given back, after the recording.
 * The first two follow the program from its start, whether or not the agent records.
 */
#pragma once

#include <stdbool.h>

#include "agent/cuda/functions.h"

void cuda_parting_note_context(void);
/* At both sites of a call that has a `watch`. */
void cuda_parting_note_call(const struct cuda_function *function, const CUpti_CallbackData *call);

/* The agent's own threads have made their last call to CUPTI. `action` runs at most once. */
void cuda_parting_begin(void (*action)(void));

/* On the thread that has CUDA to itself, when it has waited for work. */
void cuda_parting_try(void);
