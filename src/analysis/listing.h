/* PC samples by place in a kernel's code: the rows of the views `lines` and `instructions`. */
#pragma once

#include "analysis/run.h"
#include "analysis/table.h"

/* Texts are the run's, so equal ones have one address. */
struct listing_row {
    /* `symbol` is `kernel` before demangling. */
    const char *kernel, *symbol;
    /* The innermost line outside libraries, and its text; NULL and NONE32 when unknown. */
    const char *file, *source;
    uint32_t line;
    /* The chain of inlined calls to the instruction with the most samples. */
    uint32_t stack;
    /* For a row of one instruction; else NULL and NONE64. `cubin` is `crc` in decimal. */
    const char *cubin, *sass;
    uint64_t crc, offset;
    uint64_t samples, not_issued, instructions;
    double share;
    const struct stall_counts *stalls;
    bool estimated;
};

/*
 * Adds a row for each instruction or, with FORM_LINES in the table's schema, for each line
 * and each instruction that has none. Equal rows come in the order of the code. Warns if the run
 * has no samples.
 */
void listing_fill(struct run *run, struct table *table);
