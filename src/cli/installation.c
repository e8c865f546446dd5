#include "cli/installation.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/hooks.h"

struct error *installation_find_agent(char **path)
{
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return error_from_errno("cannot find kernpath's own files without /proc/self/exe");
    AUTO_FREE char *agent =
        xasprintf("%s/lib/kernpath/" AGENT_FILE_NAME, dirname(dirname(program)));
    if (access(agent, R_OK) != 0)
        return error_create("cannot read %s: %s; keep kernpath's bin/ and lib/ side by side", agent,
                            strerror(errno));
    if (strchr(agent, ':'))
        return error_create("loaders cannot take %s; move kernpath to a path with no colon", agent);
    *path = xstrdup(agent);
    return NULL;
}

const char *installation_lacks(enum source source)
{
    switch (source) {
    case SOURCE_CUDA:
        return HAVE_CUDA ? NULL
                         : "kernpath was built without the CUDA toolkit's headers; set CUDA_HOME "
                           "and build it again";
    case SOURCE_OPENCL:
        return HAVE_OPENCL ? NULL
                           : "kernpath was built without the OpenCL headers; install "
                             "opencl-c-headers and build it again";
    case SOURCE_LEVEL_ZERO:
        return HAVE_LEVEL_ZERO ? NULL
                               : "kernpath was built without the Level Zero headers; install "
                                 "libze-dev and build it again";
    case SOURCE_NVTX:
    case SOURCE_SYCL:
    case SOURCE_SYCL_ADAPTER:
        return NULL;
    default:
        return "this version of kernpath does not have it";
    }
}
