/* Keeps loaded objects mapped, for one thread that looks at code which is not on its own stack. */
#pragma once

/* Once the recording has started, and well before the first hold. */
void hold_init(void);

/*
 * Runs `work` while dlopen() and dlclose() wait; or, during a fork, does not run it. Call it with
 * no lock held.
 */
void hold_objects(void (*work)(void *context), void *context);
