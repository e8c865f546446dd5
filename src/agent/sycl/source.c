#include "agent/sycl/source.h"

#include <string.h>

#include "agent/agent.h"
#include "agent/publish/dispatcher.h"
#include "agent/publish/publish.h"
#include "agent/sycl/adapter.h"
#include "agent/sycl/runtime.h"
#include "agent/sycl/ur_arguments.h"

/* The type of an end is one more than that of its begin. */
static void listen_to(const char *stream, uint16_t begin, unsigned type_count,
                      xpti_callback callback)
{
    const struct dispatcher *xpti = dispatcher_find();
    for (unsigned i = 0; xpti && i < type_count; i++)
        xpti->RegisterCallback(xpti->RegisterStream(stream), (uint16_t)(begin + i), callback);
}

static void listen_to_runtime(const char *stream)
{
    listen_to(stream, XPTI_NODE_CREATE, 1, sycl_runtime_hear);
    listen_to(stream, XPTI_TASK_BEGIN, 2, sycl_runtime_hear);
    listen_to(stream, XPTI_WAIT_BEGIN, 2, sycl_runtime_hear);
}

static void listen_to_ur(const char *stream, unsigned major, unsigned minor)
{
    if (agent_open(SOURCE_SYCL_ADAPTER)) {
        ur_arguments_open(major, minor);
        listen_to(stream, XPTI_FUNCTION_WITH_ARGS_BEGIN, 2, sycl_adapter_hear_ur);
    }
    if (publish_open(PUBLISH_SYCL_PI))
        listen_to(stream, XPTI_FUNCTION_WITH_ARGS_BEGIN, 2, sycl_adapter_republish);
}

void sycl_stream_begins(const char *stream, unsigned major, unsigned minor)
{
    /* Then sycl.pi is our own copy of it. */
    static atomic_bool has_ur;

    if (strcmp(stream, "sycl") == 0 && agent_open(SOURCE_SYCL)) {
        listen_to_runtime(stream);
    } else if (strcmp(stream, "ur.call") == 0) {
        has_ur = true;
        listen_to_ur(stream, major, minor);
    } else if (strcmp(stream, "sycl.pi") == 0 && !has_ur && agent_open(SOURCE_SYCL_ADAPTER)) {
        listen_to(stream, XPTI_FUNCTION_BEGIN, 2, sycl_adapter_hear_pi);
    } else if (strcmp(stream, "sycl.pi.debug") == 0 && agent_open(SOURCE_SYCL_ADAPTER)) {
        sycl_adapter_expect_pi_results();
        listen_to(stream, XPTI_FUNCTION_WITH_ARGS_BEGIN, 2, sycl_adapter_hear_pi_debug);
    }
}

void sycl_stream_ends(const char *stream)
{
    if (strcmp(stream, "ur.call") == 0)
        publish_close(PUBLISH_SYCL_PI);
}
