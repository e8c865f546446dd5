/* Shared memory that the program has written over, through the inbox. */
#include "fuzz.h"

#include <stdlib.h>

#include "collector/inbox.h"

enum {
    RINGS = 3,
};

static struct wire_shared *shared;

/* For each ring: its head, and the size and the bytes of its start. */
static void run(struct cursor input)
{
    memset(shared, 0, offsetof(struct wire_shared, rings[RINGS]));
    shared->agent_finished = 1;
    shared->rings_used = cursor_u32(&input);
    size_t sizes[RINGS];
    for (uint32_t i = 0; i < RINGS; i++) {
        shared->rings[i].head = cursor_u64(&input);
        sizes[i] = cursor_u8(&input);
        sizes[i] = MIN_OF(sizes[i], cursor_left(&input));
        if (sizes[i])
            memcpy((char *)shared + ring_offset(i), cursor_take(&input, sizes[i]), sizes[i]);
    }

    struct inbox *inbox;
    fuzz_require_ok(inbox_create(shared, RINGS, &inbox));
    FUZZ_REQUIRE(inbox_wait(inbox).is_last);
    uint32_t ring;
    for (const struct wire_header *record; (record = inbox_next(inbox, &ring));) {
        FUZZ_REQUIRE(ring < RINGS && record->size >= sizeof(*record));
        FUZZ_REQUIRE(record->kind != WIRE_PADDING && record->size <= shared->rings[ring].head);
        free(memcpy(xmalloc(record->size), record, record->size));
    }
    inbox_destroy(inbox);
    for (uint32_t i = 0; i < RINGS; i++)
        memset((char *)shared + ring_offset(i), 0, sizes[i]);
}

static void add_seeds(void)
{
    shared = memset(aligned_alloc(WIRE_CACHE_LINE, ring_offset(RINGS)), 0, ring_offset(RINGS));
    const struct wire_header records[] = {
        {.kind = WIRE_MARK, .size = sizeof(*records), .time = 1},
        {.kind = WIRE_PADDING, .size = sizeof(*records)},
        {.kind = WIRE_MARK, .size = sizeof(*records), .time = 2},
    };
    AUTO_BUFFER struct buffer seed = {0};
    buffer_append(&seed, &(uint32_t){RINGS}, sizeof(uint32_t));
    for (int i = 0; i < RINGS; i++) {
        buffer_append(&seed, &(uint64_t){sizeof(records)}, sizeof(uint64_t));
        buffer_append_byte(&seed, sizeof(records));
        buffer_append(&seed, records, sizeof(records));
    }
    fuzz_add_seed(seed.data, seed.size);
}

const struct fuzz_target fuzz_target = {run, add_seeds, .short_run_inputs = 3000,
                                        .largest_input = 1024};
