/* Which launches get hardware counters, and when. Without --counters, all of these do nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/library.h"
#include "agent/cuda/roles.h"
#include "agent/thread.h"

/* Before the hooks are on. */
void cuda_counters_init(void);

/*
 * Around a call that has a role, and outside what is recorded of it. `correlation` is 0 unless the
 * call issued work.
 */
void cuda_counters_enter(struct agent_thread *thread, enum cuda_role role,
                         const CUpti_CallbackData *call);
void cuda_counters_exit(struct agent_thread *thread, enum cuda_role role,
                        const CUpti_CallbackData *call, uint64_t correlation);

/* Between those two: whether the call is a launch that is being measured. */
bool cuda_counters_are_on(const CUpti_CallbackData *call);

/* In place of either, when the agent records no more. A call that was under way lets go. */
void cuda_counters_pass(const CUpti_CallbackData *call);

void cuda_counters_remove_context(struct agent_thread *thread, CUcontext context);

/* CUPTI has shut down or the recording has failed: no further launch is measured. */
void cuda_counters_abandon(void);

/*
 * The window has closed. False while a measurement goes on, for which it waits a second at most:
 * launches must then stay hooked.
 */
bool cuda_counters_stop(bool may_wait);

/* After the recording, where parting.h allows it: gives the GPU's counters back. */
void cuda_counters_release(void);

/* The namesakes of a struct agent_source's. */
void cuda_counters_detach(void);
void cuda_counters_poll(void);
void cuda_counters_finish(uint64_t deadline);
