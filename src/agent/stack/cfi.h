/* Runs a function's call frame instructions (DWARF 5, section 6.4) up to one address. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/eh_frame.h"
#include "agent/stack/machine.h"

/* How to get the value that a register had in the caller. */
enum cfi_recipe {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
};

struct cfi_column {
    uint32_t recipe;
    /* Of an expression. */
    uint32_t size;
    /* An offset from the CFA, a register, or the address of an expression. */
    uint64_t operand;
};

/* It has no padding, so that equal rows have equal bytes. */
struct cfi_row {
    /* The CFA, the caller's stack pointer: an expression, or CFI_IN_REGISTER plus an offset. */
    struct cfi_column cfa;
    uint64_t cfa_offset;
    struct cfi_column columns[MACHINE_REGISTER_COUNT];
    uint64_t is_signal_frame;
};

enum {
    /* Compilers remember one state at a time. */
    CFI_MAX_REMEMBERED = 8,
};

/* Too large for the stack of a program's thread. */
struct cfi_interpreter {
    struct cfi_row row, initial, remembered[CFI_MAX_REMEMBERED];
    uint32_t remembered_count;
    uint64_t location;
    const struct frame_description *description;
};

/* Returns a row inside `interpreter`, or NULL for instructions that make no sense. */
const struct cfi_row *cfi_find_row(struct cfi_interpreter *interpreter,
                                   const struct frame_description *description, uint64_t address);
