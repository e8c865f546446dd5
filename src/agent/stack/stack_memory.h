/*
 * Reads that cannot fault, wherever a damaged stack points. The thread's own stack is read
 * directly. Any other (a fiber's, an alternate signal stack) may be freed between two walks, so it
 * costs a system call for each page in each walk.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/peek.h"
#include "agent/stack/trail.h"
#include "base/macros.h"

struct stack_memory {
    /* The thread's own stack is mapped from `low` to `high`, and may grow down to `limit`. */
    uint64_t limit, low, high;
    /* A page outside it that was readable during this walk, or 0. */
    uint64_t foreign_page;
    /* For other threads' stacks, which can go away even between a test and a read; else NULL. */
    struct peeker *peeker;
    /* Where the words that are made use of are noted, or NULL. */
    struct trail *trail;
};

/* For the calling thread. */
void stack_memory_init(struct stack_memory *memory);

void stack_memory_init_for_others(struct stack_memory *memory, struct peeker *peeker);

static inline void stack_memory_begin_walk(struct stack_memory *memory)
{
    memory->foreign_page = 0;
}

/* Whether the word at an address outside `low` to `high` is readable. May change errno. */
bool stack_memory_probe(struct stack_memory *memory, uint64_t address);

static inline bool stack_memory_is_own(const struct stack_memory *memory, uint64_t address)
{
    return address >= memory->low && address <= memory->high - sizeof(uint64_t);
}

/* Returns 0 for a word that is not readable. */
static inline __attribute__((no_sanitize("address"))) uint64_t
stack_memory_read(struct stack_memory *memory, uint64_t address)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;

    bool is_own = stack_memory_is_own(memory, address);
    if (UNLIKELY(!is_own) && memory->peeker)
        return peek_word(memory->peeker, address);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): neither test passes for address 0. */
    return LIKELY(is_own) || stack_memory_probe(memory, address) ? *(const any_word *)address : 0;
}

/* The same, for a word that the walk depends on. */
static inline uint64_t stack_memory_use(struct stack_memory *memory, uint64_t address)
{
    uint64_t value = stack_memory_read(memory, address);
    trail_add(memory->trail, address, value);
    return value;
}
