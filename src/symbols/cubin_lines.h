/* A cubin's .debug_line. Addresses are those of cubin_elf.h. A table starts zeroed. */
#pragma once

#include "base/intern.h"
#include "symbols/cubin_elf.h"
#include "symbols/range_table.h"

struct cubin_file {
    /* An id in `names`. */
    uint32_t path;
    uint64_t size;
};

struct cubin_row {
    /* An index in `files`. */
    uint32_t file;
    uint32_t line;
    /* For inlined code, the row of its call, counted from 1 and always an earlier one; else 0. */
    uint32_t caller;
    /* The inlined function, as an id in `names`, or 0. */
    uint32_t function;
};

struct cubin_lines {
    struct intern names;
    ARRAY(struct cubin_file) files;
    ARRAY(struct cubin_row) rows;
    /* To the index of the innermost row. */
    struct range_table addresses;
};

/* Needs cubin_lines_deinit() after a failure too. */
struct error *cubin_lines_init(struct cubin_lines *lines, const struct cubin_elf *elf);
void cubin_lines_deinit(struct cubin_lines *lines);
