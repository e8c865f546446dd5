/*
 * A hook costs some 300 ns inside CUPTI even if it does nothing, so the frequent ones are on only
 * in a window and while a stream is being captured.
 *
 * CUPTI decides at each site of a call whether to report it. A hook that went off in mid-call would
 * leave the call open for good, with the sampler's lock held. So a thread marks itself busy before
 * it takes a call, and hooks go off only when no more calls are taken and no thread is busy. Both
 * sides write their flag and then read the other's, in sequential consistency. Calls are taken only
 * once all hooks are on, so a busy thread sees entries and exits in pairs.
 */
#include "agent/cuda/rest.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/cuda/functions.h"
#include "agent/link.h"
#include "base/clock.h"

/* Switching takes time too. After shorter windows it is left to the next poll. */
#define SHORTEST_WAKE_NS (20 * NS_PER_MS)

/* Guards the five below and the switching, which CUPTI wants done by one thread at a time. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_in_window, has_detached, are_hooks_on = true;
static uint32_t open_captures;
static uint64_t rest_after;

static atomic_bool is_taking_calls;

/* By ring. Only that ring's thread writes it. */
static struct {
    alignas(WIRE_CACHE_LINE) atomic_bool is_busy;
} threads[WIRE_MAX_RINGS];

/* How many calls this thread has taken that have not returned. */
static _Thread_local uint32_t depth;

static bool is_any_thread_busy(void)
{
    uint32_t count = MIN_OF(atomic_load(&agent_shared->rings_used), (uint32_t)WIRE_MAX_RINGS);
    for (uint32_t ring = 0; ring < count; ring++) {
        if (threads[ring].is_busy)
            return true;
    }
    return false;
}

/* With the lock held, which it releases. */
static void switch_and_unlock(void)
{
    bool are_needed = is_in_window || open_captures;
    if (are_needed && !are_hooks_on && !has_detached) {
        are_hooks_on = cuda_functions_switch(true);
        rest_after = clock_now() + SHORTEST_WAKE_NS;
    }
    is_taking_calls = are_needed && are_hooks_on;
    if (!are_needed && are_hooks_on && !has_detached && clock_now() >= rest_after &&
        !is_any_thread_busy()) {
        cuda_functions_switch(false);
        are_hooks_on = false;
    }
    pthread_mutex_unlock(&lock);
}

static void set_flag(bool *flag, bool value)
{
    pthread_mutex_lock(&lock);
    *flag = value;
    switch_and_unlock();
}

void cuda_rest_start(void)
{
    set_flag(&is_in_window, true);
}

void cuda_rest_stop(void)
{
    set_flag(&is_in_window, false);
}

void cuda_rest_poll(void)
{
    pthread_mutex_lock(&lock);
    switch_and_unlock();
}

void cuda_rest_detach(void)
{
    set_flag(&has_detached, true);
}

void cuda_rest_follow_capture(enum cuda_role role, const CUpti_CallbackData *call)
{
    pthread_mutex_lock(&lock);
    if (call->callbackSite == CUPTI_API_ENTER)
        open_captures += role == ROLE_BEGIN_CAPTURE;
    else if (open_captures)
        open_captures -= cuda_has_ended_capture(role, call);
    switch_and_unlock();
}

bool cuda_rest_takes(const struct agent_thread *thread, const CUpti_CallbackData *call)
{
    atomic_bool *is_busy = &threads[thread->ring_index].is_busy;
    if (call->callbackSite == CUPTI_API_EXIT) {
        if (!depth)
            return false;
        if (--depth == 0)
            atomic_store_explicit(is_busy, false, memory_order_release);
        return true;
    }
    if (!depth) {
        *is_busy = true;
        if (!is_taking_calls) {
            atomic_store_explicit(is_busy, false, memory_order_release);
            return false;
        }
    }
    depth++;
    return true;
}
