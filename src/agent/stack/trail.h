/*
 * The words of a thread's own stack that decided a walk: return addresses, and the saved registers
 * that led to them. A walk from the same place that would find the same words has the same result.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/machine.h"
#include "base/macros.h"

enum {
    TRAIL_MAX_CLUES = 1024,
    /* Where a value is from if it is from no stack. */
    TRAIL_ELSEWHERE = 1,
};

struct clue {
    /* In words from the stack pointer. */
    uint64_t place : 64 - MACHINE_ADDRESS_BITS;
    uint64_t value : MACHINE_ADDRESS_BITS;
};

struct trail {
    /* Where the walk began, and where the thread's stack ends. */
    uint64_t sp, end;
    /* Something else had a say in the walk. */
    bool is_broken;
    uint32_t count;
    struct clue clues[TRAIL_MAX_CLUES];
};

/* The walk makes use of a value that it read at `address`. 0 stands for one that it computed. */
static inline void trail_add(struct trail *trail, uint64_t address, uint64_t value)
{
    if (!trail || !address)
        return;
    struct clue clue = {(address - trail->sp) / sizeof(uint64_t), value};
    bool fits = trail->sp + clue.place * sizeof(uint64_t) == address && clue.value == value;
    if (LIKELY(fits && address < trail->end && trail->count < TRAIL_MAX_CLUES))
        trail->clues[trail->count++] = clue;
    else
        trail->is_broken = true;
}
