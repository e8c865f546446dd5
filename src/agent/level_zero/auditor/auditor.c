/*
 * Level Zero has no variable that loads a tool, so this library, named in LD_AUDIT, loads the agent
 * when a program initializes Level Zero. Until then it only compares names.
 *
 * It catches the two init functions at two depths, and the agent records the outer one:
 *
 *  - Where a program binds them, by its PLT or by dlsym. That sees a call which finds no driver,
 *    but the dynamic linker does not tell of code that was built with -fno-plt.
 *  - In the table that the loader gets from its tracing layer. Every call that succeeds goes there.
 *
 * An auditor has a namespace and a C library of its own, so it shares no code with the agent.
 */
#include <dlfcn.h>
#include <level_zero/ze_ddi.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/level_zero/entry.h"
#include "base/hooks.h"

typedef int init_function(uint32_t flags);
typedef int init_drivers_function(uint32_t *count, void *drivers, void *description);

/* The start of ze_global_dditable_t. Its second member exists from version 1.10. */
struct global_table {
    init_function *init;
    init_drivers_function *init_drivers;
};
#define VERSION_WITH_INIT_DRIVERS 0x1000a

/* The first of each in the program's namespace. A cookie starts as the address of its map. */
static const struct link_map *loader, *layer;

static struct l0_found found;
static struct global_table in_loader, in_layer;

/* The layer's functions that take a table of what to call on to, and put their own into it. */
typedef int table_function(uint32_t version, void *table);
static table_function *layer_global, *layer_device, *layer_event, *layer_pool, *layer_memory;

/* NULL if the agent cannot be loaded, which is said once. */
static void *agent_symbol(const char *name)
{
    static bool has_failed;
    Dl_info self;
    if (has_failed || !dladdr(&loader, &self))
        return NULL;
    char path[PATH_MAX];
    int folder = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(path, sizeof(path), "%.*s" AGENT_FILE_NAME, folder, self.dli_fname);
    void *agent = dlmopen(LM_ID_BASE, path, RTLD_NOW);
    void *symbol = agent ? dlsym(agent, name) : NULL;
    if (!symbol) {
        has_failed = true;
        dprintf(STDERR_FILENO, "kernpath: not recording Level Zero: %s\n", dlerror());
    }
    return symbol;
}

/* These end in tail calls, so that a call path has no frame from another namespace. */
static int init_through(init_function *real, uint32_t flags)
{
    __typeof__(kernpathZeInit) *agent = loader ? agent_symbol("kernpathZeInit") : NULL;
    return agent ? agent(&found, real, flags) : real(flags);
}

static int init_drivers_through(init_drivers_function *real, uint32_t *count, void *drivers,
                                void *description)
{
    __typeof__(kernpathZeInitDrivers) *agent =
        loader ? agent_symbol("kernpathZeInitDrivers") : NULL;
    return agent ? agent(&found, real, count, drivers, description)
                 : real(count, drivers, description);
}

static int loader_init(uint32_t flags)
{
    return init_through(in_loader.init, flags);
}

static int loader_init_drivers(uint32_t *count, void *drivers, void *description)
{
    return init_drivers_through(in_loader.init_drivers, count, drivers, description);
}

static int layer_init(uint32_t flags)
{
    return init_through(in_layer.init, flags);
}

static int layer_init_drivers(uint32_t *count, void *drivers, void *description)
{
    return init_drivers_through(in_layer.init_drivers, count, drivers, description);
}

/* A loader tries its drivers out through a table on its stack. Those are no calls of the program.
 */
static bool is_scratch(const struct global_table *table)
{
    const uintptr_t nearby = 16384;
    return (uintptr_t)table - (uintptr_t)__builtin_frame_address(0) < nearby;
}

static int get_global_table(uint32_t version, struct global_table *table)
{
    int result = layer_global(version, table);
    if (result != 0 || is_scratch(table))
        return result;
    in_layer.init = table->init;
    table->init = layer_init;
    if (version >= VERSION_WITH_INIT_DRIVERS) {
        in_layer.init_drivers = table->init_drivers;
        table->init_drivers = layer_init_drivers;
    }
    return result;
}

static int get_device_table(uint32_t version, ze_device_dditable_t *table)
{
    if (version >= ZE_API_VERSION_1_1)
        found.zeDeviceGetGlobalTimestamps = table->pfnGetGlobalTimestamps;
    return layer_device(version, table);
}

static int get_event_table(uint32_t version, ze_event_dditable_t *table)
{
    found.zeEventDestroy = table->pfnDestroy;
    found.zeEventHostReset = table->pfnHostReset;
    found.zeEventQueryKernelTimestamp = table->pfnQueryKernelTimestamp;
    found.zeEventQueryStatus = table->pfnQueryStatus;
    return layer_event(version, table);
}

static int get_pool_table(uint32_t version, ze_event_pool_dditable_t *table)
{
    found.zeEventPoolDestroy = table->pfnDestroy;
    return layer_pool(version, table);
}

static int get_memory_table(uint32_t version, ze_mem_dditable_t *table)
{
    found.zeMemFree = table->pfnFree;
    return layer_memory(version, table);
}

static const struct wrapper {
    const struct link_map **library;
    const char *name;
    /* A function pointer, which gets the library's own function. */
    void *real;
    void *function;
} wrappers[] = {
    {&loader, "zeInit", (void *)&in_loader.init, loader_init},
    {&loader, "zeInitDrivers", (void *)&in_loader.init_drivers, loader_init_drivers},
    {&layer, "zeGetGlobalProcAddrTable", (void *)&layer_global, get_global_table},
    {&layer, "zeGetDeviceProcAddrTable", (void *)&layer_device, get_device_table},
    {&layer, "zeGetEventProcAddrTable", (void *)&layer_event, get_event_table},
    {&layer, "zeGetEventPoolProcAddrTable", (void *)&layer_pool, get_pool_table},
    {&layer, "zeGetMemProcAddrTable", (void *)&layer_memory, get_memory_table},
    {0},
};

static bool is_named(const struct link_map *map, const char *prefix)
{
    return strncmp(basename(map->l_name), prefix, strlen(prefix)) == 0;
}

unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* NOLINTBEGIN(readability-*-parameter*): <link.h> declares these. */

unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie)
{
    (void)cookie;
    if (namespace != LM_ID_BASE)
        return 0;
    if (!loader && is_named(map, "libze_loader.so")) {
        loader = map;
        found = (struct l0_found){.loader = map->l_name};
    } else if (!layer && is_named(map, "libze_tracing_layer.so")) {
        layer = map;
    }
    return map == loader || map == layer ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

unsigned la_objclose(uintptr_t *cookie)
{
    if (*cookie == (uintptr_t)loader)
        loader = NULL;
    if (*cookie == (uintptr_t)layer)
        layer = NULL;
    return 0;
}

uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *definer,
                       unsigned *flags, const char *name)
{
    (void)index;
    (void)user;
    (void)flags;
    for (const struct wrapper *wrapper = wrappers; wrapper->name; wrapper++) {
        if (*definer == (uintptr_t)*wrapper->library && strcmp(name, wrapper->name) == 0) {
            memcpy(wrapper->real, &symbol->st_value, sizeof(void *));
            return (uintptr_t)wrapper->function;
        }
    }
    return symbol->st_value;
}

/* NOLINTEND(readability-*-parameter*) */
