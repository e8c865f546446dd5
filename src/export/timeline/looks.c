#include "export/timeline/looks.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/hash.h"

enum {
    /* A look has two places. If both are taken, it replaces another. */
    TABLE_SIZE = 1 << 13,
    LONGEST_KEPT = 2048,
};

/* All that a look follows from. Neither has padding. */
struct call_key {
    uint32_t path, region, function, result, outcome;
};

struct work_key {
    struct launch_shape shape;
    uint64_t bytes;
    uint32_t state, path, region, kind, name, graph, direction, from_memory, to_memory, unused;
};

struct look {
    uint8_t key[sizeof(struct work_key)];
    size_t key_size;
    struct buffer bytes;
};

struct looks {
    struct look table[TABLE_SIZE], other;
    struct look *latest;
};

struct looks *looks_create(void)
{
    struct looks *looks = xcalloc(1, sizeof(*looks));
    looks->latest = &looks->other;
    return looks;
}

void looks_destroy(struct looks *looks)
{
    for (size_t i = 0; i < TABLE_SIZE; i++)
        buffer_deinit(&looks->table[i].bytes);
    buffer_deinit(&looks->other.bytes);
    free(looks);
}

static struct buffer *hand_out(struct looks *looks, struct look *look)
{
    if (UNLIKELY(looks->latest->bytes.size > LONGEST_KEPT))
        buffer_deinit(&looks->latest->bytes);
    looks->latest = look;
    return &look->bytes;
}

static inline bool has_key(const struct look *look, const void *key, size_t size)
{
    return look->key_size == size && memcmp(look->key, key, size) == 0;
}

static inline struct buffer *find(struct looks *looks, const void *key, size_t size)
{
    uint64_t hash = hash_bytes(key, size);
    struct look *first = &looks->table[hash % TABLE_SIZE];
    struct look *second = &looks->table[hash / TABLE_SIZE % TABLE_SIZE];
    if (has_key(first, key, size))
        return hand_out(looks, first);
    if (has_key(second, key, size))
        return hand_out(looks, second);
    struct look *look = first->key_size && !second->key_size ? second : first;
    struct buffer *bytes = hand_out(looks, look);
    memcpy(look->key, key, size);
    look->key_size = size;
    bytes->size = 0;
    return bytes;
}

struct buffer *look_of_call(struct looks *looks, const struct trace_call *call)
{
    if (call->signature)
        return look_of_other(looks);
    struct call_key key = {call->span.path, call->span.region, call->function, call->result,
                           call->outcome};
    return find(looks, &key, sizeof(key));
}

struct buffer *look_of_work(struct looks *looks, const struct trace_work *work)
{
    struct work_key key = {
        .shape = work->shape,
        .bytes = work->bytes,
        .state = work->span.state,
        .path = work->span.path,
        .region = work->span.region,
        .kind = work->kind,
        .name = work->name,
        .graph = work->graph,
        .direction = work->direction,
        .from_memory = work->from_memory,
        .to_memory = work->to_memory,
    };
    return find(looks, &key, sizeof(key));
}

struct buffer *look_of_other(struct looks *looks)
{
    struct buffer *bytes = hand_out(looks, &looks->other);
    bytes->size = 0;
    return bytes;
}
