#include "trace/record_set.h"

#include <string.h>

#include "base/hash.h"

void record_set_deinit(struct record_set *set)
{
    for (size_t i = 0; i < set->blocks.count; i++)
        free(set->blocks.items[i]);
    free(set->blocks.items);
    id_index_deinit(&set->index);
}

static uint64_t hash_of(const void *things, uint32_t id)
{
    const struct record_set *set = things;
    return hash_bytes(record_set_get(set, id), set->size);
}

uint32_t record_set_add(struct record_set *set, const void *record)
{
    uint64_t hash = hash_bytes(record, set->size);
    struct id_search search = id_index_search(&set->index, hash);
    for (uint32_t id; (id = id_index_next(&set->index, &search));) {
        if (memcmp(record_set_get(set, id), record, set->size) == 0)
            return id;
    }
    if (!id_index_make_room(&set->index, hash_of, set))
        out_of_memory();
    if (set->index.count % RECORD_SET_BLOCK == 0)
        ARRAY_PUSH(&set->blocks, xreallocarray(NULL, RECORD_SET_BLOCK, set->size));
    uint32_t id = id_index_add(&set->index, hash);
    memcpy(record_set_get(set, id), record, set->size);
    return id;
}
