/*
 * cuptiFinalize() waits for every kernel, also for one that never ends, and it must have no
 * company. So it is called only when all streams are seen to be idle and stay so for a moment. A
 * program that never is in that state keeps CUPTI, and with it what it costs between windows.
 */
#include "agent/cuda/parting.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/cuda/buffers.h"
#include "agent/cuda/company.h"
#include "base/clock.h"
#include "base/map.h"

/* Earlier releases have crashed on graphs, then or when a profiler started them again. */
#define FIRST_SAFE_VERSION 130000
#define RETRY_NS (100 * NS_PER_MS)
/* In which a helper that is between two launches would make the next. */
#define QUIET_NS (10 * NS_PER_MS)

/* Guards the streams. Only calls that have succeeded take it, so no forked child does. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map streams;
static atomic_bool has_lost_track;
static _Atomic uint32_t contexts;
static _Atomic int32_t open_captures;

static __typeof__(&cuStreamQuery) query_stream;
/* 0 unless it is wanted. */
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

void cuda_parting_begin(void)
{
    if (cupti.version >= FIRST_SAFE_VERSION)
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

static bool stays_idle(void)
{
    if (!are_streams_idle() || cupti.ActivityFlushAll(0) != CUPTI_SUCCESS ||
        cuda_buffers_held_since() != NONE64)
        return false;
    sleep_for(QUIET_NS);
    return cuda_buffers_held_since() == NONE64 && cuda_company_is_away();
}

bool cuda_parting_try(void)
{
    uint64_t due = next_try;
    if (LIKELY(!due) || clock_now() < due)
        return false;
    /* Also keeps the queries below from coming back here. */
    next_try = 0;
    if (contexts != 1 || has_lost_track)
        return false;
    if (open_captures || !cuda_company_is_away() || !stays_idle()) {
        next_try = clock_now() + RETRY_NS;
        return false;
    }
    cupti.Finalize();
    return true;
}
