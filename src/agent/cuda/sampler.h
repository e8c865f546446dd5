/*
 * CUPTI's PC sampler of one context. One thread at a time uses it. A failure is told to the user,
 * and the sampler then does nothing more. With a null `thread`, nothing is reported.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/library.h"
#include "agent/thread.h"

struct sampler;

/* NULL if the context cannot be sampled. It calls only CUPTI, and starts nothing. */
struct sampler *sampler_create(CUcontext context);

/* Reports what CUPTI still holds. It is best stopped first, and it waits for the context. */
void sampler_destroy(struct sampler *sampler, struct agent_thread *thread);

/* None of these four may be called while a stream is being captured. `device` is a wire id. */
void sampler_start(struct sampler *sampler, struct agent_thread *thread, uint32_t device);
void sampler_stop(struct sampler *sampler, struct agent_thread *thread);
/* Waits for the context, reports all its samples, and goes on. */
void sampler_flush(struct sampler *sampler, struct agent_thread *thread);
/* Waits for all the context's work. */
void sampler_wait(const struct sampler *sampler);

/* Reports the samples that are ready, which lag by CUPTI's sleep. Stopping reports all. */
void sampler_drain(struct sampler *sampler, struct agent_thread *thread);

/* The device's buffer ran over, and it samples again only after the next start. */
bool sampler_has_overflowed(const struct sampler *sampler);
