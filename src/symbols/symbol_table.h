/* The functions of one ELF symbol table, by address. A table starts zeroed. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/range_table.h"

struct symbol_table {
    Elf *elf;
    Elf_Data *symbols;
    size_t names_section;
    /* Values index `symbols`. */
    struct range_table functions;
};

/*
 * Reads the section of type SHT_SYMTAB or SHT_DYNSYM. False, with the table still empty, if it has
 * no functions or `elf` is NULL. `elf` must outlive the table.
 */
bool symbol_table_init(struct symbol_table *table, Elf *elf, uint32_t section_type);
void symbol_table_deinit(struct symbol_table *table);

/*
 * The demangled name, as a new string, of the function whose code holds the address, or NULL. A
 * compiler's clone of a function has that function's name.
 */
char *symbol_table_name(const struct symbol_table *table, uint64_t address);
