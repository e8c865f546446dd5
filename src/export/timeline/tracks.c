/*
 * Viewers drop or cut a slice that overlaps another on its track without nesting. So a row has as
 * many lanes as it needs, each a track. Work never nests: a kernel that runs during another, on one
 * stream, is no part of it.
 */
#include "export/timeline/tracks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/escape.h"
#include "base/hash.h"

enum {
    /* Linux's pids are below this. */
    FIRST_INVENTED = 5000000,
    /* Perfetto's importer stops at 255. */
    MOST_DEPTH = 200,
    /* After so many lanes that are in use, a slice gets a new one. */
    MOST_TRIES = 64,
    /* A process has fewer threads and queues that matter. */
    MOST_ORDERED_OWNERS = 1 << 20,
};

struct lane {
    uint32_t track;
    /* Of the slices that may still be open, outermost first. */
    ARRAY(uint64_t) ends;
};

struct row {
    enum row_kind kind;
    uint32_t owner;
    ARRAY(struct lane) lanes;
    /* The lane that last took what the first could not. */
    size_t spare;
};

uint32_t numbers_claim(struct numbers *numbers, uint32_t wanted)
{
    if (!wanted || wanted >= FIRST_INVENTED || map_get(&numbers->taken, wanted))
        return FIRST_INVENTED + numbers->invented++;
    map_put(&numbers->taken, wanted, true);
    return wanted;
}

void tracks_begin(struct tracks *tracks)
{
    const struct trace_identity *identity = &tracks->process->record->identity;
    AUTO_BUFFER struct buffer name = {0};
    if (identity->rank != NONE32)
        buffer_printf(&name, "rank %" PRIu32 ": ", identity->rank);
    escape_printable(&name, identity->command, false);
    buffer_append_text(&name, " (");
    escape_printable(&name, identity->host, false);
    buffer_printf(&name, ", pid %" PRIu32 ")", identity->pid);
    tracks->main_thread_id = numbers_claim(tracks->numbers, identity->pid);
    tracks->canvas->process(tracks->canvas, tracks->main_thread_id, buffer_text(&name));
}

void tracks_deinit(struct tracks *tracks)
{
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&tracks->rows, &position));) {
        struct row *row = map_pointer_of(entry->value);
        for (size_t i = 0; i < row->lanes.count; i++)
            free(row->lanes.items[i].ends.items);
        free(row->lanes.items);
    }
    map_deinit_freeing(&tracks->rows);
    map_deinit_freeing(&tracks->counters);
}

static const struct trace_thread *thread_of(const struct tracks *tracks, const struct row *row)
{
    return definitions_get(tracks->process->definitions, TRACE_THREAD, row->owner);
}

static void name_thread_row(const struct tracks *tracks, const struct row *row, struct buffer *out)
{
    const struct trace_thread *thread = thread_of(tracks, row);
    if (thread && thread->tid != NONE32)
        buffer_printf(out, "Thread %" PRIu32, thread->tid);
    else
        buffer_append_text(out, "Unknown thread");
    const char *name = thread ? definitions_string(tracks->process->definitions, thread->name) : "";
    if (row->kind != ROW_CALLS) {
        buffer_append_text(out, row->kind == ROW_REGIONS ? " regions" : " samples (estimated)");
    } else if (name && *name) {
        buffer_append_text(out, ": ");
        escape_printable(out, name, false);
    }
}

static void name_queue_row(const struct tracks *tracks, const struct row *row, struct buffer *out)
{
    const struct open_process *process = tracks->process;
    const struct trace_queue *queue =
        definitions_get(process->definitions, TRACE_QUEUE, row->owner);
    uint32_t device = process_queue_device(process, row->owner);
    buffer_append_text(out, "GPU");
    if (device != NONE32)
        buffer_printf(out, " %" PRIu32, device);
    if (queue && queue->number != NONE32)
        buffer_printf(out, " stream %" PRIu32, queue->number);
    else
        buffer_append_text(out, " unknown stream");
    if (row->kind == ROW_UNTIMED_WORK)
        buffer_append_text(out, ": issued, not timed");
    else if (row->kind == ROW_UNFINISHED_WORK)
        buffer_append_text(out, ": issued, unfinished");
    else if (process->record->has_counters)
        buffer_append_text(out, ": durations by counters, from the launch");
}

/* A thread's rows stay together, and so do a queue's. */
static uint32_t order_of(enum row_kind kind, uint32_t owner)
{
    uint32_t group = kind >= ROW_WINDOWS ? 2 : kind >= ROW_WORK;
    uint32_t place = group * MOST_ORDERED_OWNERS + MIN_OF(owner, MOST_ORDERED_OWNERS - 1);
    return place * (ROW_COUNTERS + 1) + kind;
}

static uint32_t claim_thread(struct tracks *tracks, const struct trace_thread *thread)
{
    uint32_t id = tracks->main_thread_id;
    if (!thread || thread->tid != tracks->process->record->identity.pid || !id)
        return numbers_claim(tracks->numbers, thread ? thread->tid : 0);
    tracks->main_thread_id = 0;
    return id;
}

static struct lane *add_lane(struct tracks *tracks, struct row *row)
{
    AUTO_BUFFER struct buffer name = {0};
    if (row->kind < ROW_WORK)
        name_thread_row(tracks, row, &name);
    else if (row->kind < ROW_WINDOWS)
        name_queue_row(tracks, row, &name);
    else
        buffer_append_text(&name, "Recorded");
    bool is_thread = row->kind == ROW_CALLS && !row->lanes.count;
    struct track track = {
        .kind = is_thread ? TRACK_THREAD : TRACK_SLICES,
        .id = is_thread ? claim_thread(tracks, thread_of(tracks, row))
                        : numbers_claim(tracks->numbers, 0),
        .order = order_of(row->kind, row->owner),
        .lane = row->lanes.count,
        .name = buffer_text(&name),
    };
    tracks->canvas->track(tracks->canvas, &track);
    ARRAY_PUSH(&row->lanes, (struct lane){.track = track.id});
    return &row->lanes.items[track.lane];
}

static bool fits(const struct row *row, struct lane *lane, const struct slice *slice)
{
    size_t depth = lane->ends.count;
    while (depth && lane->ends.items[depth - 1] <= slice->start)
        depth--;
    lane->ends.count = depth;
    return !depth || (row->kind != ROW_WORK && depth < MOST_DEPTH &&
                      slice->end <= lane->ends.items[depth - 1]);
}

/* Spare lanes are tried in turn, since slices tend to end in the order in which they began. */
static struct lane *find_lane(struct tracks *tracks, struct row *row, const struct slice *slice)
{
    size_t count = row->lanes.count;
    if (count && fits(row, row->lanes.items, slice))
        return row->lanes.items;
    for (size_t tried = 1; tried < MIN_OF(count, MOST_TRIES); tried++) {
        row->spare = row->spare % (count - 1) + 1;
        if (fits(row, &row->lanes.items[row->spare], slice))
            return &row->lanes.items[row->spare];
    }
    return add_lane(tracks, row);
}

void tracks_place(struct tracks *tracks, enum row_kind kind, uint32_t owner, struct slice *slice)
{
    uint64_t key = (uint64_t)kind << 32 | owner;
    struct row *row = map_pointer_of(map_get(&tracks->rows, key));
    if (!row) {
        row = xmalloc(sizeof(*row));
        *row = (struct row){.kind = kind, .owner = owner};
        map_put(&tracks->rows, key, map_value_of(row));
    }
    struct lane *lane = find_lane(tracks, row, slice);
    ARRAY_PUSH(&lane->ends, slice->end);
    slice->track = lane->track;
}

const struct track *tracks_counter(struct tracks *tracks, uint32_t device, const char *what,
                                   const char *unit)
{
    uint64_t key = hash_mix(hash_mix(1, map_value_of(what)), device);
    struct track *track = map_pointer_of(map_get(&tracks->counters, key));
    if (track)
        return track;
    AUTO_BUFFER struct buffer texts = {0};
    if (device == NONE32)
        buffer_append_text(&texts, "Host ");
    else
        buffer_printf(&texts, "GPU %" PRIu32 " ", device);
    escape_printable(&texts, what, false);
    buffer_append_byte(&texts, 0);
    size_t unit_offset = texts.size;
    escape_printable(&texts, unit ? unit : "", false);
    buffer_append_byte(&texts, 0);

    track = xmalloc(sizeof(*track) + texts.size);
    const char *name = memcpy(track + 1, texts.data, texts.size);
    *track = (struct track){
        .kind = TRACK_COUNTER,
        .id = numbers_claim(tracks->numbers, 0),
        .order = order_of(ROW_COUNTERS, device),
        .name = name,
        .unit = unit ? name + unit_offset : NULL,
    };
    map_put(&tracks->counters, key, map_value_of(track));
    tracks->canvas->track(tracks->canvas, track);
    return track;
}
