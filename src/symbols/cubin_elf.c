#include "symbols/cubin_elf.h"

#include <stdlib.h>

static bool take_struct(struct cursor *cursor, void *value, size_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    if (bytes)
        memcpy(value, bytes, size);
    return bytes;
}

const char *cubin_elf_string(struct cursor table, uint64_t offset)
{
    cursor_take(&table, offset);
    const char *text = cursor_string(&table);
    return table.failed ? NULL : text;
}

struct cursor cubin_elf_contents(const struct cubin_elf *elf, uint32_t section)
{
    if (section == 0 || section >= elf->sections.count)
        return (struct cursor){.failed = section != 0};
    struct cursor image = elf->image;
    cursor_take(&image, elf->sections.items[section].sh_offset);
    return cursor_split(&image, elf->sections.items[section].sh_size);
}

uint32_t cubin_elf_find_section(const struct cubin_elf *elf, const char *name)
{
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        const char *found = cubin_elf_string(elf->section_names, elf->sections.items[i].sh_name);
        if (found && strcmp(found, name) == 0)
            return i;
    }
    return 0;
}

static uint32_t find_section_of_type(const struct cubin_elf *elf, uint32_t type)
{
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        if (elf->sections.items[i].sh_type == type)
            return i;
    }
    return 0;
}

/* Numbers too large for the file's header are in the first section's. */
static struct error *read_sections(struct cubin_elf *elf, const Elf64_Ehdr *header)
{
    struct cursor table = elf->image;
    cursor_take(&table, header->e_shoff);
    uint64_t count = header->e_shnum;
    do {
        Elf64_Shdr section;
        if (header->e_shentsize != sizeof(section) ||
            !take_struct(&table, &section, sizeof(section)))
            return error_create("its table of sections is cut or damaged");
        ARRAY_PUSH(&elf->sections, section);
        count = count ? count : section.sh_size;
    } while (elf->sections.count < count);

    bool is_far = header->e_shstrndx == SHN_XINDEX;
    elf->section_names =
        cubin_elf_contents(elf, is_far ? elf->sections.items[0].sh_link : header->e_shstrndx);
    return cursor_left(&elf->section_names) ? NULL : error_create("its sections have no names");
}

static struct error *read_symbols(struct cubin_elf *elf)
{
    uint32_t index = find_section_of_type(elf, SHT_SYMTAB);
    if (!index)
        return error_create("it has no table of symbols");
    struct cursor table = cubin_elf_contents(elf, index);
    struct cursor names = cubin_elf_contents(elf, elf->sections.items[index].sh_link);
    struct cursor far_sections =
        cubin_elf_contents(elf, find_section_of_type(elf, SHT_SYMTAB_SHNDX));
    for (Elf64_Sym entry; cursor_left(&table) && take_struct(&table, &entry, sizeof(entry));) {
        uint32_t far_section = cursor_u32(&far_sections);
        uint32_t section = entry.st_shndx == SHN_XINDEX ? far_section : entry.st_shndx;
        struct cubin_symbol symbol = {
            .name = cubin_elf_string(names, entry.st_name),
            .address = cubin_address(section, (uint32_t)entry.st_value),
            .size = entry.st_size,
            .is_function = ELF64_ST_TYPE(entry.st_info) == STT_FUNC && section != SHN_UNDEF,
        };
        if (!symbol.name)
            cursor_fail(&table);
        ARRAY_PUSH(&elf->symbols, symbol);
    }
    return table.failed ? error_create("its table of symbols is cut or damaged") : NULL;
}

struct error *cubin_elf_init(struct cubin_elf *elf, const void *image, size_t size)
{
    struct cursor cursor = elf->image = cursor_over(image, size);
    Elf64_Ehdr header;
    if (!take_struct(&cursor, &header, sizeof(header)) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_machine != EM_CUDA)
        return error_create("it is not a 64-bit ELF file for an NVIDIA GPU");
    TRY(read_sections(elf, &header));
    return read_symbols(elf);
}

void cubin_elf_deinit(struct cubin_elf *elf)
{
    free(elf->sections.items);
    free(elf->symbols.items);
}

static bool read_relocations(const struct cubin_elf *elf, struct cursor table, bool has_addends,
                             struct map *addends)
{
    while (cursor_left(&table)) {
        uint64_t offset = cursor_u64(&table);
        uint64_t symbol = ELF64_R_SYM(cursor_u64(&table));
        uint64_t addend = has_addends ? cursor_u64(&table) : 0;
        if (symbol >= elf->symbols.count)
            return false;
        uint64_t address = elf->symbols.items[symbol].address + addend;
        if (address)
            map_put(addends, offset, address);
    }
    return !table.failed;
}

struct error *cubin_elf_relocations(const struct cubin_elf *elf, uint32_t section,
                                    struct map *addends)
{
    /* Up to sm_89 they are REL, and later RELA. */
    for (uint32_t i = 1; i < elf->sections.count; i++) {
        const Elf64_Shdr *header = &elf->sections.items[i];
        bool has_addends = header->sh_type == SHT_RELA;
        if ((has_addends || header->sh_type == SHT_REL) && header->sh_info == section &&
            !read_relocations(elf, cubin_elf_contents(elf, i), has_addends, addends))
            return error_create("its relocations are cut or damaged");
    }
    return NULL;
}
