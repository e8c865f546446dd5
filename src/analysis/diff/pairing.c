/*
 * Lines pair in rounds, from the surest likeness to the loosest, and alike ones in the order in
 * which they first ran. Files go by their last name, since two checkouts lie in different folders.
 * A kernel whose name only the base has, on a line whose partner has a name that only the new runs
 * have, was renamed.
 */
#include "analysis/diff/pairing.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/stack.h"
#include "base/hash.h"

enum likeness {
    SAME_FUNCTION = 1 << 0,
    SAME_NUMBER = 1 << 1,
    SAME_WORK = 1 << 2,
    /* The line runs only kernels whose names the other side lacks. */
    ALL_UNKNOWN = 1 << 3,
};

static const unsigned rounds[] = {
    SAME_FUNCTION | SAME_NUMBER | SAME_WORK,
    SAME_FUNCTION | SAME_WORK,
    SAME_FUNCTION | SAME_NUMBER,
    SAME_WORK,
    SAME_FUNCTION | ALL_UNKNOWN,
};

struct line {
    /* Hashes: of its file and function, and of its number. */
    uint64_t function, number;
    /* Of its kernels and copies, in the order in which they first ran. */
    ARRAY(uint32_t) names;
    uint64_t work;
    struct line *partner, *next_alike;
};

struct lines {
    ARRAY(struct line) list;
    /* From a path, and from a hash of the function and number, to an index plus 1. */
    struct map by_path, by_place;
    /* Sets: the names of kernels, and an index with a name. */
    struct map kernels, named;
};

static uint64_t hash_text(const char *text)
{
    return text ? hash_bytes(text, strlen(text)) : 0;
}

static size_t find_line(struct lines *lines, const struct definitions *definitions, uint32_t path)
{
    struct line line = {0};
    if (path) {
        struct stack_frame frame = path_frame(definitions, path);
        const char *file = frame.file ? frame.file : frame.module;
        line.function =
            hash_mix(hash_text(file ? base_name(file) : NULL), hash_text(frame.function));
        line.number = hash_mix(frame.line, frame.offset);
    }
    uint64_t place = hash_mix(line.function, line.number);
    if (!map_get(&lines->by_place, place)) {
        ARRAY_PUSH(&lines->list, line);
        map_put(&lines->by_place, place, lines->list.count);
    }
    map_put(&lines->by_path, path, map_get(&lines->by_place, place));
    return map_get(&lines->by_place, place) - 1;
}

static void list_lines(struct lines *lines, const struct profile *profile,
                       const struct definitions *definitions)
{
    for (size_t i = 0; i < profile->costs.count; i++) {
        const struct cost_key *key = &profile->costs.items[i].key;
        if (key->kind == COST_IDLE)
            continue;
        if (key->kind == COST_KERNEL)
            map_put(&lines->kernels, key->name, true);
        size_t index = find_line(lines, definitions, key->line);
        if (map_get(&lines->named, (uint64_t)index << 32 | key->name))
            continue;
        map_put(&lines->named, (uint64_t)index << 32 | key->name, true);
        ARRAY_PUSH(&lines->list.items[index].names, key->name);
        lines->list.items[index].work += hash_mix(hash_mix(1, key->name), 0);
    }
}

static bool is_unknown(const struct lines *own, const struct lines *other, uint32_t name)
{
    return map_get(&own->kernels, name) && !map_get(&other->kernels, name);
}

/* 0 if the line takes no part in the round. */
static uint64_t likeness_of(const struct lines *own, const struct lines *other,
                            const struct line *line, unsigned round)
{
    if (line->partner)
        return 0;
    for (size_t i = 0; round & ALL_UNKNOWN && i < line->names.count; i++)
        if (!is_unknown(own, other, line->names.items[i]))
            return 0;
    uint64_t hash = hash_mix(1, round & SAME_FUNCTION ? line->function : 0);
    hash = hash_mix(hash, round & SAME_NUMBER ? line->number : 0);
    return hash_mix(hash, round & SAME_WORK ? line->work : 0) | 1;
}

static void pair_lines(struct lines *base, struct lines *new, unsigned round)
{
    CLEANUP(map_deinit) struct map first_alike = {0};
    for (size_t i = new->list.count; i-- > 0;) {
        struct line *line = &new->list.items[i];
        uint64_t likeness = likeness_of(new, base, line, round);
        if (!likeness)
            continue;
        line->next_alike = map_pointer_of(map_get(&first_alike, likeness));
        map_put(&first_alike, likeness, map_value_of(line));
    }
    for (size_t i = 0; i < base->list.count; i++) {
        struct line *line = &base->list.items[i];
        uint64_t likeness = likeness_of(base, new, line, round);
        struct line *partner = map_pointer_of(map_remove(&first_alike, likeness));
        if (!partner)
            continue;
        line->partner = partner;
        partner->partner = line;
        if (partner->next_alike)
            map_put(&first_alike, likeness, map_value_of(partner->next_alike));
    }
}

struct names {
    ARRAY(uint32_t) list;
};

static struct names unknown_names(const struct lines *own, const struct lines *other,
                                  const struct line *line, const struct map *taken)
{
    struct names names = {0};
    for (size_t i = 0; i < line->names.count; i++)
        if (is_unknown(own, other, line->names.items[i]) && !map_get(taken, line->names.items[i]))
            ARRAY_PUSH(&names.list, line->names.items[i]);
    return names;
}

/* One kernel that became five was not renamed. */
static void pair_names(struct pairing *pairing, const struct lines *base, const struct lines *new)
{
    CLEANUP(map_deinit) struct map taken = {0};
    for (size_t i = 0; i < base->list.count; i++) {
        const struct line *line = &base->list.items[i];
        if (!line->partner || !line->function)
            continue;
        struct names gone = unknown_names(base, new, line, &pairing->renames);
        struct names come = unknown_names(new, base, line->partner, &taken);
        for (size_t j = 0; gone.list.count == come.list.count && j < gone.list.count; j++) {
            map_put(&pairing->renames, gone.list.items[j], come.list.items[j]);
            map_put(&taken, come.list.items[j], true);
        }
        free(gone.list.items);
        free(come.list.items);
    }
}

/* Lines of the base count from 1, and those that only the new runs have follow. */
static void number_lines(struct pairing *pairing, const struct lines sides[SIDE_COUNT])
{
    const struct lines *base = &sides[SIDE_BASE], *new = &sides[SIDE_NEW];
    const struct map_entry *entry;
    for (size_t position = 0; (entry = map_next(&base->by_path, &position));)
        map_put(&pairing->lines[SIDE_BASE], entry->key, entry->value);
    for (size_t position = 0; (entry = map_next(&new->by_path, &position));) {
        const struct line *partner = new->list.items[entry->value - 1].partner;
        map_put(&pairing->lines[SIDE_NEW], entry->key,
                partner ? (size_t)(partner - base->list.items) + 1
                        : base->list.count + entry->value);
    }
}

static void lines_deinit(struct lines *lines)
{
    for (size_t i = 0; i < lines->list.count; i++)
        free(lines->list.items[i].names.items);
    free(lines->list.items);
    map_deinit(&lines->by_path);
    map_deinit(&lines->by_place);
    map_deinit(&lines->kernels);
    map_deinit(&lines->named);
}

void pairing_init(struct pairing *pairing, const struct profiles sides[SIDE_COUNT],
                  const struct definitions *definitions)
{
    struct lines lines[SIDE_COUNT] = {0};
    *pairing = (struct pairing){0};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < sides[side].count; i++)
            list_lines(&lines[side], &sides[side].items[i], definitions);
    for (size_t i = 0; i < ARRAY_LENGTH(rounds); i++)
        pair_lines(&lines[SIDE_BASE], &lines[SIDE_NEW], rounds[i]);
    pair_names(pairing, &lines[SIDE_BASE], &lines[SIDE_NEW]);
    number_lines(pairing, lines);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        lines_deinit(&lines[side]);
}

void pairing_deinit(struct pairing *pairing)
{
    for (size_t side = 0; side < SIDE_COUNT; side++)
        map_deinit(&pairing->lines[side]);
    map_deinit(&pairing->renames);
}

uint32_t pairing_line(const struct pairing *pairing, enum side side, uint32_t line)
{
    return (uint32_t)map_get(&pairing->lines[side], line);
}

uint32_t pairing_name(const struct pairing *pairing, enum side side, uint32_t name)
{
    uint32_t renamed = side == SIDE_BASE ? (uint32_t)map_get(&pairing->renames, name) : 0;
    return renamed ? renamed : name;
}
