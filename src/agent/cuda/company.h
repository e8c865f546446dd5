/*
 * Whether one thread has CUDA to itself. The driver's hooks can go on at any time, but taking
 * anything away is safe only when no other thread can be in a call. On release 13.0, a hook that
 * goes off under another thread can abort the process, or leave all that thread's later calls with
 * one correlation id. cuptiFinalize() beside another thread's launches makes their kernels fault,
 * even from an exit callback as its header advises. Nor can a hook hold a thread up meanwhile: it
 * would return into what was taken away. So no other thread may be able to make a call at all.
 */
#pragma once

#include <stdbool.h>

/* At the entry of every hooked call, whether or not the agent records. No lock. */
void cuda_company_enter(void);

/* At its exit. True if the thread is now in no call, and no other has used CUDA but helpers. */
bool cuda_company_exit(void);

/* For that thread: no helper is in a hooked call, and this is not a forked child. */
bool cuda_company_is_idle(void);

/* The same, and the program's other threads sleep until this one wakes them. */
bool cuda_company_is_away(void);
