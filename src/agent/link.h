/* The agent's end of the shared memory, and its collector. Failures are told to the user here. */
#pragma once

#include <stdbool.h>

#include "wire/ring.h"

/* Valid once link_create() has succeeded; never unmapped, because threads may still write. */
extern struct wire_shared *agent_shared;

/* Takes the loader's lock, so call it before taking any other. */
void link_find_executable(void);

/* Returns the memory's descriptor, or -1. */
int link_create(void);

/* Starts the collector and waits until it has opened the trace. */
bool link_start_collector(int memory);

/* Whether a loss that is counted now will reach the trace. */
bool link_is_collecting(void);

/* False once the collector has failed or died. */
bool link_check_collector(void);

/*
 * Has the kernel fill in the pages of each ring that has come into real use, which would otherwise
 * stop its thread at every page. Only the keeper calls it.
 */
void link_prepare_rings(void);

/* After `agent_finished` was set: waits a bounded time for the collector to close the trace. */
void link_close(void);
