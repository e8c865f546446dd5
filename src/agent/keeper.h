/* The agent's own thread: it shows the collector that the program lives, obeys it, and polls
 * sources. */
#pragma once

/* Returns once the thread holds agent_alive; 0 or a negative errno. */
int keeper_start(void);

/* Lets it begin polling, or end if the recording did not start. */
void keeper_release(void);

/* Has the thread call agent_close(), and waits a bounded time for it. Safe in a signal handler. */
void keeper_close_recording(void);
