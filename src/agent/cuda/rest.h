/* Turns the hooks on launches, copies, waits and signals off while nothing needs them. */
#pragma once

#include <stdbool.h>

#include "agent/cuda/roles.h"
#include "agent/thread.h"

/* The namesakes of a struct agent_source's. All hooks begin on, and the last ends the switching. */
void cuda_rest_start(void);
void cuda_rest_stop(void);
void cuda_rest_poll(void);
void cuda_rest_detach(void);

/* At both sites of a call that begins or ends a capture, whose launches make graph nodes. */
void cuda_rest_follow_capture(enum cuda_role role, const CUpti_CallbackData *call);

/* At both sites of a call whose hook can rest. It takes both or neither. No lock. */
bool cuda_rest_takes(const struct agent_thread *thread, const CUpti_CallbackData *call);
