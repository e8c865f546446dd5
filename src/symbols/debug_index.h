/*
 * The two questions that libdw answers only by a linear search, or not at all: which function
 * holds an address, and which scope holds an entry.
 */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct debug_index;

/* NULL if `elf` is NULL or its DWARF describes no code. `elf` must outlive the index. */
struct debug_index *debug_index_create(Elf *elf);
void debug_index_destroy(struct debug_index *index);

/* The compilation unit that has the line table for an address. */
bool debug_index_find_unit(struct debug_index *index, uint64_t address, Dwarf_Die *unit);

/* The function of that unit whose machine code holds the address. */
bool debug_index_find_function(struct debug_index *index, Dwarf_Die *unit, uint64_t address,
                               Dwarf_Die *function);

/*
 * The namespace, type or function around a namespace, a type, or a function that has no linkage
 * name. False at the top level.
 */
bool debug_index_find_scope(struct debug_index *index, Dwarf_Die *entry, Dwarf_Die *scope);

/* Deeper nesting is taken for damage, such as entries that refer to each other. */
enum {
    DEBUG_MAX_DEPTH = 256,
};
