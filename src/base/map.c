#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"

enum {
    FIRST_CAPACITY = 16,
};

static size_t home_of(const struct map *map, uint64_t key)
{
    return hash_mix(hash_mix(0, key), 0) & (map->capacity - 1);
}

/* The key's entry, or the empty one where it belongs. */
static struct map_entry *find(const struct map *map, uint64_t key)
{
    size_t slot = home_of(map, key);
    while (map->entries[slot].value && map->entries[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return &map->entries[slot];
}

static bool grow(struct map *map)
{
    struct map grown = {.count = map->count, .capacity = MAX_OF(map->capacity * 2, FIRST_CAPACITY)};
    grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return false;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(map, &position));)
        *find(&grown, entry->key) = *entry;
    free(map->entries);
    *map = grown;
    return true;
}

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

void map_deinit_freeing(struct map *map)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(map, &position));)
        free(map_pointer_of(entry->value));
    map_deinit(map);
}

uint64_t map_get(const struct map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

bool map_try_put(struct map *map, uint64_t key, uint64_t value)
{
    if (value == 0) {
        map_remove(map, key);
        return true;
    }
    if (map->count * 2 >= map->capacity && !grow(map))
        return false;
    struct map_entry *entry = find(map, key);
    map->count += entry->value == 0;
    *entry = (struct map_entry){key, value};
    return true;
}

uint64_t map_remove(struct map *map, uint64_t key)
{
    if (map->count == 0)
        return 0;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find(map, key) - map->entries);
    uint64_t removed = map->entries[hole].value;
    if (!removed)
        return 0;

    /* Pull later entries back over the hole, so that no tombstone is needed. */
    for (size_t slot = (hole + 1) & mask; map->entries[slot].value; slot = (slot + 1) & mask) {
        size_t home = home_of(map, map->entries[slot].key);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
    return removed;
}

const struct map_entry *map_next(const struct map *map, size_t *position)
{
    while (*position < map->capacity) {
        const struct map_entry *entry = &map->entries[(*position)++];
        if (entry->value)
            return entry;
    }
    return NULL;
}
