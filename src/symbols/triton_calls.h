/* The inlined calls of a Triton kernel, which its cubin lacks, from Triton's cache. */
#pragma once

#include "symbols/cubin_lines.h"

/*
 * Adds chains of rows to `lines`, and maps addresses to their innermost rows in `calls`, which
 * starts zeroed. Does nothing for another compiler's cubin, or for one that is not in the cache.
 */
void triton_calls_find(struct cubin_lines *lines, const struct cubin_elf *elf,
                       struct range_table *calls);
