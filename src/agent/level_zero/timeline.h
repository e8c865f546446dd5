/*
 * The device timeline's lock and life cycle. The lock guards all that devices, kernels, events,
 * pools, lists and queues know. It is held over the driver's queries, and never over a wait.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Fails once the program is exiting, when the handles that we know may be dead. */
bool l0_timeline_lock(void);
void l0_timeline_unlock(void);

/* For a hook that has let go of the lock. It always gets it back, and tells if it may go on. */
bool l0_timeline_relock(void);

/* Call it once on each thread that makes a traced call. */
void l0_timeline_watch_thread(void);

/* For struct agent_source. */
void l0_timeline_poll(void);
void l0_timeline_finish(uint64_t deadline);
