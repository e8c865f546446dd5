/* A device's stall reasons, and what its counts for one instruction mean. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/cuda/library.h"
#include "wire/records.h"

/* Each reason has two counters, and Hopper has about 20 reasons. */
enum {
    MAX_STALL_COUNTERS = 128
};

struct stall_counter {
    /* The name's wire id; 0 for a counter that is no reason, or one that --stalls leaves out. */
    uint32_t name;
    /* The index of the reason whose samples it counts: its own, unless it `is_not_issued`. */
    uint32_t reason;
    bool is_reason, is_not_issued;
};

struct stalls {
    /* How many counters the device has, and those by their index. */
    size_t count;
    struct stall_counter counters[MAX_STALL_COUNTERS];
    bool has_not_issued;
};

/* Asks a context on which sampling is enabled. */
CUptiResult stalls_read(struct stalls *stalls, CUcontext context);

/* Fills a row for each reason that has samples, at most MAX_STALL_COUNTERS, and says how many. */
uint32_t stalls_sum(const struct stalls *stalls, const CUpti_PCSamplingPCData *instruction,
                    struct wire_stall_count *rows);
