/*
 * A cubin goes in pieces through the ring of the thread that loads it. So the agent keeps no copy,
 * no other thread's events wait for it, and it reaches the collector before its first sample.
 */
#include "agent/cuda/cubins.h"

#include <pthread.h>

#include "agent/agent.h"
#include "agent/emit.h"
#include "base/clock.h"
#include "base/map.h"

/* An event gives up on a full ring sooner, but a cubin has no second chance. */
#define PATIENCE_NS (5 * NS_PER_S)
#define RETRY_NS NS_PER_MS

/* Guards the map, and nothing is taken under it. A forked child never gets here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map sent;
static atomic_bool has_lost_patience;

static bool is_new(uint64_t crc)
{
    pthread_mutex_lock(&lock);
    bool is_absent = !map_get(&sent, crc);
    if (is_absent && !map_try_put(&sent, crc, 1))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    pthread_mutex_unlock(&lock);
    return is_absent;
}

static bool send_piece(struct agent_thread *thread, const struct wire_cubin_piece *piece,
                       const char *bytes)
{
    uint64_t deadline = clock_now() + PATIENCE_NS;
    while (!emit_cubin_piece(thread, piece, bytes)) {
        if (has_lost_patience || clock_now() > deadline || !agent_is_recording()) {
            has_lost_patience = true;
            return false;
        }
        sleep_for(RETRY_NS);
    }
    return true;
}

void cuda_cubins_send(struct agent_thread *thread, const CUpti_ModuleResourceData *module)
{
    CUpti_GetCubinCrcParams crc = {.size = CUpti_GetCubinCrcParamsSize,
                                   .cubinSize = module->cubinSize,
                                   .cubin = module->pCubin};
    if (!module->pCubin || cupti.GetCubinCrc(&crc) != CUPTI_SUCCESS || !is_new(crc.cubinCrc))
        return;

    /* The collector tells of a cubin that it lacks when that is sampled. */
    struct wire_cubin_piece piece = {.cubin = crc.cubinCrc, .cubin_size = module->cubinSize};
    for (; piece.position < piece.cubin_size; piece.position += piece.length) {
        piece.length = (uint32_t)MIN_OF(piece.cubin_size - piece.position, WIRE_MAX_CUBIN_PIECE);
        if (!send_piece(thread, &piece, module->pCubin + piece.position))
            return;
    }
}
