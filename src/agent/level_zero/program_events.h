/* The program's events and pools. Its ordinary pools are given timestamps, unknown to it. */
#pragma once

#include "agent/level_zero/call.h"
#include "agent/level_zero/event.h"

/* NULL for one whose making we did not see, as one of another process's. */
struct l0_event *l0_program_event(ze_event_handle_t handle);

void l0_before_pool_create(struct l0_call *call);
void l0_after_pool_create(struct l0_call *call);
void l0_after_pool_get_flags(struct l0_call *call);
void l0_before_pool_destroy(struct l0_call *call);

void l0_after_event_create(struct l0_call *call);
void l0_after_counter_event_create(struct l0_call *call);
/* Intel's driver hands out a function that makes events, which the tracing layer never sees. */
void l0_after_get_extension_function(struct l0_call *call);
void l0_before_event_destroy(struct l0_call *call);

void l0_before_host_reset(struct l0_call *call);
void l0_before_host_signal(struct l0_call *call);
void l0_after_host_signal(struct l0_call *call);
