#include "agent/opencl/call.h"

#include <errno.h>
#include <pthread.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/opencl/exit.h"
#include "agent/opencl/pending.h"
#include "agent/opencl/wrapped.h"
#include "agent/stack/capture.h"
#include "agent/tables/opencl.h"

#define DESCRIPTION(name, class) {#name, CLASS_##class},
static const struct {
    const char *name;
    enum function_class function_class;
} functions[] = {OPENCL_FUNCTIONS(DESCRIPTION)};

/* Constant once open_source() has returned. */
static uint32_t function_ids[OPENCL_FUNCTION_COUNT];
static bool is_attached;

static void open_source(void)
{
    static const struct agent_source source = {
        .source = SOURCE_OPENCL,
        .poll = opencl_pending_poll,
        .finish = opencl_exit_finish,
    };
    int saved_errno = errno;
    if (agent_open(SOURCE_OPENCL)) {
        for (size_t i = 0; i < OPENCL_FUNCTION_COUNT; i++) {
            if (functions[i].function_class != CLASS_OTHER)
                function_ids[i] =
                    define_function(SOURCE_OPENCL, functions[i].function_class, functions[i].name);
        }
        agent_attach(&source);
        is_attached = true;
    }
    errno = saved_errno;
}

struct agent_thread *opencl_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_source);
    return is_attached ? agent_enter() : NULL;
}

struct opencl_call opencl_call_begin(enum opencl_function function, struct call details)
{
    struct agent_thread *thread = opencl_enter();
    if (!thread)
        return (struct opencl_call){0};
    /* An enqueue that is not recorded needs no event, which is most of its cost. */
    if (thread->is_outside_window && details.correlation) {
        agent_leave(thread);
        return (struct opencl_call){0};
    }
    details.function = function_ids[function];
    details.stack = stack_capture(thread);
    uint64_t begin = opencl_wrapped_emit_begin(thread, &details);
    agent_leave(thread);
    return (struct opencl_call){.is_open = true, .begin = begin};
}

struct agent_thread *opencl_call_enter(struct opencl_call call)
{
    return call.is_open ? agent_enter() : NULL;
}

uint64_t opencl_call_emit_end(struct agent_thread *thread, cl_int result, enum outcome outcome)
{
    return opencl_wrapped_emit_end(thread, result, result == CL_SUCCESS ? outcome : OUTCOME_FAILED);
}

uint32_t opencl_result_name(cl_int result)
{
    return result == OPENCL_RETURNED_NULL ? define_string("NULL")
                                          : api_result_name(&opencl_table, result);
}

cl_int opencl_call_end(struct opencl_call call, cl_int result)
{
    struct agent_thread *thread = opencl_call_enter(call);
    if (thread) {
        opencl_call_emit_end(thread, result, OUTCOME_OK);
        agent_leave(thread);
    }
    return result;
}
