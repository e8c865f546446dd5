#include "agent/sycl/functions.h"

#include <pthread.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "base/hash.h"

enum {
    /* Unified Runtime has some 220 functions. */
    SLOT_COUNT = 1024,
};

/* A slot is filled under `lock`, and its `hash` is stored last. */
static struct slot {
    _Atomic uint64_t hash;
    struct sycl_function function;
} slots[SLOT_COUNT];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The slot that has the hash, else the free one where it belongs, else NULL. */
static struct slot *find(uint64_t hash)
{
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        struct slot *slot = &slots[(hash + i) % SLOT_COUNT];
        uint64_t held = slot->hash;
        if (held == hash || !held)
            return slot;
    }
    return NULL;
}

struct sycl_function *sycl_function(enum source source, const char *name)
{
    uint64_t hash = hash_bytes(name, strlen(name)) | UINT64_C(1) << 63;
    struct slot *slot = find(hash);
    if (slot && slot->hash == hash)
        return &slot->function;

    pthread_mutex_lock(&lock);
    slot = find(hash);
    if (!slot) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    } else if (!slot->hash) {
        slot->function.id = define_function(source, CLASS_OTHER, name);
        slot->function.is_enqueue = strstr(name, "Enqueue") != NULL;
        slot->function.name_address = name;
        slot->hash = hash;
    }
    pthread_mutex_unlock(&lock);
    return slot ? &slot->function : NULL;
}

inline struct sycl_function *sycl_function_called(const struct xpti_function *call)
{
    static struct sycl_function *_Atomic by_number[SLOT_COUNT];
    struct sycl_function *function = by_number[call->id % SLOT_COUNT];
    if (!function || function->name_address != call->name)
        by_number[call->id % SLOT_COUNT] = function =
            sycl_function(SOURCE_SYCL_ADAPTER, call->name);
    return function;
}
