#include "agent/level_zero/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/tables/level_zero.h"

#define REGISTRAR_PREFIX "zelTracer"
#define REGISTRAR_SUFFIX "RegisterCallback"

struct l0_imports ze;
static void *loader;

void *l0_loader_symbol(const char *name)
{
    void *symbol = dlsym(loader, name);
    /* The program must not find our error there. */
    if (!symbol)
        dlerror();
    return symbol;
}

static void *import(const char *name, const char **missing)
{
    void *symbol = l0_loader_symbol(name);
    if (!symbol)
        *missing = name;
    return symbol;
}

bool l0_loader_open(const struct l0_found *found)
{
    const char *file_name = found->loader;
    loader = dlopen(file_name, RTLD_LAZY | RTLD_NOLOAD);
    const char *missing = loader ? NULL : "handle";
#define IMPORT(name) ze.name = import(#name, &missing);
#define BYPASS_LAYER(name) ze.name = found->name ? found->name : (void *)ze.name;
    if (loader) {
        L0_IMPORTS(IMPORT)
        L0_UNTRACED(BYPASS_LAYER)
    }
    if (missing)
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-loader",
                     "Level Zero is not recorded: its loader %s has no %s; install 1.8 or later",
                     file_name, missing);
    else
        define_property("level-zero-loader", file_name);
    return !missing;
}

/* The names of the loader's dynamic symbols, each with a zero after it. */
static const char *symbol_names(size_t *size)
{
    const char *names = NULL;
    struct link_map *map;
    *size = 0;
    if (dlinfo(loader, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The address has been relocated, unless the section is read-only. */
        ElfW(Addr) value = entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRTAB)
            names = (const char *)(value < map->l_addr ? map->l_addr + value : value);
        else if (entry->d_tag == DT_STRSZ)
            *size = value;
    }
    return names;
}

void l0_loader_each_function(void (*visit)(const char *name, void *registrar, void *context),
                             void *context)
{
    const size_t prefix = strlen(REGISTRAR_PREFIX), suffix = strlen(REGISTRAR_SUFFIX);
    size_t size;
    const char *names = symbol_names(&size);
    for (size_t offset = 0; names && offset < size; offset += strlen(names + offset) + 1) {
        const char *symbol = names + offset;
        size_t length = strlen(symbol);
        if (length <= prefix + suffix || strncmp(symbol, REGISTRAR_PREFIX, prefix) != 0 ||
            strcmp(symbol + length - suffix, REGISTRAR_SUFFIX) != 0)
            continue;
        char name[256];
        snprintf(name, sizeof(name), "ze%.*s", (int)(length - prefix - suffix), symbol + prefix);
        /* The runtime API's functions, zer*, have registrars of the same form. */
        void *registrar = l0_loader_symbol(symbol);
        if (registrar && l0_loader_symbol(name))
            visit(name, registrar, context);
    }
}

const char *l0_result_text(ze_result_t result)
{
    const struct api_table *table = &level_zero_table;
    const struct api_member *member = api_member_with(table, &table->types[table->results], result);
    return member ? table->names + member->name : "an unknown result";
}
