#pragma once

#include "symbols/demangle.h"

/* Returns a new string: what reports call the kernel with this symbol. */
char *kernel_name(const char *symbol, enum demangle_style style);
