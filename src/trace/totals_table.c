#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "trace/totals.h"

void totals_table_deinit(struct totals_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        histogram_deinit(&table->items[i].durations);
    free(table->items);
    id_index_deinit(&table->index);
}

static uint64_t hash_of_key(const struct totals_key *key)
{
    return hash_bytes(key, sizeof(*key));
}

static uint64_t hash_of_row(const void *rows, uint32_t id)
{
    return hash_of_key(&((const struct totals_row *)rows)[id - 1].key);
}

struct totals_row *totals_table_find(const struct totals_table *table, const struct totals_key *key)
{
    struct id_search search = id_index_search(&table->index, hash_of_key(key));
    for (uint32_t id; (id = id_index_next(&table->index, &search));) {
        if (memcmp(&table->items[id - 1].key, key, sizeof(*key)) == 0)
            return &table->items[id - 1];
    }
    return NULL;
}

struct totals_row *totals_table_row(struct totals_table *table, const struct totals_key *key)
{
    struct totals_row *found = totals_table_find(table, key);
    if (found)
        return found;
    if (!id_index_make_room(&table->index, hash_of_row, table->items))
        out_of_memory();
    id_index_add(&table->index, hash_of_key(key));
    ARRAY_PUSH(table, (struct totals_row){.key = *key, .min_ns = NONE64, .bytes = NONE64});
    return &table->items[table->count - 1];
}
