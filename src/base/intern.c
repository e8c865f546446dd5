#include "base/intern.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

struct intern_item {
    size_t size;
    char data[];
};

void intern_deinit(struct intern *table)
{
    for (uint32_t i = 0; i < table->count; i++)
        free(table->items[i]);
    free(table->items);
    id_index_deinit(&table->index);
    *table = (struct intern){0};
}

static uint32_t find(const struct intern *table, const void *data, size_t size, uint64_t hash)
{
    struct id_search search = id_index_search(&table->index, hash);
    for (uint32_t id; (id = id_index_next(&table->index, &search));) {
        const struct intern_item *item = table->items[id - 1];
        if (item->size == size && (size == 0 || memcmp(item->data, data, size) == 0))
            return id;
    }
    return 0;
}

static uint64_t hash_of(const void *table, uint32_t id)
{
    size_t size;
    const void *data = intern_get(table, id, &size);
    return hash_bytes(data, size);
}

static bool make_room(struct intern *table)
{
    if (!id_index_make_room(&table->index, hash_of, table))
        return false;
    if (table->count < table->capacity)
        return true;
    uint32_t capacity = MAX_OF(table->capacity * 2, 16);
    void *items = reallocarray(table->items, capacity, sizeof(void *));
    if (!items)
        return false;
    table->items = items;
    table->capacity = capacity;
    return true;
}

uint32_t intern_find(const struct intern *table, const void *data, size_t size)
{
    return find(table, data, size, hash_bytes(data, size));
}

uint32_t intern_try_add(struct intern *table, const void *data, size_t size, bool *added)
{
    uint64_t hash = hash_bytes(data, size);
    uint32_t id = find(table, data, size, hash);
    if (added)
        *added = false;
    if (id || !make_room(table))
        return id;

    struct intern_item *item = malloc(sizeof(*item) + size + 1);
    if (!item)
        return 0;
    item->size = size;
    if (size)
        memcpy(item->data, data, size);
    item->data[size] = '\0';
    table->items[table->count++] = item;
    if (added)
        *added = true;
    return id_index_add(&table->index, hash);
}

const void *intern_get(const struct intern *table, uint32_t id, size_t *size)
{
    const struct intern_item *item = table->items[id - 1];
    if (size)
        *size = item->size;
    return item->data;
}
