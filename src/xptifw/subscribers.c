#include "xptifw/subscribers.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "xptifw/api.h"

struct subscriber {
    void *library;
    __typeof__(&xptiTraceInit) init;
    __typeof__(&xptiTraceFinish) finish;
};

_Atomic enum tracing subscribers_tracing;

/* Ends with an empty entry. Set once, and constant from then on. */
static const struct subscriber *_Atomic subscribers;
static const struct subscriber nobody[1];

/* So that a subscriber that was linked without -lxptifw finds our functions. */
static void enter_global_scope(void)
{
    Dl_info self;
    if (dladdr((void *)enter_global_scope, &self))
        dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

/* Fills the list's first empty entry, unless the library is no subscriber or is there already. */
static void add(struct subscriber *list, const char *path)
{
    /* Bound now, so that a missing symbol costs the subscriber and not the program. */
    struct subscriber loaded = {.library = dlopen(path, RTLD_NOW | RTLD_NODELETE)};
    if (loaded.library)
        loaded.init = (__typeof__(loaded.init))dlsym(loaded.library, "xptiTraceInit");
    if (loaded.init)
        loaded.finish = (__typeof__(loaded.finish))dlsym(loaded.library, "xptiTraceFinish");
    if (!loaded.finish) {
        dprintf(STDERR_FILENO, "kernpath: warning: running without the subscriber %s: %s\n", path,
                dlerror());
        return;
    }
    while (list->library && list->library != loaded.library)
        list++;
    *list = loaded;
}

static struct subscriber *load(void)
{
    const char *variable = getenv(XPTI_SUBSCRIBERS_VARIABLE);
    char *paths = strdup(variable && xpti_is_enabled_by_environment() ? variable : "");
    if (!paths)
        return NULL;
    size_t count = 1;
    for (const char *c = paths; *c; c++)
        count += *c == ',';
    struct subscriber *list = calloc(count + 1, sizeof(*list));
    enter_global_scope();
    for (char *rest = paths, *path; list && (path = strsep(&rest, ","));) {
        if (*path)
            add(list, path);
    }
    free(paths);
    return list;
}

/*
 * A lock here could deadlock against the loader's, so threads that race each make a list, and the
 * first one counts. A subscriber's constructor that calls back in sees no subscribers yet.
 */
static const struct subscriber *all_subscribers(void)
{
    static _Thread_local bool is_loading;
    if (!subscribers && !is_loading) {
        int saved_errno = errno;
        is_loading = true;
        struct subscriber *loaded = load();
        is_loading = false;
        const struct subscriber *none = NULL;
        if (!atomic_compare_exchange_strong(&subscribers, &none, loaded))
            free(loaded);
        errno = saved_errno;
    }
    const struct subscriber *list = subscribers;
    return list ? list : nobody;
}

bool subscribers_decide(void)
{
    const struct subscriber *list = all_subscribers();
    enum tracing undecided = TRACING_UNDECIDED;
    if (list != nobody)
        atomic_compare_exchange_strong(&subscribers_tracing, &undecided,
                                       list->library ? TRACING_ON : TRACING_OFF);
    return subscribers_tracing == TRACING_ON;
}

void subscribers_announce(const char *stream, unsigned major, unsigned minor, const char *version)
{
    for (const struct subscriber *each = all_subscribers(); each->library; each++)
        each->init(major, minor, version, stream);
}

void subscribers_finish(const char *stream)
{
    for (const struct subscriber *each = all_subscribers(); each->library; each++)
        each->finish(stream);
}

bool xptiTraceEnabled(void)
{
    return subscribers_are_tracing();
}

void xptiForceSetTraceEnabled(bool is_enabled)
{
    subscribers_tracing = is_enabled ? TRACING_ON : TRACING_OFF;
}

void xptiTraceTryToEnable(void)
{
    subscribers_decide();
}
