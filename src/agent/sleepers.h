/* Whether the calling thread has its process to itself, as the kernel tells it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct other_thread {
    char name[16];
    /* Its stack pointer and next instruction if it is in a system call, and else 0. */
    uint64_t sp, pc;
};

typedef bool sleepers_exemption(const struct other_thread *thread);

/*
 * True if every other thread sleeps with no time limit where only a thread of this process can wake
 * it, as on a condition variable. Then none runs before the caller, a signal handler or a thread
 * that `is_exempt` has woken it. False also where /proc does not say.
 */
bool sleepers_are_all_others(sleepers_exemption *is_exempt);
