#include "agent/publish/dispatcher.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/thread.h"
#include "base/hooks.h"

/* A dispatcher is never closed: subscribers and streams outlive whoever loaded it first. */
#define OPEN_FLAGS (RTLD_LAZY | RTLD_NODELETE)

struct search {
    const char *name;
    char path[PATH_MAX];
};

static bool is_in_folder(struct search *search, const char *folder, size_t length)
{
    int size =
        snprintf(search->path, sizeof(search->path), "%.*s/%s", (int)length, folder, search->name);
    return size < (int)sizeof(search->path) && access(search->path, R_OK) == 0;
}

static bool is_beside(struct search *search, const char *file)
{
    const char *slash = strrchr(file, '/');
    return slash && is_in_folder(search, file, (size_t)(slash - file));
}

/* Where the program's own dlopen() would look, which includes its run path. */
static bool is_on_program_path(struct search *search)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0)
        return false;
    Dl_serinfo *folders = malloc(MAX_OF(size.dls_size, sizeof(size)));
    if (!folders)
        return false;
    *folders = size;
    bool is_found = false;
    if (dlinfo(program, RTLD_DI_SERINFO, folders) == 0) {
        const Dl_serpath *folder = folders->dls_serpath;
        for (unsigned i = 0; i < folders->dls_cnt && !is_found; i++)
            is_found = is_in_folder(search, folder[i].dls_name, strlen(folder[i].dls_name));
    }
    free(folders);
    return is_found;
}

/* A SYCL runtime that has not started yet will find the one beside itself. */
static int is_beside_library(struct dl_phdr_info *library, size_t size, void *search)
{
    (void)size;
    return strcmp(basename(library->dlpi_name), AGENT_FILE_NAME) != 0 &&
           is_beside(search, library->dlpi_name);
}

static void *open_library(const char *name)
{
    if (strchr(name, '/'))
        return dlopen(name, OPEN_FLAGS);
    struct search search = {.name = name};
    void *library = dlopen(name, OPEN_FLAGS | RTLD_NOLOAD);
    if (!library && (is_on_program_path(&search) || dl_iterate_phdr(is_beside_library, &search)))
        library = dlopen(search.path, OPEN_FLAGS);
    if (!library)
        library = dlopen(name, OPEN_FLAGS);
    Dl_info agent;
    if (!library && dladdr((void *)open_library, &agent) && is_beside(&search, agent.dli_fname))
        library = dlopen(search.path, OPEN_FLAGS);
    return library;
}

static bool bind_functions(void *library, struct dispatcher *dispatcher)
{
#define BIND(name)                                                                                 \
    dispatcher->name = (__typeof__(dispatcher->name))dlsym(library, "xpti" #name);                 \
    if (!dispatcher->name)                                                                         \
        return false;
    DISPATCHER_FUNCTIONS(BIND)
#undef BIND
    return true;
}

static struct dispatcher *load(void)
{
    const char *name = getenv(XPTI_DISPATCHER_VARIABLE);
    void *library = open_library(name && *name ? name : XPTI_DISPATCHER_FILE_NAME);
    struct dispatcher *dispatcher = malloc(sizeof(*dispatcher));
    if (library && dispatcher && bind_functions(library, dispatcher))
        return dispatcher;
    const char *reason = dlerror();
    if (agent_is_recording())
        agent_notice(SEVERITY_WARNING, "xpti-dispatcher",
                     "subscribers hear nothing from kernpath: %.400s. Set %s to the full path of "
                     "kernpath's lib/kernpath/%s.",
                     reason ? reason : "out of memory", XPTI_DISPATCHER_VARIABLE,
                     XPTI_DISPATCHER_FILE_NAME);
    free(dispatcher);
    return NULL;
}

const struct dispatcher *dispatcher_find(void)
{
    static const struct dispatcher *_Atomic found;
    const char *subscribers = found ? NULL : getenv(XPTI_SUBSCRIBERS_VARIABLE);
    if (!subscribers || !*subscribers || !xpti_is_enabled_by_environment())
        return found;

    /* Threads may race to load it; with a lock, one inside a constructor could deadlock. */
    struct dispatcher *loaded = load();
    const struct dispatcher *none = NULL;
    if (!atomic_compare_exchange_strong(&found, &none, loaded))
        free(loaded);
    return found;
}
