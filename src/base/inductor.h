/* The Python modules that torch.compile generates. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Inductor names its modules by a hash, wherever its cache is. `file` may be NULL. */
static inline bool is_inductor_module(const char *file)
{
    const size_t hash_length = 52;
    const char *name = file ? basename(file) : "";
    return strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == hash_length &&
           strcmp(name + hash_length, ".py") == 0;
}
