/* The attached sources, for the life cycle. agent_attach() adds to them. */
#pragma once

#include "agent/thread.h"

/* Enters the agent, if it is recording, and takes the lock under which windows open and close. */
struct agent_visit sources_lock(void);
void sources_unlock(struct agent_visit visit);

/* With the lock held. */
void sources_start(void);
void sources_stop(void);

void sources_poll(void);
void sources_detach(void);
void sources_region_edge(struct agent_thread *thread);
void sources_sample(void);

/* Lets each source finish, once, within a bounded time. */
void sources_finish(void);

/* A forked child has none of the vendors' threads, so it must not call their libraries. */
void sources_forget_after_fork(void);
