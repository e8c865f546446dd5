#include "agent/cuda/handles.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/cuda/devices.h"
#include "agent/define.h"
#include "base/hash.h"
#include "base/map.h"

enum handle_kind {
    HANDLE_CONTEXT = 1,
    HANDLE_STREAM,
    HANDLE_PER_THREAD_STREAM,
    HANDLE_KERNEL,
    HANDLE_KNOWN_KERNEL,
};

/* Tells a stored 0 from an absent key. */
#define KNOWN (UINT64_C(1) << 32)

struct answers {
    /* By a 64-bit hash of the handle's kind, the handle and what else the answer depends on. */
    struct map ids;
    uint64_t generation;
};

static _Thread_local struct answers thread_answers;
static pthread_key_t cleanup_key;
static bool has_cleanup_key;
static _Atomic uint64_t generation = 1;

static void clear(void *answers)
{
    map_deinit(&((struct answers *)answers)->ids);
    *(struct answers *)answers = (struct answers){0};
}

void cuda_handles_init(void)
{
    has_cleanup_key = pthread_key_create(&cleanup_key, clear) == 0;
}

void cuda_handles_forget(void)
{
    generation++;
}

static struct map *current_ids(void)
{
    struct answers *answers = &thread_answers;
    uint64_t current = generation;
    if (UNLIKELY(answers->generation != current)) {
        clear(answers);
        answers->generation = current;
        if (has_cleanup_key)
            pthread_setspecific(cleanup_key, answers);
    }
    return &answers->ids;
}

static uint64_t key_of(enum handle_kind kind, const void *handle, uint64_t qualifier)
{
    return hash_mix(hash_mix(hash_mix(0, kind), (uintptr_t)handle), qualifier);
}

static uint32_t remember(uint64_t key, uint32_t id)
{
    /* Without memory the answer is looked up again next time. */
    bool is_kept = map_try_put(current_ids(), key, KNOWN | id);
    (void)is_kept;
    return id;
}

static bool find_ordinal(const CUpti_CallbackData *call, uint32_t *ordinal)
{
    return call->context && cupti.GetDeviceId(call->context, ordinal) == CUPTI_SUCCESS;
}

uint32_t cuda_handles_device(const CUpti_CallbackData *call)
{
    uint64_t key = key_of(HANDLE_CONTEXT, call->context, call->contextUid);
    uint64_t known = map_get(current_ids(), key);
    if (LIKELY(known))
        return (uint32_t)known;
    uint32_t ordinal;
    return remember(key, find_ordinal(call, &ordinal) ? cuda_device_describe(ordinal) : 0);
}

uint32_t cuda_handles_queue(const CUpti_CallbackData *call, CUstream stream, bool per_thread)
{
    enum handle_kind kind = per_thread ? HANDLE_PER_THREAD_STREAM : HANDLE_STREAM;
    uint64_t key = key_of(kind, stream, call->contextUid);
    uint64_t known = map_get(current_ids(), key);
    if (LIKELY(known))
        return (uint32_t)known;

    uint32_t ordinal;
    uint32_t number;
    if (!find_ordinal(call, &ordinal))
        return 0;
    cuda_device_describe(ordinal);
    /* It fails for a stream of another context. The work's record still has the right one. */
    if (cupti.GetStreamIdEx(call->context, stream, per_thread, &number) != CUPTI_SUCCESS)
        return remember(key, 0);
    return remember(key, cuda_queue(ordinal, call->contextUid, number));
}

uint32_t cuda_handles_kernel(const CUpti_CallbackData *call, CUfunction function)
{
    uint64_t key = key_of(HANDLE_KERNEL, function, (uintptr_t)call->symbolName);
    uint64_t known = map_get(current_ids(), key);
    return LIKELY(known) ? (uint32_t)known
                         : remember(key, cuda_handles_name_kernel(function, call->symbolName));
}

uint32_t cuda_handles_known_kernel(const void *handle)
{
    return (uint32_t)map_get(current_ids(), key_of(HANDLE_KNOWN_KERNEL, handle, 0));
}

uint32_t cuda_handles_name_kernel(const void *handle, const char *name)
{
    return remember(key_of(HANDLE_KNOWN_KERNEL, handle, 0), define_string(name));
}
