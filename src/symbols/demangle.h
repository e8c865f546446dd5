#pragma once

enum demangle_style {
    /* "gemm<float, 128>" */
    DEMANGLE_NAME,
    /* "void gemm<float, 128>(float const*, int)" */
    DEMANGLE_SIGNATURE,
};

/* Returns a new string: a copy of `symbol` when it is not a mangled C++ name. */
char *demangle(const char *symbol, enum demangle_style style);
