/* The agent's own timestamp events: for each context, as many as were ever in use at once. */
#pragma once

#include "agent/level_zero/event.h"

/* Unsignalled, with one reference. NULL when none can be had, which is said once. */
struct l0_event *l0_own_event_take(ze_context_handle_t context);

/* The same, with `saved` pointing to memory that the context's devices can write. */
struct l0_event *l0_own_event_take_for_query(ze_context_handle_t context);

/* For l0_event_release(). */
void l0_own_event_give_back(struct l0_event *event);

/* Nothing may refer to them any more. */
void l0_own_events_destroy(ze_context_handle_t context);

/* Those of each context in which no list or command has one. */
void l0_own_events_destroy_idle(void);
