/* CPython's three formats of line tables. */
#pragma once

#include <stdint.h>

#include "base/cursor.h"

/* The line of the instruction at a byte offset in Python 3.`minor`, or 0 when it has none. */
uint32_t python_line_at(unsigned minor, struct cursor table, uint32_t first_line, uint32_t offset);
