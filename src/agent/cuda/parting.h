/*
 * Shutting CUPTI down once the recording has ended, which alone removes the cost of its records.
 * The first two follow the program from its start, whether or not the agent records.
 */
#pragma once

#include <stdbool.h>

#include "agent/cuda/functions.h"

void cuda_parting_note_context(void);
/* At both sites of a call that has a `watch`. */
void cuda_parting_note_call(const struct cuda_function *function, const CUpti_CallbackData *call);

/* The agent's own threads have made their last call to CUPTI. */
void cuda_parting_begin(void);

/* On the thread that has CUDA to itself, when it has waited for work. True once it is done. */
bool cuda_parting_try(void);
