#include "symbols/symbol_table.h"

#include <gelf.h>
#include <string.h>

#include "symbols/demangle.h"

static void add_functions(struct symbol_table *table)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table->symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            range_table_add(&table->functions, symbol.st_value, symbol.st_size, (uint32_t)i);
    }
    range_table_sort(&table->functions);
}

bool symbol_table_init(struct symbol_table *table, Elf *elf, uint32_t section_type)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
            continue;
        table->elf = elf;
        table->symbols = elf_getdata(section, NULL);
        table->names_section = header.sh_link;
        add_functions(table);
        break;
    }
    return table->functions.ranges.count > 0;
}

void symbol_table_deinit(struct symbol_table *table)
{
    range_table_deinit(&table->functions);
}

/* Of several names for one function, people know the one with the lowest rank. */
static size_t rank_of(const GElf_Sym *symbol, const char *name)
{
    return strspn(name, "_") * 2 + (GELF_ST_BIND(symbol->st_info) == STB_LOCAL);
}

static const char *best_alias(const struct symbol_table *table, const struct range *last)
{
    const struct range *ranges = table->functions.ranges.items;
    const char *best = NULL;
    size_t best_rank = SIZE_MAX;
    for (ptrdiff_t i = last - ranges; i >= 0 && ranges[i].start == last->start; i--) {
        GElf_Sym symbol;
        if (!gelf_getsym(table->symbols, (int)ranges[i].value, &symbol))
            continue;
        const char *name = elf_strptr(table->elf, table->names_section, symbol.st_name);
        if (name && *name && rank_of(&symbol, name) <= best_rank) {
            best = name;
            best_rank = rank_of(&symbol, name);
        }
    }
    return best;
}

static bool is_clone_suffix(const char *text)
{
    static const char *const suffixes[] = {"cold",     "constprop",  "isra",
                                           "llvm",     "localalias", "part",
                                           "lto_priv", "__uniq",     "specialized"};
    for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
        size_t length = strlen(suffixes[i]);
        if (strncmp(text, suffixes[i], length) == 0 && strchr(".@", text[length]))
            return true;
    }
    return false;
}

/* Without "@VERSION" and the likes of ".isra.0". Other dots, as in "main._omp_fn.0", stay. */
static size_t plain_length(const char *symbol)
{
    size_t length = 1;
    while (symbol[length] && symbol[length] != '@' &&
           !(symbol[length] == '.' && is_clone_suffix(symbol + length + 1)))
        length++;
    return length;
}

char *symbol_table_name(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = range_table_find(&table->functions, address);
    const char *symbol = range ? best_alias(table, range) : NULL;
    if (!symbol)
        return NULL;
    AUTO_FREE char *plain = xstrndup(symbol, plain_length(symbol));
    return demangle(plain, DEMANGLE_NAME);
}
