#include "agent/stack/python_runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/stack/peek.h"

/* Several threads may search at once: a lock here would nest with the loader's in both orders. */
static _Atomic(const struct python *) found;
static atomic_bool unsupported;
/* The loader's count of loaded objects at the last search. */
static atomic_ullong searched_loads;

/* Laid out as PY_VERSION_HEX. */
static unsigned long read_version(void *library)
{
    const unsigned long *version = dlsym(library, "Py_Version");
    if (version)
        return *version;
    const char *(*get_text)(void) = (const char *(*)(void))dlsym(library, "Py_GetVersion");
    if (!get_text)
        return 0;
    char *rest;
    unsigned long major = strtoul(get_text(), &rest, 10);
    return major << 24 | (*rest == '.' ? strtoul(rest + 1, NULL, 10) : 0) << 16;
}

/* From 3.13, _PyRuntime starts with a table for debuggers: a cookie, the version and this flag. */
static bool is_free_threaded(void *library)
{
    const uint64_t *table = dlsym(library, "_PyRuntime");
    return table && memcmp(table, "xdebugpy", sizeof(*table)) == 0 && table[2];
}

/* A code object's fixed part ends where its bytecode starts, unless the build moved its members. */
static bool has_expected_code_size(const struct python *python)
{
    const struct python_layout *layout = &python->layout;
    /* After the header come tp_name, then tp_basicsize. */
    uintptr_t basic_size = python->code_type + layout->object.size + 2 * sizeof(void *);
    return layout->code.bytecode == PYTHON_ABSENT ||
           peek_word(NULL, basic_size) == layout->code.bytecode;
}

static bool describe(void *library, unsigned long version, struct python *python)
{
    bool is_alpha = (version >> 4 & 0xf) == 0xa;
    const struct python_layout *layout =
        python_layout_find(version >> 16 & 0xff, is_free_threaded(library));
    if (version >> 24 != 3 || is_alpha || !layout)
        return false;
    *python = (struct python){
        .layout = *layout,
        .this_thread = (void *(*)(void))dlsym(library, "PyGILState_GetThisThreadState"),
        .is_initialized = (int (*)(void))dlsym(library, "Py_IsInitialized"),
        .code_type = (uintptr_t)dlsym(library, "PyCode_Type"),
        .loop = (uintptr_t)dlsym(library, "_PyEval_EvalFrameDefault"),
    };
    return python->this_thread && python->is_initialized && python->code_type &&
           has_expected_code_size(python);
}

/* Returns whether the library is a Python. */
static bool adopt(void *library)
{
    unsigned long version = read_version(library);
    if (!version)
        return false;
    struct python *python = malloc(sizeof(*python));
    if (!python)
        return true;
    const struct python *none = NULL;
    if (!describe(library, version, python)) {
        atomic_store(&unsupported, true);
        agent_notice(SEVERITY_WARNING, "python-version",
                     "call paths have no Python frames: this build of Python %lu.%lu is not "
                     "supported; use a release of CPython 3.9 to 3.15",
                     version >> 24, version >> 16 & 0xff);
    } else if (atomic_compare_exchange_strong(&found, &none, python)) {
        return true;
    }
    free(python);
    return true;
}

static int count_loads(struct dl_phdr_info *object, size_t size, void *loads)
{
    (void)size;
    *(unsigned long long *)loads = object->dlpi_adds;
    return 1;
}

static int find_libpython(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(object->dlpi_name), "libpython", strlen("libpython")) != 0)
        return 0;
    return snprintf(path, PATH_MAX, "%s", object->dlpi_name) < PATH_MAX;
}

static void search(bool is_first)
{
    if (is_first && adopt(RTLD_DEFAULT))
        return;
    char *path = malloc(PATH_MAX);
    if (path && dl_iterate_phdr(find_libpython, path)) {
        /* An interpreter's handle stays open, so that the program cannot unload it. */
        void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (library && !adopt(library))
            dlclose(library);
    }
    free(path);
}

const struct python *python_find(void)
{
    const struct python *python = atomic_load(&found);
    if (python || atomic_load(&unsupported))
        return python;

    unsigned long long loads = 0, searched = atomic_load(&searched_loads);
    dl_iterate_phdr(count_loads, &loads);
    if (loads == searched)
        return atomic_load(&found);
    search(searched == 0);
    /* The program must not find our failed look-ups in dlerror(). */
    dlerror();
    atomic_store(&searched_loads, loads);
    return atomic_load(&found);
}
