/* Stands in for agent/define.h, and keeps the modules as the collector would. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "wire/records.h"

struct defined_module {
    struct wire_module record;
    const char *path;
};

/* The latest module that holds the address. `path` is NULL if none does. */
struct defined_module defined_module_at(uint64_t address);
size_t defined_module_count(void);

extern bool definitions_are_lost;
