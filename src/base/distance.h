/* How far a mistyped word is from a known one. It needs libc only. */
#pragma once

#include <stddef.h>

/* In edits, where swapping two neighbours is one. SIZE_MAX for a word too long to be a name. */
size_t distance_between(const char *a, const char *b);
