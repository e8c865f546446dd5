/* Arithmetic on times and counts that come from a file. */
#pragma once

#include <stdint.h>

#include "base/macros.h"
#include "base/vocabulary.h"

/* A sum that stops below NONE64, so that no file can make it wrap or read as not measured. */
static inline uint64_t sum_of(uint64_t a, uint64_t b)
{
    return a + b < a || a + b == NONE64 ? NONE64 - 1 : a + b;
}

/* The same, where NONE64 stands for nothing yet. */
static inline uint64_t sum_of_known(uint64_t a, uint64_t b)
{
    if (a == NONE64 || b == NONE64)
        return MIN_OF(a, b);
    return sum_of(a, b);
}

/* `a` less `b`, or 0. */
static inline uint64_t excess_of(uint64_t a, uint64_t b)
{
    return a - MIN_OF(a, b);
}
