/*
 * The buffers that CUPTI fills with records. It reserves a record when work is issued and holds the
 * buffer until all of that work has ended, so the held buffers tell what is still running.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* Small, because each launching thread gets a new one after every flush. */
    CUDA_BUFFER_SIZE = 256 * 1024,
    /* Room for 1.2 million kernels that are queued and have not ended. */
    CUDA_MAX_HELD_BUFFERS = 1024,
    /* No record of work is shorter, so a record's offset over this is a number of its own. */
    CUDA_RECORD_GRAIN = 32,
    CUDA_MARK_WORDS = CUDA_BUFFER_SIZE / CUDA_RECORD_GRAIN / 64,
};

/* A buffer while one thread reads it. */
struct cuda_loan {
    uint8_t *records;
    /* Until it is returned, all its room: the records end at the first that has no kind. */
    size_t size;
    /* On the host clock. */
    uint64_t lent_at;
    /* The thread that asked for it. */
    pthread_t writer;
    bool is_returned;
    /* The rest is the readers' own, and 0 at first. How far there were records at the last look. */
    size_t seen_size;
    /* A bit for each record that was reported, or named. */
    uint64_t reported[CUDA_MARK_WORDS], named[CUDA_MARK_WORDS];
};

/* It runs with no lock held, and never on two threads for one buffer. */
typedef void cuda_loan_reader(struct cuda_loan *loan, void *context);

void cuda_buffers_init(void);

/* Returns NULL when memory ran out, or when `may_refuse` is set and the budget is spent. */
uint8_t *cuda_buffer_lend(bool may_refuse, size_t *size);

/*
 * Reads a buffer for the last time and takes it back; memory that is not ours is left alone. If
 * another thread is reading it, that one does both when it is done.
 */
void cuda_buffer_take_back(uint8_t *records, size_t size, cuda_loan_reader *read, void *context);

/*
 * Reads the held buffers that were lent before a time, oldest first. Returns false if it had to
 * leave one to another thread.
 */
bool cuda_buffers_read_held(uint64_t lent_before, cuda_loan_reader *read, void *context);

/* Frees the buffers that have not been lent for a while. */
void cuda_buffers_trim(uint64_t now);

size_t cuda_buffers_held_count(void);

/* When the oldest buffer with a record in it was lent, or NONE64. */
uint64_t cuda_buffers_held_since(void);
