/* The extension structures behind a descriptor's pNext. */
#pragma once

#include <level_zero/ze_api.h>
#include <stdbool.h>

static inline bool l0_chain_has(const void *next, uint32_t type)
{
    for (const ze_base_desc_t *link = next; link; link = link->pNext) {
        if (link->stype == type)
            return true;
    }
    return false;
}
