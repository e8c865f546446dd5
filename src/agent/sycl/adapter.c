/*
 * Every call is recorded whatever --api says: one that was left out would count as the runtime's
 * own time. Inside a task, a call lends the task's call path to the driver's calls.
 */
#include "agent/sycl/adapter.h"

#include <stdio.h>

#include "agent/arguments/calls.h"
#include "agent/define.h"
#include "agent/publish/publish.h"
#include "agent/stack/capture.h"
#include "agent/sycl/functions.h"
#include "agent/sycl/runtime.h"
#include "agent/sycl/ur_arguments.h"

static atomic_bool has_pi_results;

/* A bit for each depth at which the thread has a call of ours open. */
static _Thread_local uint64_t open_depths;

static uint64_t bit_of(unsigned depth)
{
    return UINT64_C(1) << depth % 64;
}

static inline void begin(struct agent_thread *thread, const struct sycl_function *function,
                         const struct api_call *arguments)
{
    thread->lent_stack = sycl_runtime_task_stack(thread);
    if (!thread->lent_stack && function->is_enqueue)
        thread->lent_stack = stack_capture(thread);
    open_depths |= bit_of(thread->depth);
    api_call_begin(thread, &(struct call){.function = function->id, .stack = thread->lent_stack},
                   arguments);
}

/* Not so for a call that began before we listened. */
static bool is_open(const struct agent_thread *thread)
{
    return open_depths & bit_of(thread->depth - 1U);
}

static inline void end(struct agent_thread *thread, const struct sycl_function *function,
                       uint64_t time, uint32_t result, bool has_failed,
                       const struct api_call *arguments)
{
    api_call_end(thread, time, result, has_failed ? OUTCOME_FAILED : OUTCOME_OK, arguments);
    open_depths &= ~bit_of(thread->depth);
    thread->lent_stack = 0;
    if (has_failed && function->is_enqueue)
        sycl_runtime_fail_task(thread, result);
}

/* PI and UR both return a 32-bit enum, which is 0 for success. */
static int32_t result_of(const struct xpti_function *call)
{
    return call->result ? *(const int32_t *)call->result : 0;
}

void sycl_adapter_hear_ur(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                          uint64_t instance, const void *data)
{
    (void)parent, (void)event, (void)instance;
    const struct xpti_function *call = data;
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    uint64_t time = type == XPTI_FUNCTION_WITH_ARGS_END ? thread_clock_now(&thread->clock) : 0;
    struct sycl_function *function = sycl_function_called(call);
    struct ur_arguments arguments;
    if (function && !time) {
        ur_arguments_describe(&arguments, function, call, false);
        begin(thread, function, &arguments.call);
    } else if (function && is_open(thread)) {
        int32_t result = result_of(call);
        ur_arguments_describe(&arguments, function, call, true);
        end(thread, function, time, ur_result_name(result), result != 0, &arguments.call);
    }
    agent_leave(thread);
}

void sycl_adapter_republish(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                            uint64_t instance, const void *data)
{
    (void)parent, (void)event, (void)instance;
    if (!publish_is_heard(PUBLISH_SYCL_PI))
        return;
    struct agent_visit visit = agent_visit_begin();
    if (!visit.was_inside && type == XPTI_FUNCTION_WITH_ARGS_BEGIN)
        publish_begin(PUBLISH_SYCL_PI, data);
    else if (!visit.was_inside)
        publish_end(PUBLISH_SYCL_PI, data);
    agent_visit_end(visit);
}

/* PI's errors have the numbers of OpenCL's, where OpenCL has them. */
static uint32_t pi_result_name(int32_t result)
{
    static _Atomic uint32_t success;
    if (result == 0 && !success)
        success = define_string("PI_SUCCESS");
    if (result == 0)
        return success;
    char name[sizeof("error -2147483648")];
    snprintf(name, sizeof(name), "error %d", result);
    return define_string(name);
}

/* `call` is NULL where the stream has no results. */
static void hear_pi(bool is_end, const char *name, const struct xpti_function *call)
{
    static const struct api_call no_arguments;
    struct agent_thread *thread = agent_enter();
    if (!thread)
        return;
    uint64_t time = is_end ? thread_clock_now(&thread->clock) : 0;
    const struct sycl_function *function =
        call ? sycl_function_called(call) : sycl_function(SOURCE_SYCL_ADAPTER, name);
    if (function && !is_end) {
        begin(thread, function, &no_arguments);
    } else if (function && is_open(thread)) {
        int32_t result = call ? result_of(call) : 0;
        end(thread, function, time, call ? pi_result_name(result) : 0, result != 0, &no_arguments);
    }
    agent_leave(thread);
}

void sycl_adapter_hear_pi(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                          uint64_t instance, const void *data)
{
    (void)parent, (void)event, (void)instance;
    if (!has_pi_results)
        hear_pi(type == XPTI_FUNCTION_END, data, NULL);
}

void sycl_adapter_hear_pi_debug(uint16_t type, struct xpti_event *parent, struct xpti_event *event,
                                uint64_t instance, const void *data)
{
    (void)parent, (void)event, (void)instance;
    const struct xpti_function *call = data;
    hear_pi(type == XPTI_FUNCTION_WITH_ARGS_END, call->name, call);
}

void sycl_adapter_expect_pi_results(void)
{
    has_pi_results = true;
}
