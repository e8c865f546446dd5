#include "agent/cuda/rest.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/cuda/company.h"
#include "agent/cuda/functions.h"
#include "base/clock.h"

/* Switching takes 0.1 ms, so between short windows that come fast the hooks stay on. */
#define SHORTEST_WAKE_NS (10 * NS_PER_MS)

/* CUPTI wants one thread at a time to switch hooks or ask about them. Also guards `woke_at`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t woke_at;

/* Set only once all hooks are on, so that a call which is taken has all that is nested in it. */
static atomic_bool is_taking_calls;
/* When the hooks may go off; 0 in a window, and once they have. */
static _Atomic uint64_t due_at;

/* How many calls this thread has taken that have not returned. */
static _Thread_local uint32_t depth;

void cuda_rest_start(void)
{
    pthread_mutex_lock(&lock);
    if (!atomic_exchange(&due_at, 0))
        woke_at = clock_now();
    is_taking_calls = cuda_functions_wake();
    pthread_mutex_unlock(&lock);
}

void cuda_rest_stop(void)
{
    pthread_mutex_lock(&lock);
    if (atomic_exchange(&is_taking_calls, false))
        due_at = woke_at + SHORTEST_WAKE_NS;
    pthread_mutex_unlock(&lock);
}

void cuda_rest_if_due(void)
{
    uint64_t due = due_at;
    if (LIKELY(!due) || clock_now() < due || !cuda_company_is_away())
        return;
    pthread_mutex_lock(&lock);
    if (atomic_exchange(&due_at, 0))
        cuda_functions_rest();
    pthread_mutex_unlock(&lock);
}

CUptiResult cuda_rest_is_hooked(CUpti_CallbackId driver_callback, uint32_t *is_hooked)
{
    pthread_mutex_lock(&lock);
    CUptiResult result = cupti.GetCallbackState(is_hooked, cupti.subscriber,
                                                CUPTI_CB_DOMAIN_DRIVER_API, driver_callback);
    pthread_mutex_unlock(&lock);
    return result;
}

bool cuda_rest_takes(const CUpti_CallbackData *call)
{
    bool is_entry = call->callbackSite == CUPTI_API_ENTER;
    if (!depth && !(is_entry && is_taking_calls))
        return false;
    depth = is_entry ? depth + 1 : depth - 1;
    return true;
}
