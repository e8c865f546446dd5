/* Frameworks that take large blocks from the driver and hand out pieces that no trace sees. */
#pragma once

#include "analysis/run.h"

struct allocator {
    const char *name;
    /* A sentence on how to see the pieces. */
    const char *advice;
};

/* The one that an allocation from this path of the run fed, or NULL. */
const struct allocator *allocator_of(const struct run *run, uint32_t path);
