/* When each context is sampled. Without --pc-sampling or --light, all of these do nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/library.h"
#include "agent/cuda/roles.h"
#include "agent/thread.h"

/* Before the hooks are on. Returns whether sampling is wanted and CUPTI has it. */
bool cuda_sampling_init(void);

/*
 * Around a call that has a role, and outside what is recorded of it. `did_run` is false for a
 * launch that failed or was captured.
 */
void cuda_sampling_enter(struct agent_thread *thread, enum cuda_role role,
                         const CUpti_CallbackData *call);
void cuda_sampling_exit(struct agent_thread *thread, enum cuda_role role,
                        const CUpti_CallbackData *call, bool did_run);

void cuda_sampling_add_context(CUcontext context);
void cuda_sampling_remove_context(struct agent_thread *thread, CUcontext context);

/* CUPTI has shut down, and must not be called again. */
void cuda_sampling_abandon(void);

/* The namesakes of a struct agent_source's. */
void cuda_sampling_stop(void);
void cuda_sampling_detach(void);
void cuda_sampling_poll(void);
void cuda_sampling_finish(void);
void cuda_sampling_region_edge(struct agent_thread *thread);
void cuda_sampling_sample(struct agent_thread *thread);
