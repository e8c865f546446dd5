/* Commands as they are appended to a list. */
#pragma once

#include "agent/level_zero/call.h"

/* For a function with `signal`. It appends work if it has `describe` too. */
void l0_before_append(struct l0_call *call);
void l0_after_append(struct l0_call *call);

/* Signals `call->displaced` after the command. It needs no lock. */
void l0_append_signal_displaced(const struct l0_call *call);

void l0_before_append_signal(struct l0_call *call);
void l0_after_append_signal(struct l0_call *call);
void l0_after_append_wait(struct l0_call *call);
void l0_before_append_reset(struct l0_call *call);
void l0_after_append_reset(struct l0_call *call);

/* The halves of l0_after_append(), for a call that appends something between them. */
void l0_append_waits(struct l0_call *call);
void l0_append_signal(struct l0_call *call);
