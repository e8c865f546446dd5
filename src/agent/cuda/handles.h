/*
 * What an API call's handles stand for, as wire ids; 0 when that is not known. Each thread keeps
 * its own answers, so only a handle's first use takes a lock.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/library.h"

void cuda_handles_init(void);

/* A stream or a module is going, and its handles may come back with another meaning. */
void cuda_handles_forget(void);

/* The device of the call's context. */
uint32_t cuda_handles_device(const CUpti_CallbackData *call);

/* `per_thread`: in this call the null stream is the thread's own. */
uint32_t cuda_handles_queue(const CUpti_CallbackData *call, CUstream stream, bool per_thread);

/* The name of the kernel that the call launches. */
uint32_t cuda_handles_kernel(const CUpti_CallbackData *call, CUfunction function);

/* For other calls: the name under which this thread last launched or looked up a handle. */
uint32_t cuda_handles_known_kernel(const void *handle);
uint32_t cuda_handles_name_kernel(const void *handle, const char *name);
