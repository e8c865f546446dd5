/*
 * Built on libdw and libelf alone. libdwfl would do some of this, but it searches symbols linearly,
 * needs .debug_aranges, and asks debuginfod servers for missing files.
 */
#include "symbols/symbolizer.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "symbols/debug_index.h"
#include "symbols/debug_name.h"
#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

struct symbolizer {
    /* Each of these three may be NULL. */
    Elf *elf, *debug_elf;
    struct debug_index *debug;
    struct symbol_table symbols;
    /* The last answer, and the strings that it points to. */
    ARRAY(struct source_frame) frames;
    ARRAY(char *) strings;
};

struct symbolizer *symbolizer_open(const char *path, const uint8_t *build_id, size_t build_id_size)
{
    struct symbolizer *symbolizer = xcalloc(1, sizeof(*symbolizer));
    symbolizer->elf = elf_file_open(path, build_id, build_id_size);
    if (!symbolizer->elf)
        return symbolizer;

    symbolizer->debug = debug_index_create(symbolizer->elf);
    if (!symbolizer->debug) {
        symbolizer->debug_elf = elf_file_open_debug(symbolizer->elf, path);
        symbolizer->debug = debug_index_create(symbolizer->debug_elf);
    }
    if (!symbol_table_init(&symbolizer->symbols, symbolizer->debug_elf, SHT_SYMTAB) &&
        !symbol_table_init(&symbolizer->symbols, symbolizer->elf, SHT_SYMTAB))
        symbol_table_init(&symbolizer->symbols, symbolizer->elf, SHT_DYNSYM);
    return symbolizer;
}

static void forget_answer(struct symbolizer *symbolizer)
{
    for (size_t i = 0; i < symbolizer->strings.count; i++)
        free(symbolizer->strings.items[i]);
    symbolizer->strings.count = 0;
    symbolizer->frames.count = 0;
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    forget_answer(symbolizer);
    free(symbolizer->strings.items);
    free(symbolizer->frames.items);
    symbol_table_deinit(&symbolizer->symbols);
    debug_index_destroy(symbolizer->debug);
    elf_end(symbolizer->debug_elf);
    elf_end(symbolizer->elf);
    free(symbolizer);
}

static const char *keep_string(struct symbolizer *symbolizer, char *string)
{
    ARRAY_PUSH(&symbolizer->strings, string);
    return string;
}

static void add_frame(struct symbolizer *symbolizer, char *function)
{
    ARRAY_PUSH(&symbolizer->frames,
               (struct source_frame){.function = keep_string(symbolizer, function)});
}

/* Says where in its source the innermost frame so far is. */
static void locate_frame(struct symbolizer *symbolizer, Dwarf_Die *unit, const char *file,
                         uint32_t line)
{
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (file && file[0] != '/' && folder && folder[0] == '/')
        file = keep_string(symbolizer, xasprintf("%s/%s", folder, file));
    struct source_frame *frame = &symbolizer->frames.items[symbolizer->frames.count - 1];
    frame->file = file;
    frame->line = line;
}

static bool read_number(Dwarf_Die *entry, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), number) == 0;
}

static void locate_at_call(struct symbolizer *symbolizer, Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (read_number(inlined, DW_AT_call_file, &file) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
        locate_frame(symbolizer, unit, dwarf_filesrc(files, file, NULL, NULL),
                     read_number(inlined, DW_AT_call_line, &line) ? (uint32_t)line : 0);
}

static void locate_at_address(struct symbolizer *symbolizer, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (row && dwarf_lineno(row, &line) == 0)
        locate_frame(symbolizer, unit, dwarf_linesrc(row, NULL, NULL), (uint32_t)line);
}

/* Finds the call that was inlined directly into `parent` and holds the address. */
static bool find_inlined(Dwarf_Die parent, uint64_t address, int depth, Dwarf_Die *inlined)
{
    Dwarf_Die entry;
    if (depth > DEBUG_MAX_DEPTH || dwarf_child(&parent, &entry) != 0)
        return false;
    do {
        int tag = dwarf_tag(&entry);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&entry, address) == 1) {
            *inlined = entry;
            return true;
        }
        /* A block need not state its ranges. */
        if (tag == DW_TAG_lexical_block && find_inlined(entry, address, depth + 1, inlined))
            return true;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

static void add_function(struct symbolizer *symbolizer, Dwarf_Die *unit, Dwarf_Die function,
                         uint64_t address)
{
    /* A symbol has the template arguments and the public alias, which a plain name may lack. */
    char *name = debug_name_from_linkage(&function);
    if (!name)
        name = symbol_table_name(&symbolizer->symbols, address);
    add_frame(symbolizer, name ? name : debug_name(symbolizer->debug, &function));

    while (find_inlined(function, address, 0, &function)) {
        locate_at_call(symbolizer, unit, &function);
        add_frame(symbolizer, debug_name(symbolizer->debug, &function));
    }
}

size_t symbolizer_lookup(struct symbolizer *symbolizer, uint64_t address,
                         const struct source_frame **frames)
{
    forget_answer(symbolizer);
    Dwarf_Die unit, function;
    bool has_unit = symbolizer->debug && debug_index_find_unit(symbolizer->debug, address, &unit);
    if (has_unit && debug_index_find_function(symbolizer->debug, &unit, address, &function))
        add_function(symbolizer, &unit, function, address);
    else
        add_frame(symbolizer, symbol_table_name(&symbolizer->symbols, address));
    if (has_unit)
        locate_at_address(symbolizer, &unit, address);

    *frames = symbolizer->frames.items;
    bool is_known = symbolizer->frames.count > 1 || (*frames)->function || (*frames)->file;
    return is_known ? symbolizer->frames.count : 0;
}
