#pragma once

#include <stdbool.h>

enum demangle_style {
    /* "gemm<float, 128>" */
    DEMANGLE_NAME,
    /* "void gemm<float, 128>(float const*, int)" */
    DEMANGLE_SIGNATURE,
};

bool is_mangled(const char *symbol);

/*
 * Returns a new string: a copy of `symbol` when it is not a mangled C++ name, or is one of absurd
 * size. The longest names take a few megabytes of stack.
 */
char *demangle(const char *symbol, enum demangle_style style);
