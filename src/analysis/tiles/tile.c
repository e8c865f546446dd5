#include "analysis/tiles/tile.h"

#include <stdlib.h>

enum {
    MOST_SPANS_IN_TRACK = 4096,
    /* Beyond this, each track may hold fewer, down to where its buckets would be the larger. */
    MOST_SPANS_IN_TILE = 1 << 16,
    LEAST_SPAN_LIMIT = 512,
};

void tile_init(struct tile *tile, uint64_t from, unsigned shift)
{
    *tile = (struct tile){
        .from = from,
        .to = from + ((uint64_t)TILE_BUCKETS << shift),
        .shift = shift,
        .span_limit = MOST_SPANS_IN_TRACK,
    };
}

void tile_deinit(struct tile *tile)
{
    for (size_t i = 0; i < tile->tracks.count; i++) {
        free(tile->tracks.items[i].spans.items);
        free(tile->tracks.items[i].buckets);
    }
    free(tile->tracks.items);
    map_deinit(&tile->places);
}

static struct track *find_track(struct tile *tile, struct track_key key)
{
    uint64_t packed = (uint64_t)key.owner << 32 | (uint64_t)key.row << 8 | key.kind;
    uint64_t place = map_get(&tile->places, packed);
    if (!place) {
        ARRAY_PUSH(&tile->tracks, (struct track){.key = key});
        place = tile->tracks.count;
        map_put(&tile->places, packed, place);
    }
    return &tile->tracks.items[place - 1];
}

static void merge_bucket(enum track_kind kind, struct bucket *bucket, const struct bucket *more)
{
    if (!track_has_values(kind)) {
        bucket->busy_ns += more->busy_ns;
        if (more->longest_ns > bucket->longest_ns || (!bucket->longest_ns && more->count)) {
            bucket->longest_ns = more->longest_ns;
            bucket->label = more->label;
        }
    } else if (more->count) {
        bucket->low = bucket->count ? MIN_OF(bucket->low, more->low) : more->low;
        bucket->high = bucket->count ? MAX_OF(bucket->high, more->high) : more->high;
    }
    bucket->count += more->count;
}

static void add_to_buckets(const struct tile *tile, struct track *track, const struct span *span)
{
    uint64_t time = MAX_OF(span->start, tile->from), end = MIN_OF(span->end, tile->to);
    size_t index = (time - tile->from) >> tile->shift;
    do {
        uint64_t until = MIN_OF(end, tile->from + ((uint64_t)(index + 1) << tile->shift));
        struct bucket part = {.count = time == span->start,
                              .busy_ns = until - time,
                              .longest_ns = span->end - span->start,
                              .label = span->site.label};
        if (track_has_values(track->key.kind))
            part = (struct bucket){.count = 1, .low = span->value, .high = span->value};
        merge_bucket(track->key.kind, &track->buckets[index++], &part);
        time = until;
    } while (time < end);
}

/* Of a track that has buckets. */
static bool stays_single(const struct tile *tile, const struct track *track,
                         const struct span *span)
{
    return (span->end - span->start) >> tile->shift >= 2 && !track_has_values(track->key.kind) &&
           track->spans.count < tile->span_limit;
}

static void place_span(struct tile *tile, struct track *track, const struct span *span)
{
    if (track->buckets && !stays_single(tile, track, span)) {
        add_to_buckets(tile, track, span);
        return;
    }
    ARRAY_PUSH(&track->spans, *span);
    tile->span_count++;
}

static void give_buckets(struct tile *tile, struct track *track)
{
    if (track->buckets)
        return;
    struct track before = *track;
    *track =
        (struct track){.key = before.key, .buckets = xcalloc(TILE_BUCKETS, sizeof(struct bucket))};
    tile->span_count -= before.spans.count;
    for (size_t i = 0; i < before.spans.count; i++)
        place_span(tile, track, &before.spans.items[i]);
    free(before.spans.items);
}

static void lower_span_limit(struct tile *tile)
{
    tile->span_limit /= 2;
    for (size_t i = 0; i < tile->tracks.count; i++)
        if (tile->tracks.items[i].spans.count > tile->span_limit)
            give_buckets(tile, &tile->tracks.items[i]);
}

void tile_add(struct track_key key, const struct span *span, void *context)
{
    struct tile *tile = context;
    struct track *track = find_track(tile, key);
    if (track->spans.count >= tile->span_limit)
        give_buckets(tile, track);
    place_span(tile, track, span);
    if (tile->span_count > MOST_SPANS_IN_TILE && tile->span_limit > LEAST_SPAN_LIMIT)
        lower_span_limit(tile);
}

struct bucket *tile_buckets(struct tile *tile, struct track_key key)
{
    struct track *track = find_track(tile, key);
    give_buckets(tile, track);
    return track->buckets;
}

void tile_merge(struct tile *tile, const struct tile *later)
{
    for (size_t i = 0; i < later->tracks.count; i++) {
        const struct track *more = &later->tracks.items[i];
        if (more->buckets) {
            struct bucket *buckets = tile_buckets(tile, more->key);
            for (size_t j = 0; j < TILE_BUCKETS; j++)
                merge_bucket(more->key.kind, &buckets[j], &more->buckets[j]);
        }
        for (size_t j = 0; j < more->spans.count; j++)
            tile_add(more->key, &more->spans.items[j], tile);
    }
}

/* A thread's tracks stay together. The others go by kind. */
static uint64_t rank_of(struct track_key key)
{
    uint64_t kind = key.kind, owner = key.owner;
    if (track_is_of_thread(key.kind))
        return owner << 24 | kind << 16 | key.row;
    return kind << 56 | owner << 16 | key.row;
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    return (rank_of(a->key) > rank_of(b->key)) - (rank_of(a->key) < rank_of(b->key));
}

void tile_sort(struct tile *tile)
{
    if (tile->tracks.count)
        qsort(tile->tracks.items, tile->tracks.count, sizeof(struct track), compare_tracks);
}

bool tile_is_exact(const struct tile *tile)
{
    for (size_t i = 0; i < tile->tracks.count; i++)
        if (tile->tracks.items[i].buckets)
            return false;
    return true;
}
