/*
 * A round notes the time, copies out the threads' rings, and the definitions' ring last. So every
 * copied event has its definitions, and an event stamped before the noted time has all its causes,
 * on whichever thread they were. Later events stay for the next round.
 *
 * Rounds wait for the reader in batches of a few megabytes. It takes one batch at a time, so the
 * memory of a long backlog is held once, and room comes free bit by bit.
 */
#include "collector/inbox.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "base/alloc.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/system.h"

#define ROUND_NS (20 * NS_PER_MS)

enum {
    /* Past this the rings are left to fill, and the agent counts what it drops. */
    MAX_BACKLOG = 256 * 1024 * 1024,
    /* Nor may it take more than this part of a limit on memory. */
    BACKLOG_SHARE_OF_LIMIT = 8,
    BATCH_SIZE = 4 * 1024 * 1024,
    /* An empty buffer above this is freed, so that one burst does not set the memory for good. */
    MAX_IDLE_BUFFER = 1024 * 1024,
    /* Unless rounds still come near its size: fresh pages would then cost a fifth of the time. */
    MAX_SPARE_FACTOR = 8,
};

struct lane {
    /* The drain thread's own. */
    uint64_t tail;
    /* The reader's own. */
    struct buffer taken;
    size_t position;
};

/* Bytes of one ring follow it. */
struct part {
    uint32_t ring, size;
};

/* Successive rounds. */
struct batch {
    TAILQ_ENTRY(batch) link;
    struct buffer parts;
    struct inbox_round last;
    uint32_t lanes_used;
};

TAILQ_HEAD(batch_list, batch);

struct inbox {
    struct wire_shared *shared;
    uint32_t ring_count;
    pthread_t thread;
    _Atomic bool is_closed;
    _Atomic uint64_t unreadable;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    /* Oldest first; and an empty one, or NULL. */
    struct batch_list batches;
    struct batch *spare;
    size_t backlog, max_backlog;
    uint32_t lanes_used;

    /* The reader's own. `heap` has the lanes with an event due, earliest first. */
    struct inbox_round round;
    uint64_t taken_at;
    uint32_t *heap;
    uint32_t heap_size;

    struct lane *lanes;
};

static void drain_ring(struct inbox *inbox, uint32_t index, struct buffer *parts)
{
    struct lane *lane = &inbox->lanes[index];
    struct wire_ring *ring = &inbox->shared->rings[index];
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
    uint64_t size = head - lane->tail;
    size_t capacity = ring_size(index);
    if (size == 0)
        return;

    if (size > capacity || size % WIRE_ALIGNMENT) {
        inbox->unreadable++;
    } else {
        const uint8_t *data = (const uint8_t *)inbox->shared + ring_offset(index);
        size_t start = lane->tail % capacity;
        size_t first = MIN_OF(size, capacity - start);
        buffer_append(parts, &(struct part){index, (uint32_t)size}, sizeof(struct part));
        buffer_append(parts, data + start, first);
        buffer_append(parts, data, size - first);
    }
    lane->tail = head;
    atomic_store_explicit(&ring->tail, head, memory_order_release);
}

static struct batch *batch_with_room(struct inbox *inbox)
{
    struct batch *batch = TAILQ_LAST(&inbox->batches, batch_list);
    if (batch && batch->parts.size < BATCH_SIZE)
        return batch;
    batch = inbox->spare ? inbox->spare : xcalloc(1, sizeof(*batch));
    inbox->spare = NULL;
    TAILQ_INSERT_TAIL(&inbox->batches, batch, link);
    return batch;
}

static void batch_destroy(struct batch *batch)
{
    if (batch)
        buffer_deinit(&batch->parts);
    free(batch);
}

static bool drain_round(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    while (inbox->backlog > inbox->max_backlog)
        pthread_cond_wait(&inbox->changed, &inbox->lock);

    struct batch *batch = batch_with_room(inbox);
    size_t size_before = batch->parts.size;
    bool is_last = inbox->is_closed || atomic_load(&inbox->shared->agent_finished);
    batch->last = (struct inbox_round){.until = clock_now(), .is_last = is_last};
    uint32_t used = atomic_load(&inbox->shared->rings_used);
    inbox->lanes_used = MAX_OF(inbox->lanes_used, MIN_OF(used, inbox->ring_count));
    batch->lanes_used = inbox->lanes_used;
    for (uint32_t index = WIRE_DEFINITION_RING + 1; index < inbox->lanes_used; index++)
        drain_ring(inbox, index, &batch->parts);
    drain_ring(inbox, WIRE_DEFINITION_RING, &batch->parts);

    inbox->backlog += batch->parts.size - size_before;
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
    return !is_last;
}

static void *drain(void *argument)
{
    struct inbox *inbox = argument;
    for (;;) {
        uint32_t rung = atomic_load(&inbox->shared->doorbell);
        if (!drain_round(inbox))
            return NULL;
        wire_wait(&inbox->shared->doorbell, rung, ROUND_NS);
    }
}

struct error *inbox_create(struct wire_shared *shared, uint32_t ring_count, struct inbox **result)
{
    struct inbox *inbox = xcalloc(1, sizeof(*inbox));
    inbox->shared = shared;
    inbox->ring_count = ring_count;
    inbox->lanes_used = WIRE_DEFINITION_RING + 1;
    inbox->lanes = xcalloc(ring_count, sizeof(*inbox->lanes));
    inbox->heap = xcalloc(ring_count, sizeof(*inbox->heap));
    inbox->max_backlog =
        MIN_OF(system_memory_limit() / BACKLOG_SHARE_OF_LIMIT, (uint64_t)MAX_BACKLOG);
    TAILQ_INIT(&inbox->batches);
    pthread_mutex_init(&inbox->lock, NULL);
    pthread_cond_init(&inbox->changed, NULL);
    *result = inbox;
    errno = pthread_create(&inbox->thread, NULL, drain, inbox);
    return errno ? error_from_errno("the collector cannot start a thread") : NULL;
}

void inbox_destroy(struct inbox *inbox)
{
    pthread_join(inbox->thread, NULL);
    for (uint32_t index = 0; index < inbox->ring_count; index++)
        buffer_deinit(&inbox->lanes[index].taken);
    batch_destroy(inbox->spare);
    free(inbox->lanes);
    free(inbox->heap);
    free(inbox);
}

void inbox_close(struct inbox *inbox)
{
    inbox->is_closed = true;
    wire_ring_doorbell(inbox->shared);
}

static bool is_oversized(const struct buffer *buffer)
{
    return buffer->capacity > MAX_OF(MAX_IDLE_BUFFER, MAX_SPARE_FACTOR * buffer->size);
}

static void drop_what_was_read(struct lane *lane)
{
    struct buffer *taken = &lane->taken;
    bool is_freed = lane->position == taken->size && is_oversized(taken);
    taken->size -= lane->position;
    if (is_freed)
        buffer_deinit(taken);
    else if (taken->size)
        memmove(taken->data, taken->data + lane->position, taken->size);
    lane->position = 0;
}

/* Puts the batch behind what is left over from the last one. */
static void deal_out(struct inbox *inbox, const struct batch *batch)
{
    for (uint32_t index = 0; index < batch->lanes_used; index++)
        drop_what_was_read(&inbox->lanes[index]);
    for (size_t position = 0; position < batch->parts.size;) {
        const struct part *part = (const void *)(batch->parts.data + position);
        buffer_append(&inbox->lanes[part->ring].taken, part + 1, part->size);
        position += sizeof(*part) + part->size;
    }
}

static struct batch *take_batch(struct inbox *inbox)
{
    pthread_mutex_lock(&inbox->lock);
    while (TAILQ_EMPTY(&inbox->batches))
        pthread_cond_wait(&inbox->changed, &inbox->lock);
    struct batch *batch = TAILQ_FIRST(&inbox->batches);
    TAILQ_REMOVE(&inbox->batches, batch, link);
    pthread_mutex_unlock(&inbox->lock);
    return batch;
}

static void give_back(struct inbox *inbox, struct batch *batch)
{
    pthread_mutex_lock(&inbox->lock);
    inbox->backlog -= batch->parts.size;
    bool is_kept = !inbox->spare && !is_oversized(&batch->parts);
    if (is_kept) {
        batch->parts.size = 0;
        inbox->spare = batch;
    }
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
    if (!is_kept)
        batch_destroy(batch);
}

static const struct wire_header *front_of(const struct lane *lane)
{
    return (const void *)(lane->taken.data + lane->position);
}

/* Steps over padding and damage. Returns whether a whole record is at the front. */
static bool find_record(struct inbox *inbox, struct lane *lane)
{
    while (lane->position < lane->taken.size) {
        const struct wire_header *header = front_of(lane);
        bool is_padding = header->kind == WIRE_PADDING;
        if (header->size < (is_padding ? WIRE_ALIGNMENT : sizeof(*header)) ||
            header->size % WIRE_ALIGNMENT || header->size > lane->taken.size - lane->position) {
            inbox->unreadable++;
            lane->position = lane->taken.size;
            break;
        }
        if (!is_padding && header->time <= inbox->taken_at)
            return true;
        inbox->unreadable += !is_padding;
        lane->position += header->size;
    }
    return false;
}

static bool has_event_due(struct inbox *inbox, uint32_t index)
{
    struct lane *lane = &inbox->lanes[index];
    return find_record(inbox, lane) &&
           (inbox->round.is_last || front_of(lane)->time < inbox->round.until);
}

static uint64_t time_at(const struct inbox *inbox, uint32_t slot)
{
    return front_of(&inbox->lanes[inbox->heap[slot]])->time;
}

static void sift_down(struct inbox *inbox, uint32_t slot)
{
    for (uint32_t child; (child = 2 * slot + 1) < inbox->heap_size; slot = child) {
        if (child + 1 < inbox->heap_size && time_at(inbox, child + 1) < time_at(inbox, child))
            child++;
        if (time_at(inbox, slot) <= time_at(inbox, child))
            return;
        uint32_t lane = inbox->heap[slot];
        inbox->heap[slot] = inbox->heap[child];
        inbox->heap[child] = lane;
    }
}

struct inbox_round inbox_wait(struct inbox *inbox)
{
    struct batch *batch = take_batch(inbox);
    uint32_t used = batch->lanes_used;
    inbox->round = batch->last;
    deal_out(inbox, batch);
    give_back(inbox, batch);

    inbox->taken_at = clock_now();
    inbox->heap_size = 0;
    for (uint32_t index = WIRE_DEFINITION_RING + 1; index < used; index++) {
        if (has_event_due(inbox, index))
            inbox->heap[inbox->heap_size++] = index;
    }
    for (uint32_t slot = inbox->heap_size / 2; slot-- > 0;)
        sift_down(inbox, slot);
    return inbox->round;
}

const struct wire_header *inbox_next(struct inbox *inbox, uint32_t *ring)
{
    bool is_definition = find_record(inbox, &inbox->lanes[WIRE_DEFINITION_RING]);
    if (!is_definition && inbox->heap_size == 0)
        return NULL;

    *ring = is_definition ? WIRE_DEFINITION_RING : inbox->heap[0];
    struct lane *lane = &inbox->lanes[*ring];
    const struct wire_header *record = front_of(lane);
    lane->position += record->size;
    if (!is_definition) {
        if (!has_event_due(inbox, *ring))
            inbox->heap[0] = inbox->heap[--inbox->heap_size];
        sift_down(inbox, 0);
    }
    return record;
}

uint64_t inbox_take_unreadable(struct inbox *inbox)
{
    return atomic_exchange(&inbox->unreadable, 0);
}
