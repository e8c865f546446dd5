#include "agent/level_zero/call.h"

#include <errno.h>

#include "agent/define.h"
#include "agent/level_zero/append.h"
#include "agent/level_zero/kernels.h"
#include "agent/level_zero/timeline.h"
#include "agent/publish/publish.h"
#include "agent/settings.h"
#include "agent/stack/capture.h"
#include "agent/tables/level_zero.h"
#include "base/clock.h"

enum {
    /* A longer chain is a circle. */
    MAX_LINKS = 64,
};

bool l0_chain_has(const struct l0_call *call, const void *next, uint32_t type)
{
    const ze_base_desc_t *link = next;
    for (size_t i = 0; i < MAX_LINKS && api_can_read(call->thread, link, sizeof(*link)); i++) {
        if (link->stype == type)
            return true;
        link = link->pNext;
    }
    return false;
}

static struct api_call arguments_of(const struct l0_call *call)
{
    return (struct api_call){
        .table = &level_zero_table,
        .function = call->function->in_table,
        .parameters = call->parameters,
    };
}

static struct xpti_function published(const struct l0_call *call, ze_result_t *result)
{
    return (struct xpti_function){
        .id = call->function->number,
        .name = call->function->name,
        .arguments = call->parameters,
        .result = result,
    };
}

static void run_hook(void (*hook)(struct l0_call *call), struct l0_call *call)
{
    if (hook && l0_timeline_lock()) {
        hook(call);
        l0_timeline_unlock();
    }
}

static void name_kernel(struct l0_call *call)
{
    struct api_call arguments = arguments_of(call);
    call->details.name = l0_kernel_name(api_call_kernel(&arguments));
}

static void exchange_replaced(struct l0_call *call)
{
    if (!call->replaced)
        return;
    void *present = *call->replaced;
    *call->replaced = call->replacement;
    call->replacement = present;
}

static uint32_t id_of(struct l0_function *function)
{
    uint32_t id = function->id;
    if (UNLIKELY(!id))
        function->id = id =
            define_function(SOURCE_LEVEL_ZERO, function->hooks->function_class, function->name);
    return id;
}

static void record_begin(struct l0_call *call)
{
    call->details.function = id_of(call->function);
    if (call->function->hooks->function_class != CLASS_OTHER)
        call->details.stack = stack_capture(call->thread);
    struct api_call arguments = arguments_of(call);
    call->begin = api_call_begin(call->thread, &call->details, &arguments);
}

bool l0_call_begin(struct l0_call *call, struct l0_function *function, void *parameters)
{
    static _Atomic uint64_t issued;
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return false;
    *call = (struct l0_call){.function = function, .parameters = parameters, .thread = thread};
    if (publish_is_heard(PUBLISH_LEVEL_ZERO)) {
        struct xpti_function begun = published(call, NULL);
        publish_begin(PUBLISH_LEVEL_ZERO, &begun);
    }

    const struct l0_hooks *hooks = function->hooks;
    if (hooks->function_class == CLASS_LAUNCH || hooks->function_class == CLASS_COPY)
        call->details.correlation = wire_correlation(SOURCE_LEVEL_ZERO, ++issued);
    if (function->takes_kernel && agent_settings.api == API_ARGS)
        run_hook(name_kernel, call);
    run_hook(hooks->before, call);
    if (function->is_recorded)
        record_begin(call);
    exchange_replaced(call);
    agent_leave(thread);
    return true;
}

static enum outcome outcome_of(ze_result_t result)
{
    switch ((uint32_t)result) {
    case ZE_RESULT_SUCCESS:
    case NEWER_ZE_RESULT_QUERY_TRUE:
    case NEWER_ZE_RESULT_QUERY_FALSE:
    case NEWER_ZE_RESULT_EXP_RTAS_BUILD_DEFERRED:
    case NEWER_ZE_RESULT_EXT_RTAS_BUILD_DEFERRED:
        return OUTCOME_OK;
    case ZE_RESULT_NOT_READY:
        return OUTCOME_NOT_READY;
    default:
        return OUTCOME_FAILED;
    }
}

void l0_call_end(struct l0_call *call, ze_result_t result)
{
    uint64_t end = call->begin ? thread_clock_now(&call->thread->clock) : 0;
    call->result = call->function->cannot_fail ? ZE_RESULT_SUCCESS : result;
    call->outcome = outcome_of(call->result);
    exchange_replaced(call);
    /* The program depends on this, even if the recording has ended meanwhile. */
    if (call->displaced && l0_call_succeeded(call)) {
        int saved_errno = errno;
        l0_append_signal_displaced(call);
        errno = saved_errno;
    }
    if (!agent_enter())
        return;

    run_hook(call->function->hooks->after, call);
    if (call->begin) {
        struct api_call arguments = arguments_of(call);
        api_call_end(call->thread, end, api_result_name(&level_zero_table, call->result),
                     call->outcome, &arguments);
    }
    if (publish_is_heard(PUBLISH_LEVEL_ZERO)) {
        struct xpti_function ended = published(call, &result);
        publish_end(PUBLISH_LEVEL_ZERO, &ended);
    }
    agent_leave(call->thread);
}

bool l0_plain_call_begin(struct l0_function *function)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return false;
    emit_call_begin(thread, &(struct call){.function = id_of(function)});
    agent_leave(thread);
    return true;
}

void l0_plain_call_end(ze_result_t result)
{
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    uint32_t name = api_result_name(&level_zero_table, result);
    if (LIKELY(result == ZE_RESULT_SUCCESS))
        emit_call_end(thread, name, OUTCOME_OK);
    else
        api_call_end(thread, thread_clock_now(&thread->clock), name, outcome_of(result),
                     &(struct api_call){0});
    agent_leave(thread);
}
