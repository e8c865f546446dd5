/* Turns CUPTI's activity records into work. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/cuda/buffers.h"
#include "agent/cuda/held.h"
#include "agent/thread.h"

/* One buffer that CUPTI has returned, or all that it holds. It starts zeroed, but for `is_forced`.
 */
struct cuda_reading {
    /* CUPTI was made to return buffers, so a record with no times is of unfinished work. */
    bool is_forced;

    /* The highest correlation among the records, or 0. */
    uint64_t newest;
    /* The rest of a buffer could not be read, which is counted. */
    bool is_cut;
    struct cuda_blockage blockage;
    /* The correlation of the last record that had not finished. */
    uint64_t last_unfinished;
};

/* Emits the work in a buffer that has finished and was not emitted before. */
void cuda_records_emit(struct agent_thread *thread, struct cuda_loan *loan,
                       struct cuda_reading *reading);
