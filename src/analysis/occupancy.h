/* Theoretical occupancy: how many of a kernel's warps fit on a multiprocessor at a time. */
#pragma once

#include <stdbool.h>

#include "base/vocabulary.h"

enum occupancy_limit {
    LIMIT_REGISTERS,
    LIMIT_SHARED_MEMORY,
    /* The number of blocks that a multiprocessor holds: they are too small. */
    LIMIT_BLOCKS,
    /* Its number of warps: it is full, or the rest is too little for one more block. */
    LIMIT_WARPS,
    LIMIT_COUNT,
};

struct occupancy {
    /* On one multiprocessor. */
    uint32_t blocks, warps;
    /* Of the most warps that it can hold. */
    double share;
    /* The blocks that each resource has room for; NONE32 for one that the kernel does not use. */
    uint32_t room[LIMIT_COUNT];
    /* One with the least room: LIMIT_WARPS if it is among them, else the first. */
    enum occupancy_limit limit;
};

/*
 * As CUDA's occupancy calculator has it for a kernel with no preferred carve-out, cluster or named
 * barriers. False for a device that is not NVIDIA's, or where a size is not known.
 */
bool occupancy_of(const struct device_limits *device, const struct launch_shape *shape,
                  struct occupancy *occupancy);

/* "registers", "shared", "blocks" or "warps". */
const char *occupancy_limit_name(enum occupancy_limit limit);
