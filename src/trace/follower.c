/*
 * Each process has a reader whose list of segments holds only what the last poll found new. Once
 * the reader has taken in their definitions and notes, those lists become batches, and the batches
 * of all processes are merged. A batch is decoded only when its turn comes, so a follower that has
 * fallen behind needs little more memory than one that keeps up.
 */
#include "trace/follower.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "trace/folder.h"
#include "trace/reader_private.h"

/* A process whose heartbeat is this far behind the newest one no longer holds the others back. */
#define STALLED_NS (5 * NS_PER_S)

struct member {
    struct followed_process followed;
    struct trace_reader *reader;
    /* The newest segment that was listed, without its chunks. */
    struct segment last;
    /* Segments up to this number have been consumed. */
    uint32_t consumed;
    size_t batch_count;
    /* Its events that start before this are due. */
    uint64_t due_before;
};

/* The chunks that one poll found in one segment. */
struct batch {
    struct member *member;
    struct segment segment;
    /* NULL until the batch's turn has come. */
    struct trace_scan *scan;
    /* NULL until it is read. `start` is its start, or no later than that. */
    const struct trace_event *next;
    uint64_t start;
};

struct trace_follower {
    char *trace;
    struct follow_options options;
    /* Every folder that is or was a member's. */
    struct intern folders;
    ARRAY(struct member *) members;
    /* Oldest first, which breaks ties. */
    ARRAY(struct batch *) batches;
    uint64_t horizon;
};

struct trace_follower *trace_follower_create(const char *trace, struct follow_options options)
{
    struct trace_follower *follower = xcalloc(1, sizeof(*follower));
    follower->trace = xstrdup(trace);
    follower->options = options;
    return follower;
}

static void batch_destroy(struct batch *batch)
{
    batch->member->batch_count--;
    trace_scan_destroy(batch->scan);
    free(batch->segment.chunks.items);
    free(batch);
}

static void member_destroy(struct member *member)
{
    trace_reader_close(member->reader);
    free(member);
}

void trace_follower_destroy(struct trace_follower *follower)
{
    for (size_t i = 0; i < follower->batches.count; i++)
        batch_destroy(follower->batches.items[i]);
    for (size_t i = 0; i < follower->members.count; i++)
        member_destroy(follower->members.items[i]);
    free(follower->batches.items);
    free(follower->members.items);
    intern_deinit(&follower->folders);
    free(follower->trace);
    free(follower);
}

static bool is_running(const struct member *member)
{
    return member->reader->process.status.state == PROCESS_RUNNING;
}

/* NONE64 if the segment has no events of a wanted kind. */
static uint64_t first_start(const struct segment *segment, uint32_t kinds)
{
    uint64_t start = NONE64;
    for (size_t i = 0; i < segment->chunks.count; i++) {
        const struct index_row *entry = &segment->chunks.items[i].entry;
        uint32_t kind = entry->kind - CHUNK_EVENTS;
        if (kind < TRACE_EVENT_KIND_COUNT && (kinds >> kind & 1))
            start = MIN_OF(start, entry->from);
    }
    return start;
}

/* Leaves the reader with no segments. */
static void make_batches(struct trace_follower *follower, struct member *member)
{
    struct trace_reader *reader = member->reader;
    for (size_t i = 0; i < reader->segments.count; i++) {
        struct segment *segment = &reader->segments.items[i];
        uint64_t start = first_start(segment, follower->options.kinds);
        if (start == NONE64) {
            free(segment->chunks.items);
            continue;
        }
        struct batch *batch = xmalloc(sizeof(*batch));
        *batch = (struct batch){.member = member, .segment = *segment, .start = start};
        ARRAY_PUSH(&follower->batches, batch);
        member->batch_count++;
    }
    reader->segments.count = 0;
}

static void note_listed(struct member *member, const struct segment *segment)
{
    bool had_end = segment->number == member->last.number && member->last.has_end;
    member->last = (struct segment){.number = segment->number,
                                    .has_end = had_end || segment->has_end,
                                    .listed_bytes = segment->listed_bytes};
}

/* A ring may delete segments before they are listed, or before they are listed to their end. */
static struct error *list_segment(struct member *member, uint32_t number)
{
    struct trace_reader *reader = member->reader;
    const struct segment *last = &member->last;
    struct segment segment = {.number = number,
                              .listed_bytes = number == last->number ? last->listed_bytes : 0};
    struct error *error = segment_reader_list(&reader->files, &segment);
    if (error && error->system_code == ENOENT) {
        error_destroy(error);
        return NULL;
    }
    TRY(error);
    if (number > last->number)
        reader->process.missing_segments += number - last->number - last->has_end;
    note_listed(member, &segment);
    if (segment.chunks.count)
        ARRAY_PUSH(&reader->segments, segment);
    else
        free(segment.chunks.items);
    return NULL;
}

static struct error *read_news(struct trace_follower *follower, struct member *member)
{
    const char *folder = member->reader->files.folder;
    bool is_locked = trace_process_is_being_written(folder);
    AUTO_FREE uint32_t *numbers = NULL;
    size_t count;
    TRY(folder_list_segments(folder, &numbers, &count));
    for (size_t i = 0; i < count; i++) {
        if (numbers[i] >= member->last.number)
            TRY(list_segment(member, numbers[i]));
    }
    trace_reader_take_in(member->reader, is_locked);
    make_batches(follower, member);
    return NULL;
}

static struct error *admit(struct trace_follower *follower, const char *folder)
{
    if (intern_find(&follower->folders, folder, strlen(folder)))
        return NULL;
    struct trace_reader *reader;
    TRY(trace_reader_open(folder, &reader));
    intern_add(&follower->folders, folder, strlen(folder), NULL);
    const struct follow_options *options = &follower->options;
    if (options->has_rank && trace_reader_process(reader)->identity.rank != options->rank) {
        trace_reader_close(reader);
        return NULL;
    }

    struct member *member = xcalloc(1, sizeof(*member));
    member->reader = reader;
    member->followed.process = trace_reader_process(reader);
    member->followed.definitions = trace_reader_definitions(reader);
    note_listed(member, &reader->segments.items[reader->segments.count - 1]);
    ARRAY_PUSH(&follower->members, member);
    make_batches(follower, member);
    return NULL;
}

static void keep_first(struct error **first, struct error *next)
{
    if (*first)
        error_destroy(next);
    else
        *first = next;
}

static struct error *admit_newcomers(struct trace_follower *follower)
{
    AUTO_PROCESS_LIST struct process_list processes = {0};
    TRY(process_list_init(&processes, follower->trace));
    struct error *error = NULL;
    for (size_t i = 0; i < processes.count; i++)
        keep_first(&error, admit(follower, processes.folders[i]));
    return error;
}

static void consume_segments(const struct trace_follower *follower, struct member *member)
{
    uint32_t needed = member->last.number + member->followed.is_spent;
    for (size_t i = 0; i < follower->batches.count; i++) {
        if (follower->batches.items[i]->member == member)
            needed = MIN_OF(needed, follower->batches.items[i]->segment.number);
    }
    while (member->consumed + 1 < needed) {
        AUTO_FREE char *path =
            folder_segment_path(member->reader->files.folder, ++member->consumed);
        unlink(path);
    }
    if (member->followed.is_spent)
        rmdir(member->reader->files.folder);
}

static void let_go_of_the_past(struct trace_follower *follower)
{
    size_t kept = 0;
    for (size_t i = 0; i < follower->members.count; i++) {
        struct member *member = follower->members.items[i];
        if (follower->options.consume)
            consume_segments(follower, member);
        if (member->followed.is_spent)
            member_destroy(member);
        else
            follower->members.items[kept++] = member;
    }
    follower->members.count = kept;
}

static void set_horizon(struct trace_follower *follower, bool is_last)
{
    uint64_t newest = 0;
    for (size_t i = 0; i < follower->members.count; i++)
        newest = MAX_OF(newest, follower->members.items[i]->reader->process.status.time);

    follower->horizon = NONE64;
    for (size_t i = 0; i < follower->members.count; i++) {
        struct member *member = follower->members.items[i];
        const struct trace_status *status = &member->reader->process.status;
        member->due_before = is_running(member) && !is_last ? status->calls_known_until : NONE64;
        if (newest - status->time < STALLED_NS)
            follower->horizon = MIN_OF(follower->horizon, member->due_before);
    }
}

struct error *trace_follower_poll(struct trace_follower *follower, bool is_last)
{
    let_go_of_the_past(follower);
    struct error *error = NULL;
    for (size_t i = 0; i < follower->members.count; i++) {
        if (is_running(follower->members.items[i]))
            keep_first(&error, read_news(follower, follower->members.items[i]));
    }
    keep_first(&error, admit_newcomers(follower));
    set_horizon(follower, is_last);
    return error;
}

/* The index of the due batch that starts first, or the count. */
static size_t earliest_batch(const struct trace_follower *follower)
{
    size_t earliest = follower->batches.count;
    uint64_t start = follower->horizon;
    for (size_t i = 0; i < follower->batches.count; i++) {
        const struct batch *batch = follower->batches.items[i];
        if (batch->start < start && batch->start < batch->member->due_before) {
            earliest = i;
            start = batch->start;
        }
    }
    return earliest;
}

static void read_next(struct trace_follower *follower, size_t index)
{
    struct batch **place = &follower->batches.items[index], *batch = *place;
    if (!batch->scan) {
        struct trace_query query = {follower->options.kinds, 0, NONE64, .with_repeats = true};
        batch->scan = trace_scan_create_over(batch->member->reader, &batch->segment, 1, &query);
    }
    batch->next = trace_scan_next(batch->scan);
    if (batch->next) {
        batch->start = batch->next->span.start;
        return;
    }
    batch_destroy(batch);
    size_t later = --follower->batches.count - index;
    memmove(place, place + 1, later * ARRAY_ITEM_SIZE(&follower->batches));
}

const struct trace_event *trace_follower_next(struct trace_follower *follower,
                                              struct followed_process **process)
{
    for (size_t index; (index = earliest_batch(follower)) < follower->batches.count;) {
        struct batch *batch = follower->batches.items[index];
        const struct trace_event *event = batch->next;
        if (event) {
            batch->next = NULL;
            *process = &batch->member->followed;
            return event;
        }
        read_next(follower, index);
    }
    for (size_t i = 0; i < follower->members.count; i++) {
        struct member *member = follower->members.items[i];
        member->followed.is_spent = !is_running(member) && !member->batch_count;
    }
    return NULL;
}

uint64_t trace_follower_horizon(const struct trace_follower *follower)
{
    return follower->horizon;
}

struct followed_process *trace_follower_process(struct trace_follower *follower, size_t index)
{
    return index < follower->members.count ? &follower->members.items[index]->followed : NULL;
}
