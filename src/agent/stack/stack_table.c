/*
 * Stacks are told apart by 64-bit hashes and never compared, so that a known stack touches one
 * cache line here. Among a million stacks the odds of any collision are under 1 in 30 million.
 */
#include "agent/stack/stack_table.h"

#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/stack/operators.h"
#include "base/hash.h"

/* A full table starts again, so a program that keeps making code cannot make it grow. */
enum {
    MAX_PER_THREAD = 1 << 14,
    /* Operators and their shapes make many more. */
    MAX_PER_TORCH_THREAD = 1 << 16,
    MAX_PER_PROCESS = 1 << 18,
};

/* Guards the two below, and is held around define_record(). A forked child never gets here. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* By a hash of the record. */
static struct map defined;
static uint32_t last_id;

/* Forgetting is harmless: the stack is then described, or defined, once more. */
static void remember(struct map *map, size_t limit, uint64_t hash, uint32_t id)
{
    if (map->count >= limit || !map_try_put(map, hash, id))
        map_deinit(map);
}

static uint32_t define_once(struct wire_stack *record, size_t size, uint32_t generation)
{
    uint64_t hash = hash_mix(hash_bytes(record, size), generation);
    pthread_mutex_lock(&lock);
    uint32_t id = (uint32_t)map_get(&defined, hash);
    if (!id) {
        record->id = last_id + 1;
        if (define_record(WIRE_STACK, &record->header, size)) {
            id = ++last_id;
            remember(&defined, MAX_PER_PROCESS, hash, id);
        }
    }
    pthread_mutex_unlock(&lock);
    return id;
}

static uint32_t python_count_of(const struct stack_parts *parts)
{
    return parts->python ? parts->python_stack->count : 0;
}

static uint32_t flags_of(const struct stack_parts *parts)
{
    bool python_is_cut = parts->python && parts->python_stack->truncated;
    return (parts->native.truncated ? WIRE_STACK_NATIVE_TRUNCATED : 0) |
           (python_is_cut ? WIRE_STACK_PYTHON_TRUNCATED : 0) |
           (parts->caller.is_unknown ? WIRE_STACK_CALLER_UNKNOWN : 0) |
           (parts->caller.is_origin ? WIRE_STACK_BACKWARD : 0) |
           (parts->is_torch ? WIRE_STACK_TORCH : 0);
}

/* Each list follows the one before it. */
static bool describe(const struct stack_parts *parts, struct wire_stack *record)
{
    struct wire_python_frame *frames = (void *)(record->native + record->native_count);
    return (!parts->python ||
            python_stack_describe(parts->python, parts->peeker, parts->python_stack, frames,
                                  &record->python_count)) &&
           operators_describe(parts, (void *)(frames + record->python_count));
}

static uint32_t define_stack(const struct stack_parts *parts)
{
    const struct native_stack *native = &parts->native;
    struct wire_stack *record = calloc(1, wire_stack_size(native->count, python_count_of(parts)) +
                                              parts->operator_count * sizeof(struct wire_operator));
    if (!record) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return 0;
    }
    record->flags = flags_of(parts);
    record->caller = parts->caller.stack;
    record->caller_tid = parts->caller.tid;
    record->interpreter = parts->python ? parts->python->loop : 0;
    record->native_count = native->count;
    record->operator_count = parts->operator_count;
    if (native->count)
        memcpy(record->native, native->frames, native->count * sizeof(*record->native));

    uint32_t id = describe(parts, record)
                      ? define_once(record, wire_stack_full_size(record), native->generation)
                      : 0;
    free(record);
    return id;
}

uint32_t stack_table_id(struct map *seen, const struct stack_parts *parts)
{
    uint32_t flags = flags_of(parts);
    if (!parts->native.count && !python_count_of(parts) && !parts->caller.stack && !flags)
        return 0;

    uint64_t hash =
        hash_mix(hash_mix(flags, parts->native.hash), parts->python_hash + parts->operator_hash);
    hash = hash_mix(hash, (uint64_t)parts->caller.stack << 32 | parts->caller.tid);
    uint32_t id = (uint32_t)map_get(seen, hash);
    if (UNLIKELY(!id)) {
        id = define_stack(parts);
        if (id)
            remember(seen, parts->is_torch ? MAX_PER_TORCH_THREAD : MAX_PER_THREAD, hash, id);
    }
    return id;
}
