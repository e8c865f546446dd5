#include "cli/installation.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hooks.h"

char *installation_library_path(const char *name)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    return program ? xasprintf("%s/lib/kernpath/%s", dirname(dirname(program)), name) : NULL;
}

struct error *installation_find_agent(char **path)
{
    AUTO_FREE char *agent = installation_library_path(AGENT_FILE_NAME);
    if (!agent)
        return error_from_errno("cannot find kernpath's own files without /proc/self/exe");
    if (access(agent, R_OK) != 0)
        return error_create("cannot read %s: %s; keep kernpath's bin/ and lib/ side by side", agent,
                            strerror(errno));
    if (strchr(agent, ':'))
        return error_create("loaders cannot take %s; move kernpath to a path with no colon", agent);
    *path = xstrdup(agent);
    return NULL;
}

#define LACK(id, name, is_built, needs)                                                            \
    (is_built) ? NULL : "kernpath was built without " needs " and build it again",

const char *installation_lacks(enum source source)
{
    static const char *const lacks[SOURCE_COUNT] = {EACH_SOURCE(LACK)};
    return source < SOURCE_COUNT ? lacks[source] : "this version of kernpath does not have it";
}
