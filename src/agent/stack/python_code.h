/* What a CPython code object says. `peeker` is NULL for code that the calling thread is running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "agent/stack/peek.h"
#include "agent/stack/python_layout.h"
#include "wire/stack_record.h"

/* From its name, file and lines, so it differs for new code at a freed object's address. */
uint64_t python_code_hash(const struct python_layout *layout, struct peeker *peeker,
                          uintptr_t code);

/* Whether it has this name and its file's path ends in `file_end`. Both are ASCII. */
bool python_code_is(const struct python_layout *layout, struct peeker *peeker, uintptr_t code,
                    const char *name, const char *file_end);

/* Fills in function, file and line, for a byte offset in the bytecode. False if one was lost. */
bool python_code_describe(const struct python_layout *layout, struct peeker *peeker, uintptr_t code,
                          int32_t offset, struct wire_python_frame *frame);
