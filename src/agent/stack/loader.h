/*
 * What the dynamic loader has mapped. Where glibc allows it, neither function takes the loader's
 * lock; where it does not they do, so call them with no lock held.
 */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It points into the object, so it is valid while that stays loaded. */
struct loaded_object {
    /* As the loader has it: perhaps relative, and empty for the main program. */
    const char *name;
    uint64_t start, end, bias;
    const Elf64_Phdr *segments;
    size_t segment_count;
};

/* The first of its type, or NULL. */
static inline const Elf64_Phdr *loader_segment(const struct loaded_object *object, uint32_t type)
{
    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == type)
            return &object->segments[i];
    return NULL;
}

bool loader_find(uint64_t address, struct loaded_object *object);

/* Describes an object that dl_iterate_phdr() reported. */
struct loaded_object loader_describe(const struct dl_phdr_info *info);

/* Only equality means anything. Both may also change for no reason. */
struct loader_stamp {
    /* Changes with every load and unload. */
    uint64_t changes;
    /* Changes with every unload. */
    uint64_t unloads;
};

struct loader_stamp loader_stamp(void);
