/* Turns CUPTI's activity records into work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/thread.h"

struct cuda_delivery {
    /* The highest correlation among the records, or 0. */
    uint64_t newest;
    /* The rest of the buffer could not be read, which is counted. */
    bool is_cut;
};

/* Emits the work in a buffer that CUPTI has held since host time `since`. */
struct cuda_delivery cuda_records_emit(struct agent_thread *thread, uint8_t *records, size_t size,
                                       uint64_t since);
