/* The program's init calls, which open the recording and start the tracer. */
#include <errno.h>
#include <pthread.h>

#include "agent/agent.h"
#include "agent/level_zero/entry.h"
#include "agent/level_zero/timeline.h"
#include "agent/level_zero/tracer.h"
#include "agent/publish/publish.h"

static struct l0_function init, init_drivers;
static const struct l0_found *_Atomic findings;

/* The auditor catches a call at two depths, and a subscriber may make one as it starts. */
static _Thread_local bool is_initializing;

static void describe_init_functions(void)
{
    l0_function_init(&init, "zeInit");
    l0_function_init(&init_drivers, "zeInitDrivers");
}

static void attach(void)
{
    static const struct agent_source source = {
        .source = SOURCE_LEVEL_ZERO,
        .detach = l0_tracer_stop,
        .poll = l0_timeline_poll,
        .finish = l0_timeline_finish,
    };
    struct agent_visit visit = agent_visit_begin();
    if (l0_loader_open(findings) && l0_tracer_start())
        agent_attach(&source);
    agent_visit_end(visit);
}

/* Returns whether end_init() must follow. */
static bool begin_init(struct l0_call *call, struct l0_function *function, void *parameters)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (is_initializing || !agent_open(SOURCE_LEVEL_ZERO))
        return false;
    is_initializing = true;
    publish_open(PUBLISH_LEVEL_ZERO);
    pthread_once(&once, describe_init_functions);
    if (!l0_call_begin(call, function, parameters))
        call->function = NULL;
    return true;
}

/* No tracer can be made before an init has succeeded. */
static int end_init(struct l0_call *call, const struct l0_found *found, int result)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (call->function)
        l0_call_end(call, result);
    if (result == ZE_RESULT_SUCCESS) {
        int saved_errno = errno;
        findings = found;
        pthread_once(&once, attach);
        errno = saved_errno;
    }
    is_initializing = false;
    return result;
}

AGENT_EXPORT int kernpathZeInit(const struct l0_found *found, int (*real)(uint32_t), uint32_t flags)
{
    struct l0_call call;
    void *parameters[] = {&flags};
    if (!begin_init(&call, &init, parameters))
        return real(flags);
    return end_init(&call, found, real(flags));
}

AGENT_EXPORT int kernpathZeInitDrivers(const struct l0_found *found,
                                       int (*real)(uint32_t *, void *, void *), uint32_t *count,
                                       void *drivers, void *description)
{
    struct l0_call call;
    void *parameters[] = {&count, &drivers, &description};
    if (!begin_init(&call, &init_drivers, parameters))
        return real(count, drivers, description);
    return end_init(&call, found, real(count, drivers, description));
}
