/*
 * A hook costs some 300 ns inside CUPTI even if it does nothing. So the frequent ones go on with
 * the first window, and off again after each where company.h says that this is safe.
 */
#pragma once

#include <stdbool.h>

#include "agent/cuda/library.h"

/* The namesakes of a struct agent_source's. */
void cuda_rest_start(void);
void cuda_rest_stop(void);

/* On the thread that has CUDA to itself, between two calls. */
void cuda_rest_if_due(void);

/* cuptiGetCallbackState(), at a time when no hook is being switched. */
CUptiResult cuda_rest_is_hooked(CUpti_CallbackId driver_callback, uint32_t *is_hooked);

/* At both sites of a call that only a window needs. It takes both or neither. No lock. */
bool cuda_rest_takes(const CUpti_CallbackData *call);
