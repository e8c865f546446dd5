#include "agent/level_zero/pointers.h"

#include <level_zero/ze_api.h>

#include "agent/stack/stack_memory.h"

enum {
    SMALLEST_PAGE = 4096,
    /* A longer chain is a circle. */
    MAX_LINKS = 64,
};

bool l0_is_readable(const void *pointer, size_t size)
{
    static _Thread_local struct stack_memory memory;
    static _Thread_local bool knows_stack;
    if (UNLIKELY(!knows_stack)) {
        stack_memory_init(&memory);
        knows_stack = true;
    }
    uintptr_t start = (uintptr_t)pointer, end = start + size;
    if (!pointer || end < start)
        return false;
    if (start >= memory.low && end <= memory.high)
        return true;
    stack_memory_begin_walk(&memory);
    for (uintptr_t page = start - start % SMALLEST_PAGE; page < end; page += SMALLEST_PAGE) {
        if (!stack_memory_probe(&memory, page))
            return false;
    }
    return true;
}

bool l0_chain_has(const void *next, uint32_t type)
{
    const ze_base_desc_t *link = next;
    for (size_t i = 0; i < MAX_LINKS && l0_is_readable(link, sizeof(*link)); i++) {
        if (link->stype == type)
            return true;
        link = link->pNext;
    }
    return false;
}
