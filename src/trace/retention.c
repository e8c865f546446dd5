/*
 * Two stretches of a process's time are worth keeping: the one up to its last finished work, which
 * has the cause of a hang, and the newest, which shows the hang. While work keeps finishing they
 * are the same. Once it stops, the first stays and the segments between the two go.
 */
#include "trace/retention.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/vocabulary.h"
#include "trace/cubin_store.h"
#include "trace/folder.h"

enum {
    SEGMENTS_PER_RING = 8,
    LARGEST_SEGMENT = 4 << 20,
};

void retention_deinit(struct retention *retention)
{
    free(retention->segments.items);
    map_deinit(&retention->cubins);
}

static uint64_t segment_bytes(const struct retention *retention)
{
    return MIN_OF(retention->limits.bytes / SEGMENTS_PER_RING, (uint64_t)LARGEST_SEGMENT);
}

bool retention_wants_new_segment(const struct retention *retention, uint64_t bytes, uint64_t ns)
{
    const struct ring_limits *limits = &retention->limits;
    return (limits->bytes && bytes >= segment_bytes(retention)) ||
           (limits->ns && ns >= limits->ns / SEGMENTS_PER_RING);
}

bool retention_use_cubin(struct retention *retention, uint32_t segment, uint64_t crc)
{
    uint64_t last = map_get(&retention->cubins, crc);
    if (last != segment)
        map_put(&retention->cubins, crc, segment);
    return last != NONE64;
}

static void delete_segment(struct retention *retention, const char *folder, size_t index)
{
    struct kept_segment *segment = &retention->segments.items[index];
    AUTO_FREE char *path = folder_segment_path(folder, segment->number);
    unlink(path);
    retention->deleted_count++;
    memmove(segment, segment + 1, (--retention->segments.count - index) * sizeof(*segment));
}

/* The index after the first stretch. One more segment belongs to it: it has the calls that hung. */
static size_t first_idle(const struct retention *retention)
{
    size_t index = 0;
    while (retention->work_segment && index < retention->segments.count &&
           retention->segments.items[index].number <= retention->work_segment + 1)
        index++;
    return index;
}

static bool is_older(const struct retention *retention, size_t index, uint64_t time)
{
    uint64_t end = retention->segments.items[index].end_time;
    return index + 1 < retention->segments.count && end < time && time - end > retention->limits.ns;
}

static void trim_by_time(struct retention *retention, const char *folder, uint64_t now)
{
    while (is_older(retention, 0, retention->work_time))
        delete_segment(retention, folder, 0);
    size_t idle = first_idle(retention);
    while (idle < retention->segments.count && is_older(retention, idle, now))
        delete_segment(retention, folder, idle);
}

static uint64_t bytes_from(const struct retention *retention, size_t index)
{
    uint64_t bytes = 0;
    for (; index < retention->segments.count; index++)
        bytes += retention->segments.items[index].bytes;
    return bytes;
}

/* Each stretch can count on half of the room. */
static void trim_by_size(struct retention *retention, const char *folder)
{
    uint64_t room = retention->limits.bytes - segment_bytes(retention);
    while (retention->segments.count > 1 && bytes_from(retention, 0) > room) {
        size_t idle = first_idle(retention);
        bool idle_yields =
            idle + 1 < retention->segments.count && bytes_from(retention, idle) > room / 2;
        delete_segment(retention, folder, idle_yields ? idle : 0);
    }
}

static void trim_cubins(struct retention *retention, const char *folder)
{
    ARRAY(uint64_t) unused = {0};
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&retention->cubins, &position));) {
        if (entry->value < retention->segments.items[0].number)
            ARRAY_PUSH(&unused, entry->key);
    }
    for (size_t i = 0; i < unused.count; i++) {
        cubin_store_remove(folder, unused.items[i]);
        map_put(&retention->cubins, unused.items[i], NONE64);
    }
    free(unused.items);
}

void retention_trim(struct retention *retention, const char *folder, struct kept_segment newest)
{
    ARRAY_PUSH(&retention->segments, newest);
    if (retention->limits.ns)
        trim_by_time(retention, folder, newest.end_time);
    if (retention->limits.bytes)
        trim_by_size(retention, folder);
    trim_cubins(retention, folder);
}
