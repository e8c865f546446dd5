/*
 * A flight recorder deletes its oldest segments while a page or an export still needs them, and
 * that time would then look idle. So such a trace is read from a copy, which its ring keeps small.
 */
#pragma once

#include "analysis/run.h"
#include "cli/scratch.h"

/* It starts zeroed, and outlives the run. */
struct ring_copy {
    struct scratch scratch;
    ARRAY(char *) traces;
    /* Held as a writer holds them, so that a copy reads as running and not as abandoned. */
    ARRAY(int) locks;
};

/* If a flight recorder is at work in one of the run's traces, replaces the run by one of copies. */
struct error *ring_copy_take(struct ring_copy *copy, struct run **run);
void ring_copy_deinit(struct ring_copy *copy);
