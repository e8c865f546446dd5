/* Whether the calling thread has its process to itself, as the kernel tells it. */
#pragma once

#include <stdbool.h>

/*
 * True if every other thread sleeps with no time limit where only a thread of this process can wake
 * it, as on a condition variable. Then none runs before the caller, a signal handler or a thread
 * that `is_exempt` by its name has woken it. False also where /proc does not say.
 */
bool sleepers_are_all_others(bool (*is_exempt)(const char *name));
