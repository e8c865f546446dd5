/* For each code address, the rule that leads to its caller. One cache serves all threads. */
#pragma once

#include <stdint.h>

#include "agent/stack/cfi.h"

enum rule_kind {
    /* No loaded object holds the address: it is generated code, or no code at all. */
    RULE_NO_MODULE,
    /* Its object has no usable call frame information for it. */
    RULE_UNKNOWN,
    RULE_OUTERMOST,
    /* The CFA is the stack pointer plus `cfa_offset`, and the return address lies below it. */
    RULE_FROM_SP,
    /* The same, from the register machine_preserved[base]. */
    RULE_FROM_PRESERVED,
    /* Anything else: `row` says it all. */
    RULE_GENERAL,
};

struct rule {
    int32_t cfa_offset;
    uint16_t kind, base;
    union {
        /* Where the caller's machine_preserved[] are, in words from the CFA; 0 if untouched. */
        int8_t saved[MACHINE_PRESERVED_COUNT];
        const struct cfi_row *row;
    };
};

/* By id. A rule never changes once rules_find() has returned its id. */
extern struct rule rules[UINT16_MAX + 1] __attribute__((visibility("hidden")));

/*
 * Begins a walk: forgets all addresses if they may now mean other code. Returns the generation,
 * which changes when that happens.
 */
uint32_t rules_refresh(void);

/*
 * The id of the rule for an instruction. The first time, it also defines that code's module. `hint`
 * starts at 0 and is kept from one frame to the next. It becomes 0 for an address that was new.
 */
uint16_t rules_find(uint64_t address, uint32_t *hint);
