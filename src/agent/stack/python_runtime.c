#include "agent/stack/python_runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/stack/loader.h"
#include "agent/stack/peek.h"

/* Several threads may search at once: a lock here would nest with the loader's in both orders. */
static _Atomic(const struct python *) found;
/* The version of an interpreter that is not supported, or 0. */
static atomic_ulong unsupported;
static atomic_bool has_said_unsupported;
/* The loader's stamp at the last search. */
static _Atomic uint64_t searched;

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
    const struct python *none = NULL;
    if (python && !describe(library, version, python))
        atomic_store(&unsupported, version);
    else if (atomic_compare_exchange_strong(&found, &none, python))
        return true;
    free(python);
    return true;
}

static int find_libpython(struct dl_phdr_info *object, size_t size, void *path)
{
    (void)size;
    if (strncmp(basename(object->dlpi_name), "libpython", strlen("libpython")) != 0)
        return 0;
    return snprintf(path, PATH_MAX, "%s", object->dlpi_name) < PATH_MAX;
}

/* An embedding program may load libpython late, and with RTLD_LOCAL. */
static void search_libraries(void)
{
    char *path = malloc(PATH_MAX);
    if (path && dl_iterate_phdr(find_libpython, path)) {
        /* An interpreter's handle stays open, so that the program cannot unload it. */
        void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
        if (library && !adopt(library))
            dlclose(library);
        dlerror();
    }
    free(path);
}

/* The usual case is settled while the agent loads, so that no hook waits for the loader's lock. */
static __attribute__((constructor)) void search_program(void)
{
    adopt(RTLD_DEFAULT);
    /* A failed look-up is not the program's to see. */
    dlerror();
}

static void say_unsupported(unsigned long version)
{
    if (atomic_load(&has_said_unsupported) || atomic_exchange(&has_said_unsupported, true))
        return;
    agent_notice(SEVERITY_WARNING, "python-version",
                 "call paths have no Python frames: this build of Python %lu.%lu is not supported; "
                 "use a release of CPython 3.9 to 3.15, or a free-threaded 3.13 or 3.14",
                 version >> 24, version >> 16 & 0xff);
}

const struct python *python_find(void)
{
    const struct python *python = atomic_load(&found);
    if (python)
        return python;
    if (!atomic_load(&unsupported)) {
        uint64_t stamp = loader_stamp().changes;
        if (stamp != atomic_load(&searched)) {
            search_libraries();
            atomic_store(&searched, stamp);
        }
    }
    if (atomic_load(&unsupported))
        say_unsupported(atomic_load(&unsupported));
    return atomic_load(&found);
}
