/* Command queues, the running of regular lists, and the program's waits. */
#pragma once

#include "agent/level_zero/call.h"

void l0_after_queue_create(struct l0_call *call);
void l0_before_queue_destroy(struct l0_call *call);
void l0_before_fence_destroy(struct l0_call *call);
void l0_before_context_destroy(struct l0_call *call);

void l0_before_execute(struct l0_call *call);
void l0_after_execute(struct l0_call *call);
/* The same on an immediate list. */
void l0_before_append_lists(struct l0_call *call);
void l0_after_append_lists(struct l0_call *call);

void l0_after_queue_wait(struct l0_call *call);
void l0_after_list_wait(struct l0_call *call);
void l0_after_fence_wait(struct l0_call *call);
void l0_after_event_wait(struct l0_call *call);
void l0_after_device_wait(struct l0_call *call);
