/*
 * The records in buffers that CUPTI still holds. None of this is documented; it is what the
 * releases that cuda_held_is_readable() accepts were seen to do on a GPU.
 *
 * A record is written when its work is issued, with no times and with the top bit of its kind set.
 * A flush completes each thread's records in order, by filling in the times and clearing that bit,
 * and stops at the first whose work has not finished. So what follows that one on its stream has
 * not finished either, and what follows it on another stream is hidden: it may have.
 */
#pragma once

#include "agent/cuda/buffers.h"
#include "agent/cuda/library.h"
#include "wire/records.h"

enum {
    CUDA_LARGEST_RECORD = 512,
    CUDA_MAX_BLOCKED_THREADS = 32,
};

bool cuda_held_is_readable(void);

struct cuda_held_record {
    size_t offset, size;
    bool is_complete;
    /* With its plain kind. */
    union {
        CUpti_Activity any;
        _Alignas(8) uint8_t bytes[CUDA_LARGEST_RECORD];
    } copy;
};

/* Moves `record`, which starts zeroed, to the buffer's next one. False at the end. */
bool cuda_held_next(struct cuda_loan *loan, struct cuda_held_record *record);

/* Where a flush stopped. It starts zeroed. */
struct cuda_blockage {
    struct {
        pthread_t thread;
        uint32_t queue;
    } blockers[CUDA_MAX_BLOCKED_THREADS];
    size_t count;
    /* The lowest correlation of the hidden records, or 0. */
    uint64_t hidden;
};

/* For each record that is not complete, in order. */
void cuda_blockage_add(struct cuda_blockage *blockage, pthread_t writer,
                       const struct wire_work *work);
