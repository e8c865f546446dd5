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
    map_deinit(&table->ids);
    *table = (struct intern){0};
}

/* Leaves in *key where the bytes are, or where they belong. */
static uint32_t probe(const struct intern *table, const void *data, size_t size, uint64_t *key)
{
    for (*key = hash_bytes(data, size);; ++*key) {
        uint32_t id = (uint32_t)map_get(&table->ids, *key);
        if (!id)
            return 0;
        const struct intern_item *item = table->items[id - 1];
        if (item->size == size && (size == 0 || memcmp(item->data, data, size) == 0))
            return id;
    }
}

static bool make_room(struct intern *table)
{
    if (table->count < table->capacity)
        return true;
    if (table->capacity > UINT32_MAX / 4)
        return false;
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
    uint64_t key;
    return probe(table, data, size, &key);
}

uint32_t intern_try_add(struct intern *table, const void *data, size_t size, bool *added)
{
    uint64_t key;
    uint32_t id = probe(table, data, size, &key);
    if (added)
        *added = false;
    if (id || !make_room(table))
        return id;

    struct intern_item *item = malloc(sizeof(*item) + size + 1);
    if (!item || !map_try_put(&table->ids, key, table->count + 1)) {
        free(item);
        return 0;
    }
    item->size = size;
    if (size)
        memcpy(item->data, data, size);
    item->data[size] = '\0';
    table->items[table->count] = item;
    if (added)
        *added = true;
    return ++table->count;
}

const void *intern_get(const struct intern *table, uint32_t id, size_t *size)
{
    const struct intern_item *item = table->items[id - 1];
    if (size)
        *size = item->size;
    return item->data;
}
