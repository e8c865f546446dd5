/* Producers write through ring.h, and the inbox reads, as the agent and the collector do. */
#include "unit/unit.h"

#include <sched.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "collector/inbox.h"

enum {
    PRODUCERS = 3,
    RING_COUNT = WIRE_LARGE_RINGS + PRODUCERS,
    SMALL_RING = WIRE_LARGE_RINGS,
    RECORDS = 30000,
    TURNS = 3000,
};

struct numbered {
    struct wire_header header;
    uint64_t number;
    uint8_t filler[];
};

static struct wire_shared *shared;
static _Atomic uint32_t running, turn;

static int make_memory(void **state __attribute__((unused)))
{
    shared = aligned_alloc(WIRE_CACHE_LINE, ring_offset(RING_COUNT));
    memset(shared, 0, sizeof(*shared));
    shared->rings_used = RING_COUNT;
    shared->collector_state = COLLECTOR_RUNNING;
    return 0;
}

static int free_memory(void **state __attribute__((unused)))
{
    free(shared);
    return 0;
}

static bool send_record(struct ring_writer *writer, uint64_t number, size_t filler)
{
    struct numbered *record = ring_reserve(writer, WIRE_MARK, sizeof(*record) + filler);
    if (!record)
        return false;
    record->header.time = clock_now();
    record->number = number;
    memset(record->filler, (uint8_t)number, filler);
    ring_commit(writer, &record->header);
    return true;
}

static size_t filler_of(uint64_t number)
{
    return next_random(&number) % 300;
}

static void *end_producer(void)
{
    if (--running == 0)
        shared->agent_finished = 1;
    return NULL;
}

static void *produce_flat_out(void *ring)
{
    struct ring_writer writer;
    ring_writer_init(&writer, shared, (uint32_t)(uintptr_t)ring);
    for (uint64_t number = 0; number < RECORDS;)
        number += send_record(&writer, number, filler_of(number));
    return end_producer();
}

static void *produce_in_turn(void *ring)
{
    struct ring_writer writer;
    ring_writer_init(&writer, shared, (uint32_t)(uintptr_t)ring);
    for (uint32_t mine = (uint32_t)(uintptr_t)ring - SMALL_RING; mine < TURNS; mine += PRODUCERS) {
        for (uint32_t now; (now = turn) != mine;)
            wire_wait(&turn, now, NS_PER_S);
        while (!send_record(&writer, mine, 0))
            sched_yield();
        wire_ring_doorbell(shared);
        turn++;
        wire_wake(&turn);
    }
    return end_producer();
}

/* Checks each record until the producers have ended, and returns how many were unreadable. */
static uint64_t read_all(void *(*produce)(void *), void (*check)(const struct numbered *, uint32_t))
{
    pthread_t threads[PRODUCERS];
    running = PRODUCERS;
    for (uintptr_t i = 0; produce && i < PRODUCERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, produce, (void *)(SMALL_RING + i)), 0);

    struct inbox *inbox;
    assert_ok(inbox_create(shared, RING_COUNT, &inbox));
    for (bool is_last = false; !is_last;) {
        is_last = inbox_wait(inbox).is_last;
        uint32_t ring;
        for (const struct wire_header *record; (record = inbox_next(inbox, &ring));)
            check((const void *)record, ring);
    }
    for (size_t i = 0; produce && i < PRODUCERS; i++)
        pthread_join(threads[i], NULL);
    uint64_t unreadable = inbox_take_unreadable(inbox);
    inbox_destroy(inbox);
    return unreadable;
}

static uint64_t seen_in_ring[RING_COUNT], seen;

static void check_ring_order(const struct numbered *record, uint32_t ring)
{
    assert_int_equal(record->number, seen_in_ring[ring]++);
    size_t filler = filler_of(record->number);
    assert_int_equal(record->header.size, ROUND_UP(sizeof(*record) + filler, WIRE_ALIGNMENT));
    if (filler)
        assert_int_equal(record->filler[filler - 1], (uint8_t)record->number);
}

static void check_total_order(const struct numbered *record, uint32_t ring)
{
    (void)ring;
    assert_int_equal(record->number, seen++);
}

TEST(every_record_arrives_whole_and_in_order)
{
    assert_int_equal(read_all(produce_flat_out, check_ring_order), 0);
    for (size_t i = 0; i < PRODUCERS; i++)
        assert_int_equal(seen_in_ring[SMALL_RING + i], RECORDS);
}

TEST(a_cause_on_another_thread_comes_first)
{
    seen = 0;
    assert_int_equal(read_all(produce_in_turn, check_total_order), 0);
    assert_int_equal(seen, TURNS);
}

TEST(a_full_ring_drops_until_the_collector_moves)
{
    struct ring_writer writer;
    ring_writer_init(&writer, shared, SMALL_RING);
    uint64_t sent = 0;
    while (send_record(&writer, sent, 8))
        sent++;
    assert_int_equal(sent, WIRE_SMALL_RING_SIZE / 32);
    /* If each of these waited, the test would run for hours. */
    for (int i = 0; i < 100000; i++)
        assert_false(send_record(&writer, sent, 8));
    shared->rings[SMALL_RING].tail = 32;
    assert_true(send_record(&writer, sent, 8));
}

TEST(a_backlog_is_bounded_and_taken_bit_by_bit)
{
    const size_t megabyte = 1 << 20, filler = 8000;
    struct inbox *inbox;
    struct ring_writer writer;
    ring_writer_init(&writer, shared, SMALL_RING);
    assert_ok(inbox_create(shared, RING_COUNT, &inbox));
    uint64_t sent = 0;
    while (send_record(&writer, sent, filler))
        assert_true(++sent * filler < 260 * megabyte);
    inbox_close(inbox);

    seen = 0;
    for (bool is_last = false; !is_last;) {
        is_last = inbox_wait(inbox).is_last;
        uint64_t before = seen;
        uint32_t ring;
        for (const struct wire_header *record; (record = inbox_next(inbox, &ring));)
            check_total_order((const void *)record, ring);
        assert_true((seen - before) * filler < 5 * megabyte);
    }
    assert_int_equal(seen, sent);
    inbox_destroy(inbox);
}

TEST(overwritten_memory_is_counted_and_skipped)
{
    struct ring_writer writers[PRODUCERS];
    for (uint32_t i = 0; i < PRODUCERS; i++)
        ring_writer_init(&writers[i], shared, SMALL_RING + i);
    for (uint64_t number = 0; number < 6; number++)
        assert_true(send_record(&writers[number / 2], number, 0));
    ((struct numbered *)writers[0].data)->header.time = UINT64_MAX;
    ((struct wire_header *)(writers[1].data + sizeof(struct numbered)))->size = 1 << 30;
    writers[2].ring->head = UINT64_C(1) << 40;
    shared->rings_used = UINT32_MAX;
    shared->agent_finished = 1;

    seen = 1;
    assert_int_equal(read_all(NULL, check_total_order), 3);
    assert_int_equal(seen, 3);
}

#define WITH_MEMORY(test) cmocka_unit_test_setup_teardown(test, make_memory, free_memory)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_MEMORY(every_record_arrives_whole_and_in_order),
        WITH_MEMORY(a_cause_on_another_thread_comes_first),
        WITH_MEMORY(a_full_ring_drops_until_the_collector_moves),
        WITH_MEMORY(a_backlog_is_bounded_and_taken_bit_by_bit),
        WITH_MEMORY(overwritten_memory_is_counted_and_skipped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
