/* The attached sources, for the life cycle. agent_attach() adds to them. */
#pragma once

void sources_poll(void);
void sources_stop(void);

/* Lets each source finish, once, within a bounded time. */
void sources_finish(void);

/* A forked child has none of the vendors' threads, so it must not call their libraries. */
void sources_forget_after_fork(void);
