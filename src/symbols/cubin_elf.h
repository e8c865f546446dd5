/*
 * The sections, symbols and relocations of a cubin. Each kernel has a section of its own at address
 * 0, so an address here is a section's index and an offset in it, packed by cubin_address().
 */
#pragma once

#include <elf.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/map.h"

static inline uint64_t cubin_address(uint32_t section, uint32_t offset)
{
    return (uint64_t)section << 32 | offset;
}

struct cubin_symbol {
    const char *name;
    uint64_t address, size;
    bool is_function;
};

/* Starts zeroed, and points into the image. */
struct cubin_elf {
    struct cursor image, section_names;
    ARRAY(Elf64_Shdr) sections;
    ARRAY(struct cubin_symbol) symbols;
};

/* Needs cubin_elf_deinit() after a failure too. */
struct error *cubin_elf_init(struct cubin_elf *elf, const void *image, size_t size);
void cubin_elf_deinit(struct cubin_elf *elf);

/* 0 when there is none of that name. */
uint32_t cubin_elf_find_section(const struct cubin_elf *elf, const char *name);

/* Empty for index 0, and failed for a section that lies outside the image. */
struct cursor cubin_elf_contents(const struct cubin_elf *elf, uint32_t section);

/* Maps each relocated offset of a section to the address to add to what is stored there. */
struct error *cubin_elf_relocations(const struct cubin_elf *elf, uint32_t section,
                                    struct map *addends);

/* NULL when a table of strings has none at `offset`. */
const char *cubin_elf_string(struct cursor table, uint64_t offset);
