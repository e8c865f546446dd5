/*
 * The driver's graphs. A list that is being captured runs nothing, so its commands get no timers.
 * Any list that waits for an event that such a command signals is captured too, until the first
 * list's capture ends.
 */
#pragma once

#include "agent/level_zero/call.h"

/*
 * The capture that a command for `list` goes into, or 0. `waits` is the argument that counts the
 * events that it waits for, or 0 if it has none.
 */
uint64_t l0_capture_of(const struct l0_call *call, const struct l0_list *list, size_t waits);

/* The command went into `call->capture`. `signal` may be NULL. */
void l0_capture_note(const struct l0_call *call, ze_event_handle_t signal);

void l0_after_capture_begin(struct l0_call *call);
void l0_after_capture_end(struct l0_call *call);
