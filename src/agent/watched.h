/*
 * What the threads that use a GPU tell the host sampler about themselves. It costs them a few plain
 * stores a call.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "agent/thread.h"

/* Its thread writes it. It is never freed, and serves one thread after another. */
struct watched_thread {
    /*
     * When its last call ended; 0 during a call, and when there is no thread. The release store
     * publishes the other members, which belong together if it is the same after they were read.
     */
    alignas(WIRE_CACHE_LINE) _Atomic uint64_t quiet_since;
    _Atomic uint32_t tid;
    _Atomic clockid_t cpu_clock;
    _Atomic uintptr_t pthread;
    /* At its last call: its PyThreadState, and the code of its outermost Python frame; or 0. */
    _Atomic uintptr_t python_state, python_root;
    /* For one of autograd's threads: whom it worked for, as in struct stack_caller. */
    _Atomic uint32_t caller_stack, caller_tid;
    _Atomic bool is_autograd;
};

/* By ring. Those from watched_count() on have never been used. */
extern struct watched_thread watched_threads[WIRE_MAX_RINGS];
uint32_t watched_count(void);

/* Sets thread->watched. */
void watched_add(struct agent_thread *thread);
void watched_remove(struct agent_thread *thread);
void watched_forget_after_fork(void);

/* Sleeps for `ns`; or returns true when a call ends in a window, or at watched_wake(). */
bool watched_await_call(uint64_t ns);
void watched_wake(void);

/* A futex, set during watched_await_call(). */
extern _Atomic uint32_t watched_is_awaited;

static inline void watched_call_begins(struct agent_thread *thread)
{
    if (thread->watched)
        atomic_store_explicit(&thread->watched->quiet_since, 0, memory_order_relaxed);
}

static inline void watched_call_ends(struct agent_thread *thread, uint64_t time)
{
    if (!thread->watched || thread->depth)
        return;
    atomic_store_explicit(&thread->watched->quiet_since, time, memory_order_release);
    if (UNLIKELY(atomic_load_explicit(&watched_is_awaited, memory_order_relaxed)) &&
        !thread->is_outside_window)
        watched_wake();
}
