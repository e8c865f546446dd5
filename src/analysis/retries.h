/* Tells a failed allocation that the program tried again with success from one that stood. */
#pragma once

#include "analysis/fold.h"
#include "analysis/holdings.h"

/* Zeroed, but for the first two. */
struct retries {
    const struct definitions *definitions;
    /* Its `failures` get the results. */
    struct holdings *holdings;
    /* Failures whose thread has had no success on that device since. */
    ARRAY(struct open_failure) open;
    /* Ids of what `failures` tells apart. */
    struct intern keys;
    /* Into definitions of its own, since only well-formed paths can be folded. */
    struct translator translator;
    struct folder folder;
};

/* For each allocation, failed or not, in order. `device` is as in struct memory_space. */
void retries_see(struct retries *retries, const struct trace_memory *allocation, uint32_t device);

/* Failures that are still open stand. It frees what `retries` holds. */
void retries_finish(struct retries *retries);
