#include "wire/ring.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* How long a producer waits for a collector that does not move, and how often it looks. */
#define FULL_WAIT_NS (500 * NS_PER_MS)
#define FULL_CHECK_NS (50 * NS_PER_US)

enum {
    PAGE_MULTIPLE = 64 * 1024,
};

size_t ring_size(uint32_t index)
{
    return index < WIRE_LARGE_RINGS ? WIRE_LARGE_RING_SIZE : WIRE_SMALL_RING_SIZE;
}

size_t ring_offset(uint32_t index)
{
    size_t large = MIN_OF(index, (uint32_t)WIRE_LARGE_RINGS);
    return ROUND_UP(sizeof(struct wire_shared), PAGE_MULTIPLE) + large * WIRE_LARGE_RING_SIZE +
           (index - large) * WIRE_SMALL_RING_SIZE;
}

static void futex(_Atomic uint32_t *word, int operation, uint32_t value,
                  const struct timespec *timeout)
{
    int saved_errno = errno;
    syscall(SYS_futex, word, operation, value, timeout, NULL, 0);
    errno = saved_errno;
}

void wire_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t ns)
{
    struct timespec timeout = timespec_of(ns);
    futex(word, FUTEX_WAIT, expected, &timeout);
}

void wire_wake(_Atomic uint32_t *word)
{
    futex(word, FUTEX_WAKE, INT_MAX, NULL);
}

void wire_ring_doorbell(struct wire_shared *shared)
{
    atomic_fetch_add(&shared->doorbell, 1);
    wire_wake(&shared->doorbell);
}

bool wire_side_has_ended(pthread_mutex_t *alive)
{
    int result = pthread_mutex_trylock(alive);
    if (result == EOWNERDEAD)
        pthread_mutex_consistent(alive);
    if (result == 0 || result == EOWNERDEAD)
        pthread_mutex_unlock(alive);
    return result != EBUSY;
}

void ring_writer_init(struct ring_writer *writer, struct wire_shared *shared, uint32_t index)
{
    *writer = (struct ring_writer){
        .shared = shared,
        .ring = &shared->rings[index],
        .data = (uint8_t *)shared + ring_offset(index),
        .mask = ring_size(index) - 1,
        .head = atomic_load(&shared->rings[index].head),
        .stalled_at = NONE64,
    };
}

static bool wait_for_tail(struct ring_writer *writer, uint64_t wanted, uint64_t *tail)
{
    uint64_t deadline = clock_now() + FULL_WAIT_NS;
    while (*tail < wanted) {
        if (atomic_load(&writer->shared->collector_state) != COLLECTOR_RUNNING ||
            clock_now() > deadline) {
            writer->stalled_at = *tail;
            return false;
        }
        sleep_for(FULL_CHECK_NS);
        *tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire);
    }
    return true;
}

bool ring_make_room(struct ring_writer *writer, uint32_t size)
{
    uint64_t capacity = writer->mask + 1;
    uint64_t to_end = capacity - (writer->head & writer->mask);
    uint64_t padding = size > to_end ? to_end : 0;
    uint64_t new_head = writer->head + padding + size;
    uint64_t tail = atomic_load_explicit(&writer->ring->tail, memory_order_acquire);

    bool is_full = new_head > tail + capacity;
    if (size > capacity / 4 || (is_full && tail == writer->stalled_at))
        return false;
    if (new_head > tail + capacity / 4)
        wire_ring_doorbell(writer->shared);
    if (is_full && !wait_for_tail(writer, new_head - capacity, &tail))
        return false;

    if (padding) {
        struct wire_header *header = (void *)(writer->data + (writer->head & writer->mask));
        header->kind = WIRE_PADDING;
        header->size = (uint32_t)padding;
        ring_commit(writer, header);
    }
    /* Come back after an eighth of the ring, to wake a sleeping collector in good time. */
    uint64_t end = (writer->head | writer->mask) + 1;
    writer->limit = MIN_OF(MIN_OF(end, tail + capacity), new_head + capacity / 8);
    return true;
}
