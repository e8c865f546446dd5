/*
 * In a walk each frame waits for the one before it, and for its rule. Checking a trail is a run of
 * independent loads from a few adjacent cache lines. A program launches from few stacks, and the
 * stack pointer alone tells most of them apart.
 *
 * Entries are never freed one by one. When the cache has had to decline many, it starts again, so
 * stacks from a program's start do not keep out later ones, and ever new ones cost little.
 */
#include "agent/stack/walk_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum {
    /* About 400 stacks of PyTorch's. Pages are touched only as they fill. */
    ROOM_WORDS = 64 * 1024 - 1,
    BUCKET_COUNT = 1024,
    LONGEST_CHAIN = 16,
    MOST_DECLINED = 4096,
};

/* The walk's frames and steps follow its clues. */
struct entry {
    uint64_t sp, frame_pointer;
    uint16_t next, clue_count;
    struct walk walk;
    struct clue clues[];
};

struct walk_cache {
    uint32_t generation, used_words, declined;
    /* An entry goes by its place in `room` plus 1, and 0 is none. */
    uint16_t buckets[BUCKET_COUNT];
    uint64_t room[ROOM_WORDS];
};

static void start_again(struct walk_cache *cache, uint32_t generation)
{
    cache->generation = generation;
    cache->used_words = cache->declined = 0;
    memset(cache->buckets, 0, sizeof(cache->buckets));
}

struct walk_cache *walk_cache_create(void)
{
    struct walk_cache *cache = malloc(sizeof(*cache));
    if (cache)
        start_again(cache, 0);
    return cache;
}

static struct entry *entry_at(struct walk_cache *cache, uint16_t number)
{
    return (void *)&cache->room[number - 1];
}

static uint16_t *bucket_of(struct walk_cache *cache, uint64_t sp)
{
    return &cache->buckets[hash_mix(0, sp) % BUCKET_COUNT];
}

/* Its words lie between the stack pointer and the end of the thread's stack, so they are mapped. */
static __attribute__((no_sanitize("address"))) bool is_borne_out(const struct entry *entry)
{
    typedef uint64_t __attribute__((may_alias)) any_word;

    const any_word *words = (const any_word *)entry->sp;
    for (uint32_t i = 0; i < entry->clue_count; i++) {
        struct clue clue = entry->clues[i];
        if (words[clue.place] != clue.value)
            return false;
    }
    return true;
}

const struct walk *walk_cache_find(struct walk_cache *cache, struct walk_start start)
{
    if (UNLIKELY(cache->generation != start.generation))
        start_again(cache, start.generation);
    for (uint16_t number = *bucket_of(cache, start.sp); number;) {
        const struct entry *entry = entry_at(cache, number);
        if (entry->sp == start.sp && entry->frame_pointer == start.frame_pointer &&
            is_borne_out(entry))
            return &entry->walk;
        number = entry->next;
    }
    return NULL;
}

static uint32_t length_of_chain(struct walk_cache *cache, uint16_t number)
{
    uint32_t length = 0;
    for (; number; number = entry_at(cache, number)->next)
        length++;
    return length;
}

void walk_cache_add(struct walk_cache *cache, struct walk_start start, const struct trail *trail,
                    const struct walk *walk)
{
    uint16_t *bucket = bucket_of(cache, start.sp);
    uint32_t words = sizeof(struct entry) / sizeof(uint64_t) + trail->count + 2 * walk->count;
    if (cache->used_words + words > ROOM_WORDS ||
        length_of_chain(cache, *bucket) == LONGEST_CHAIN) {
        if (++cache->declined == MOST_DECLINED)
            start_again(cache, start.generation);
        return;
    }
    uint16_t number = (uint16_t)(cache->used_words + 1);
    cache->used_words += words;
    struct entry *entry = entry_at(cache, number);
    *entry = (struct entry){start.sp, start.frame_pointer, *bucket, (uint16_t)trail->count, *walk};
    *bucket = number;

    size_t size = walk->count * sizeof(uint64_t);
    memcpy(entry->clues, trail->clues, trail->count * sizeof(*trail->clues));
    entry->walk.frames = memcpy(entry->clues + trail->count, walk->frames, size);
    entry->walk.steps = memcpy(entry->walk.frames + walk->count, walk->steps, size);
}
