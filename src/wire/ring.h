/*
 * The shared memory between an agent and its collector: a header, then single-producer rings.
 *
 * A ring's `head` and `tail` count bytes and never wrap. The producer stores `head` with release
 * after it wrote a record, and the collector loads it with acquire; `tail` pairs the other way. A
 * record is never split: one that would cross the end follows a WIRE_PADDING.
 *
 * The program can overwrite any of this by mistake. The collector therefore computes where a ring
 * lies from its index, and checks records only after it has copied them out.
 */
#pragma once

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "wire/records.h"

/* The collector is `kernpath WIRE_COLLECTOR_COMMAND`, with the memory on this descriptor. */
#define WIRE_COLLECTOR_COMMAND "internal-collect"
#define WIRE_MAGIC UINT64_C(0x3130676e6972706b)

enum {
    WIRE_MEMORY_DESCRIPTOR = 3,
    WIRE_CACHE_LINE = 64,

    /* Pages are touched only as rings are used, and the large rings go out first. */
    WIRE_DEFINITION_RING = 0,
    WIRE_LARGE_RINGS = 16,
    WIRE_MAX_RINGS = 2048,
    WIRE_LARGE_RING_SIZE = 2 * 1024 * 1024,
    WIRE_SMALL_RING_SIZE = 64 * 1024,
};

enum collector_state {
    COLLECTOR_STARTING,
    COLLECTOR_RUNNING,
    /* The trace is closed. */
    COLLECTOR_DONE,
    /* `failure` says why. */
    COLLECTOR_FAILED,
};

/* What the collector wants of the agent. */
enum wire_order {
    ORDER_RECORD,
    ORDER_PAUSE,
    /* The last window is over, and all of it is stored. */
    ORDER_LEAVE,
};

struct wire_ring {
    alignas(WIRE_CACHE_LINE) _Atomic uint64_t head;
    alignas(WIRE_CACHE_LINE) _Atomic uint64_t tail;
};

struct wire_shared {
    /* Set before the collector starts. */
    uint64_t magic;
    char version[32];
    uint32_t pid, ring_count;
    /* The process and the starting thread by their numbers in /proc, which may be another
     * namespace's. */
    uint32_t proc_pid, proc_tid;
    uint64_t start_time;

    /*
     * Robust mutexes that each side holds for as long as it lives. They show a kill and an exec,
     * which a pipe or a pidfd alone do not.
     */
    pthread_mutex_t agent_alive, collector_alive;

    /* An enum collector_state, and a futex. `failure` is written before it. */
    _Atomic uint32_t collector_state;
    char failure[1024];

    /* The program reached its exit handlers, and the sources reported what they had. */
    _Atomic uint32_t agent_finished;
    /* Futexes with an enum wire_order. The next order comes only when the two are equal. */
    _Atomic uint32_t order, obeyed;
    /* A futex that the collector sleeps on. */
    _Atomic uint32_t doorbell;
    /* The rings below this index have been handed out at some time. */
    _Atomic uint32_t rings_used;
    _Atomic uint64_t losses[LOSS_CAUSE_COUNT];
    /* An estimate of the time that the program's threads have spent in hooks. */
    _Atomic uint64_t hook_ns;

    struct wire_ring rings[WIRE_MAX_RINGS];
};

size_t ring_size(uint32_t index);
/* From the start of the memory. With the ring count as `index`, it is the memory's size. */
size_t ring_offset(uint32_t index);

/* Sleeps while the word equals `expected`, for at most `ns`. Both keep errno. */
void wire_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t ns);
void wire_wake(_Atomic uint32_t *word);
void wire_ring_doorbell(struct wire_shared *shared);

/* Whether the other side has let go of its mutex, by dying or otherwise. */
bool wire_side_has_ended(pthread_mutex_t *alive);

/* A producer's private view of its ring. */
struct ring_writer {
    struct wire_shared *shared;
    struct wire_ring *ring;
    uint8_t *data;
    uint64_t mask, head;
    /* Up to here a record fits with no look at the collector's side and no padding. */
    uint64_t limit;
    /* The tail at which a wait last timed out, or NONE64. No new wait starts until it moves. */
    uint64_t stalled_at;
};

void ring_writer_init(struct ring_writer *writer, struct wire_shared *shared, uint32_t index);
bool ring_make_room(struct ring_writer *writer, uint32_t size);

/*
 * Returns a record with its kind and size set, or NULL when the ring is full; the caller counts
 * that. It must be at most a quarter of the ring.
 */
static inline void *ring_reserve(struct ring_writer *writer, enum wire_kind kind, size_t size)
{
    uint32_t padded = (uint32_t)ROUND_UP(size, WIRE_ALIGNMENT);
    if (UNLIKELY(writer->head + padded > writer->limit) && !ring_make_room(writer, padded))
        return NULL;
    struct wire_header *header = (void *)(writer->data + (writer->head & writer->mask));
    header->kind = (uint16_t)kind;
    header->depth = 0;
    header->size = padded;
    return header;
}

static inline void ring_commit(struct ring_writer *writer, const struct wire_header *header)
{
    uint32_t size = header->size;
    writer->head += size;
    atomic_store_explicit(&writer->ring->head, writer->head, memory_order_release);
    /*
     * The collector's core had these lines last, and the program's next lock would wait for them.
     * Once a lap they lie past the ring, which does no harm.
     */
    uintptr_t next = (uintptr_t)header + size;
    for (uintptr_t line = 3; line <= 4; line++)
        __builtin_prefetch((const void *)(next + line * WIRE_CACHE_LINE), 1);
}
