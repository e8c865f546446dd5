/*
 * cuptiFinalize() waits for every kernel, also for one that never ends, and it must have no
 * company. Giving the counters back is held to the same rules. So either is done only when all
 * streams are seen to be idle. A program that never is in that state stays as it is between
 * windows.
 */
#include "agent/cuda/parting.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/cuda/buffers.h"
#include "agent/cuda/company.h"
#include "agent/settings.h"
#include "base/clock.h"
#include "base/map.h"

#define RETRY_NS (100 * NS_PER_MS)

/* Guards the streams. Only calls that have succeeded take it, so no forked child does. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map streams;
static atomic_bool has_lost_track;
static _Atomic uint32_t contexts;
static _Atomic int32_t open_captures;

static __typeof__(&cuStreamQuery) query_stream;
static void (*part)(void);
/* 0 unless it is wanted. `part` is set before it. */
static _Atomic uint64_t next_try;

void cuda_parting_note_context(void)
{
    contexts++;
}

static void note_stream(enum cuda_watch watch, const void *parameters)
{
    pthread_mutex_lock(&lock);
    if (watch == WATCH_STREAM_ENDS)
        map_remove(&streams,
                   map_value_of(((const cuStreamDestroy_v2_params *)parameters)->hStream));
    else if (!map_try_put(&streams,
                          map_value_of(*((const cuStreamCreate_params *)parameters)->phStream), 1))
        has_lost_track = true;
    pthread_mutex_unlock(&lock);
}

void cuda_parting_note_call(const struct cuda_function *function, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER)
        open_captures += function->role == ROLE_BEGIN_CAPTURE;
    else if (function->watch == WATCH_CAPTURE)
        open_captures -= cuda_has_ended_capture(function->role, call);
    else if (function->watch != WATCH_THREAD &&
             *(const CUresult *)call->functionReturnValue == CUDA_SUCCESS)
        note_stream(function->watch, call->functionParams);
}

void cuda_parting_begin(void (*action)(void))
{
    part = action;
    next_try = clock_now();
}

/* Work from before the first window has no record, so only the streams can tell of it. */
static bool are_streams_idle(void)
{
    if (!query_stream)
        query_stream = CUDA_DRIVER_FUNCTION(cuStreamQuery);
    bool are_idle = query_stream && query_stream(CU_STREAM_LEGACY) == CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    size_t position = 0;
    for (const struct map_entry *entry; are_idle && (entry = map_next(&streams, &position));)
        are_idle = query_stream(map_pointer_of(entry->key)) == CUDA_SUCCESS;
    pthread_mutex_unlock(&lock);
    return are_idle;
}

static bool is_device_idle(void)
{
    return are_streams_idle() &&
           (!settings_have_timeline(&agent_settings) ||
            (cupti.ActivityFlushAll(0) == CUPTI_SUCCESS && cuda_buffers_held_since() == NONE64));
}

void cuda_parting_try(void)
{
    uint64_t due = next_try;
    if (LIKELY(!due) || clock_now() < due)
        return;
    /* Also keeps the queries below from coming back here. */
    next_try = 0;
    if (contexts != 1 || has_lost_track)
        return;
    /* The other threads are looked at last: a host function on a stream could still wake one. */
    if (!open_captures && cuda_company_is_idle() && is_device_idle() && cuda_company_is_away())
        part();
    else
        next_try = clock_now() + RETRY_NS;
}
