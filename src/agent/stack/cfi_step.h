/* Applies any row of call frame information, expressions included. */
#pragma once

#include "agent/stack/cfi.h"
#include "agent/stack/stack_memory.h"

/* Computes the caller's registers. Those that cannot be recovered are 0. */
void cfi_step(const struct cfi_row *row, struct stack_memory *memory,
              const struct registers *callee, struct registers *caller);
