/*
 * Takes records out of the rings and hands them over in order.
 *
 * A thread of its own empties the rings, so that the program loses nothing while the collector is
 * busy, as when it loads the symbols of a large library.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/ring.h"

struct inbox;

/* `ring_count` has been checked against the size of the memory. */
struct error *inbox_create(struct wire_shared *shared, uint32_t ring_count, struct inbox **result);

/* Only after the last round. */
void inbox_destroy(struct inbox *inbox);

/* The program is gone: the next round is the last. Any thread may call it. */
void inbox_close(struct inbox *inbox);

struct inbox_round {
    /* Every record made before this host time is in this round or an earlier one. */
    uint64_t until;
    bool is_last;
};

/* Waits for the next round, which comes many times a second even if it is empty. */
struct inbox_round inbox_wait(struct inbox *inbox);

/*
 * The round's definitions, then its events by time, then NULL. A record has header.size bytes, and
 * is valid until the next round.
 */
const struct wire_header *inbox_next(struct inbox *inbox, uint32_t *ring);

/* How many times bytes were skipped because they were no record, since the last call. */
uint64_t inbox_take_unreadable(struct inbox *inbox);
