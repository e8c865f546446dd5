#include "agent/cuda/mapped.h"

#include <pthread.h>

#include "agent/agent.h"
#include "base/map.h"

/* It guards the maps, and nothing is emitted under it. A forked child never gets here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* From a handle whose creation was seen. An imported one is another process's memory. */
static struct map references;
/* From a mapping's address. */
static struct map handles, sizes;

static void put(struct map *map, uint64_t key, uint64_t value)
{
    if (value && !map_try_put(map, key, value))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
}

void cuda_mapped_create(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    put(&references, handle, 1);
    pthread_mutex_unlock(&lock);
}

void cuda_mapped_retain(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    uint64_t count = map_get(&references, handle);
    put(&references, handle, count ? count + 1 : 0);
    pthread_mutex_unlock(&lock);
}

void cuda_mapped_release(struct agent_thread *thread, uint64_t handle)
{
    pthread_mutex_lock(&lock);
    uint64_t count = map_remove(&references, handle);
    put(&references, handle, count ? count - 1 : 0);
    pthread_mutex_unlock(&lock);
    if (count == 1)
        emit_free(thread, handle);
}

void cuda_mapped_map(uint64_t address, uint64_t size, uint64_t handle)
{
    cuda_mapped_retain(handle);
    pthread_mutex_lock(&lock);
    put(&handles, address, handle);
    put(&sizes, address, size);
    pthread_mutex_unlock(&lock);
}

void cuda_mapped_unmap(struct agent_thread *thread, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0, length = 1; length && done < size; done += length) {
        pthread_mutex_lock(&lock);
        uint64_t handle = map_remove(&handles, address + done);
        length = map_remove(&sizes, address + done);
        pthread_mutex_unlock(&lock);
        cuda_mapped_release(thread, handle);
    }
}
