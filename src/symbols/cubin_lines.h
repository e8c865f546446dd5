/* A line table of a cubin. Addresses are those of cubin_elf.h. A table starts zeroed. */
#pragma once

#include "base/intern.h"
#include "symbols/cubin_elf.h"
#include "symbols/range_table.h"

/* The sections that lead to the source, and to the PTX, as one file with no name. */
#define CUBIN_SOURCE_LINES ".debug_line"
#define CUBIN_PTX_LINES ".nv_debug_line_sass"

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
struct error *cubin_lines_init(struct cubin_lines *lines, const struct cubin_elf *elf,
                               const char *section);
void cubin_lines_deinit(struct cubin_lines *lines);
