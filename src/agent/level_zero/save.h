/*
 * A list may reset an event, or signal a counter-based one anew, before the host has read its
 * times. A query that is appended first copies them to our memory.
 */
#pragma once

#include "agent/level_zero/call.h"

/* For a `before` of an append to `call->list`. It saves the times of that list's own command. */
void l0_save_times(struct l0_call *call, struct l0_event *event);
