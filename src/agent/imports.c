#include "agent/imports.h"

#include <string.h>
#include <sys/mman.h>

#include "agent/stack/loader.h"
#include "agent/stack/machine.h"

struct redirection {
    struct loaded_object object;
    /* glibc has turned the addresses in it into addresses in memory. */
    const Elf64_Dyn *dynamic;
    const char *name;
    uintptr_t replacement;
};

static uint64_t dynamic_value(const Elf64_Dyn *entry, int64_t tag)
{
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* The loader protects only the pages that end inside the segment. */
static bool is_read_only(const struct loaded_object *object, uintptr_t page)
{
    const Elf64_Phdr *segment = loader_segment(object, PT_GNU_RELRO);
    uint64_t page_end = page + MACHINE_PAGE_SIZE - object->bias;
    return segment && page_end > segment->p_vaddr &&
           page_end <= segment->p_vaddr + segment->p_memsz;
}

static void store(const struct loaded_object *object, uintptr_t slot, uintptr_t value)
{
    uintptr_t page = slot - slot % MACHINE_PAGE_SIZE;
    bool is_protected = is_read_only(object, page);
    if (is_protected && mprotect((void *)page, MACHINE_PAGE_SIZE, PROT_READ | PROT_WRITE) != 0)
        return;
    __atomic_store_n((uintptr_t *)slot, value, __ATOMIC_RELEASE);
    if (is_protected)
        mprotect((void *)page, MACHINE_PAGE_SIZE, PROT_READ);
}

static void redirect_in(const struct redirection *redirection, int64_t table_tag, int64_t size_tag)
{
    const Elf64_Dyn *dynamic = redirection->dynamic;
    const Elf64_Rela *relocations = (const void *)dynamic_value(dynamic, table_tag);
    const Elf64_Sym *symbols = (const void *)dynamic_value(dynamic, DT_SYMTAB);
    const char *names = (const void *)dynamic_value(dynamic, DT_STRTAB);
    /* A table that was not relocated, as with another C library, lies outside the object. */
    if (!relocations || !symbols || !names || (uintptr_t)relocations < redirection->object.start)
        return;
    size_t count = dynamic_value(dynamic, size_tag) / sizeof(*relocations);
    for (size_t i = 0; i < count; i++) {
        uint64_t info = relocations[i].r_info;
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(info)];
        /* An import with a value stands for the function everywhere, in the replacement too. */
        if (machine_relocates_import(ELF64_R_TYPE(info)) && !symbol->st_value &&
            strcmp(names + symbol->st_name, redirection->name) == 0)
            store(&redirection->object, redirection->object.bias + relocations[i].r_offset,
                  redirection->replacement);
    }
}

void imports_redirect(uintptr_t address, const char *name, uintptr_t replacement)
{
    struct redirection redirection = {.name = name, .replacement = replacement};
    const Elf64_Phdr *dynamic = loader_find(address, &redirection.object)
                                    ? loader_segment(&redirection.object, PT_DYNAMIC)
                                    : NULL;
    if (!dynamic)
        return;
    redirection.dynamic = (const void *)(redirection.object.bias + dynamic->p_vaddr);
    redirect_in(&redirection, DT_JMPREL, DT_PLTRELSZ);
    redirect_in(&redirection, DT_RELA, DT_RELASZ);
}
