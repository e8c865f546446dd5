/*
 * A communicator's id is the same on all its ranks, and so is the order of its collectives. So they
 * are numbered here, also while no window is open: ranks then agree on the numbers, whichever part
 * of the run each has kept. Sends and receives are numbered for each peer.
 *
 * A communicator's size comes only with the range of the function that made it.
 */
#include "agent/nvtx/nccl.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/emit.h"
#include "agent/nvtx/payloads.h"
#include "agent/window.h"
#include "base/hash.h"
#include "base/map.h"

static const char *const functions[COLLECTIVE_OPERATION_COUNT] = {
    [COLLECTIVE_ALL_REDUCE] = "ncclAllReduce",
    [COLLECTIVE_ALL_GATHER] = "ncclAllGather",
    [COLLECTIVE_REDUCE_SCATTER] = "ncclReduceScatter",
    [COLLECTIVE_ALL_TO_ALL] = "ncclAlltoAll",
    [COLLECTIVE_BROADCAST] = "ncclBroadcast",
    [COLLECTIVE_REDUCE] = "ncclReduce",
    [COLLECTIVE_GATHER] = "ncclGather",
    [COLLECTIVE_SCATTER] = "ncclScatter",
    [COLLECTIVE_SEND] = "ncclSend",
    [COLLECTIVE_RECEIVE] = "ncclRecv",
};

static _Atomic uint32_t nccl_domain = NONE32;

/* From a communicator to its size, in the upper half, and this process's rank in it. */
static struct map memberships;
/* From a series to how many it has had. */
static struct map counts;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Between ncclGroupStart and ncclGroupEnd, which launches the group's collectives. */
static _Thread_local struct {
    uint32_t depth, count;
} group;

static void lock_counts(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_counts(void)
{
    pthread_mutex_unlock(&lock);
}

void nccl_start(void)
{
    pthread_atfork(lock_counts, unlock_counts, unlock_counts);
}

void nccl_note_domain(uint32_t domain, const char *name)
{
    if (domain && name && strcmp(name, "NCCL") == 0)
        nccl_domain = domain;
}

static enum collective_operation operation_of(const char *name)
{
    for (uint32_t operation = 1; name && operation < COLLECTIVE_OPERATION_COUNT; operation++) {
        if (strcmp(name, functions[operation]) == 0)
            return operation;
    }
    return COLLECTIVE_UNKNOWN;
}

static void note_membership(const uint64_t *fields)
{
    uint64_t membership = fields[PAYLOAD_RANKS] << 32 | (uint32_t)fields[PAYLOAD_RANK];
    lock_counts();
    if (membership && !map_try_put(&memberships, fields[PAYLOAD_COMMUNICATOR], membership))
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
    unlock_counts();
}

static void add_number(struct collective *collective)
{
    bool is_paired = collective_is_paired(collective->operation);
    uint64_t series[] = {collective->communicator, is_paired ? collective->operation : 0,
                         is_paired ? collective->peer : 0};
    uint64_t key = hash_bytes(series, sizeof(series));
    lock_counts();
    uint64_t count = map_get(&counts, key), membership = map_get(&memberships, series[0]);
    if (map_try_put(&counts, key, count + 1))
        collective->number = count + 1;
    unlock_counts();
    if (membership) {
        collective->ranks = (uint32_t)(membership >> 32);
        collective->rank = (uint32_t)membership;
    }
}

static void note_collective(struct agent_thread *thread, enum collective_operation operation,
                            const uint64_t *fields)
{
    struct collective collective = unknown_collective;
    collective.communicator = fields[PAYLOAD_COMMUNICATOR];
    collective.bytes = fields[PAYLOAD_BYTES];
    collective.operation = operation;
    collective.peer = (uint32_t)fields[PAYLOAD_PEER];
    collective.place = group.depth ? group.count++ : 0;
    if (collective.communicator != NONE64)
        add_number(&collective);
    if (window_is_open())
        emit_collective(thread, &collective);
}

void nccl_note_range(uint32_t domain, const char *name, struct nvtx_payloads payloads)
{
    if (domain != atomic_load_explicit(&nccl_domain, memory_order_relaxed))
        return;
    if (name && strcmp(name, "ncclGroupStart") == 0 && group.depth++ == 0)
        group.count = 0;
    if (name && strcmp(name, "ncclGroupEnd") == 0 && group.depth)
        group.depth--;
    struct agent_thread *thread = payloads.count ? agent_enter() : NULL;
    if (!thread)
        return;
    uint64_t fields[PAYLOAD_FIELD_COUNT];
    payloads_read(domain, payloads, fields);
    enum collective_operation operation = operation_of(name);
    if (operation)
        note_collective(thread, operation, fields);
    else if (fields[PAYLOAD_COMMUNICATOR] != NONE64 && fields[PAYLOAD_RANKS] != NONE64)
        note_membership(fields);
    agent_leave(thread);
}
