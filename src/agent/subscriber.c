/*
 * The agent as an XPTI subscriber. kernpath adds it to XPTI_SUBSCRIBERS whenever that names
 * anything else, so it hears of every stream, and a source that consumes one starts from here.
 */
#include <errno.h>

#include "agent/agent.h"
#include "agent/cuda/source.h"
#include "agent/publish/publish.h"
#include "agent/sycl/source.h"

AGENT_EXPORT void xptiTraceInit(unsigned major, unsigned minor, const char *version,
                                const char *stream)
{
    (void)version;
    int saved_errno = errno;
    /* DPC++'s CUDA plugin asks for CUPTI next, before any cuInit(). Be there first. */
    if (publish_note_announced(stream) == PUBLISH_CUDA_DRIVER) {
#if HAVE_CUDA
        InitializeInjection();
#endif
    }
    sycl_stream_begins(stream, major, minor);
    errno = saved_errno;
}

AGENT_EXPORT void xptiTraceFinish(const char *stream)
{
    publish_note_finalized(stream);
    sycl_stream_ends(stream);
}
