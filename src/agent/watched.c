#include "agent/watched.h"

#include <pthread.h>

struct watched_thread watched_threads[WIRE_MAX_RINGS];
_Atomic uint32_t watched_is_awaited;
static _Atomic uint32_t count;

uint32_t watched_count(void)
{
    return atomic_load(&count);
}

void watched_add(struct agent_thread *thread)
{
    struct watched_thread *watched = thread->watched = &watched_threads[thread->ring_index];
    clockid_t cpu_clock = CLOCK_MONOTONIC;
    pthread_getcpuclockid(pthread_self(), &cpu_clock);
    watched->tid = thread->tid;
    watched->cpu_clock = cpu_clock;
    watched->pthread = (uintptr_t)pthread_self();

    uint32_t seen = atomic_load(&count);
    while (seen <= thread->ring_index &&
           !atomic_compare_exchange_weak(&count, &seen, thread->ring_index + 1))
        ;
}

void watched_remove(struct agent_thread *thread)
{
    if (thread->watched)
        thread->watched->quiet_since = 0;
}

void watched_forget_after_fork(void)
{
    for (; count > 0; count--)
        watched_threads[count - 1].quiet_since = 0;
    watched_is_awaited = false;
}

bool watched_await_call(uint64_t ns)
{
    watched_is_awaited = true;
    wire_wait(&watched_is_awaited, true, ns);
    return !atomic_exchange(&watched_is_awaited, false);
}

void watched_wake(void)
{
    if (atomic_exchange(&watched_is_awaited, false))
        wire_wake(&watched_is_awaited);
}
