/*
 * Reads of the program's memory. With no `struct peeker` they are plain loads, for memory that the
 * calling thread keeps alive. With one they go through the kernel, for memory that other threads
 * may change or unmap: a bad address then reads as zero and sets `failed`, which stays set.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* With a constant NULL for its peeker, such a function compiles to plain loads. */
#define PEEK_SPECIALIZED static inline __attribute__((always_inline))

/* A block divides a page, so it is readable as a whole or not at all. */
enum {
    PEEK_BLOCK_SIZE = 512,
    PEEK_BLOCK_COUNT = 31,
};

struct peeker {
    /* The calling thread. The process id stops working once the main thread has ended. */
    uint32_t tid;
    bool failed;
    /* The system forbids such reads. */
    bool refused;
    uintptr_t addresses[PEEK_BLOCK_COUNT];
    uint8_t blocks[PEEK_BLOCK_COUNT][PEEK_BLOCK_SIZE];
};

/* Forgets what was read, and any failure. It comes before the first read. */
void peeker_reset(struct peeker *peeker);

void peeker_read(struct peeker *peeker, uintptr_t address, void *result, size_t size);

static inline void peek(struct peeker *peeker, uintptr_t address, void *result, size_t size)
{
    if (peeker)
        peeker_read(peeker, address, result, size);
    else
        memcpy(result, (const void *)address, size);
}

static inline uintptr_t peek_word(struct peeker *peeker, uintptr_t address)
{
    uintptr_t value;
    peek(peeker, address, &value, sizeof(value));
    return value;
}

static inline uint32_t peek_u32(struct peeker *peeker, uintptr_t address)
{
    uint32_t value;
    peek(peeker, address, &value, sizeof(value));
    return value;
}

static inline uint8_t peek_u8(struct peeker *peeker, uintptr_t address)
{
    uint8_t value;
    peek(peeker, address, &value, sizeof(value));
    return value;
}

static inline bool peek_failed(const struct peeker *peeker)
{
    return peeker && peeker->failed;
}
