/*
 * A runtime call shows as its own entry and exit, with those of the driver calls that do its work
 * between them, all with one correlation id. Only the outermost call is recorded, and the driver
 * calls give its details.
 *
 * A call was captured if a graph node was made while it ran. That needs no record of which streams
 * are capturing, and so also holds for streams that joined the capture through an event.
 */
#include "agent/cuda/calls.h"

#include "agent/cuda/activity.h"
#include "agent/cuda/correlation.h"
#include "agent/cuda/details.h"
#include "agent/cuda/functions.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/results.h"
#include "agent/emit.h"
#include "agent/stack/capture.h"

/* The thread's outermost call. */
struct open_call {
    /* How many hooked calls have been entered and not left. */
    uint32_t depth;
    uint64_t correlation;
    bool made_node;
    bool issued_work;
};

static _Thread_local struct open_call thread_call;

bool cuda_calls_note_node(void)
{
    struct open_call *open = &thread_call;
    open->made_node = true;
    return open->depth > 0;
}

static struct cuda_driver_call driver_call_of(const struct cuda_function *function,
                                              const CUpti_CallbackData *data)
{
    return (struct cuda_driver_call){data, function->detail, function->per_thread};
}

static void begin_call(struct agent_thread *thread, struct open_call *open,
                       struct cuda_function *function, const struct cuda_driver_call *driver_call)
{
    uint64_t correlation = cuda_correlation_of_call(driver_call->data->correlationId);
    struct call call = {.function = cuda_function_id(function),
                        .stack = stack_capture(thread),
                        .correlation = function->issues_work ? correlation : 0};
    cuda_details_describe(driver_call, &call);
    *open = (struct open_call){.correlation = call.correlation};
    emit_call_begin(thread, &call);
}

static void on_entry(struct agent_thread *thread, struct open_call *open,
                     struct cuda_function *function, const CUpti_CallbackData *data)
{
    struct cuda_driver_call driver_call = driver_call_of(function, data);
    /* Finished records go while their context is whole. CUPTI completes the others itself. */
    if (function->detail == DETAIL_END_CONTEXT)
        cuda_activity_flush();
    /* The device is described before its first record can come, on a thread that may not ask. */
    if (function->issues_work && function->detail != DETAIL_LAUNCH)
        cuda_handles_device(data);

    if (open->depth == 0)
        begin_call(thread, open, function, &driver_call);
    open->depth++;
    cuda_details_enter(thread, &driver_call);
}

static enum outcome outcome_of(const struct open_call *open, const struct cuda_function *function,
                               uint32_t result)
{
    /* The runtime has the same values for these two. */
    if (result == CUDA_ERROR_NOT_READY)
        return OUTCOME_NOT_READY;
    if (result != CUDA_SUCCESS)
        return OUTCOME_FAILED;
    if (open->made_node && function->function_class != CLASS_COMPILE)
        return OUTCOME_CAPTURED;
    return function->issues_work && !open->issued_work ? OUTCOME_NO_WORK : OUTCOME_OK;
}

static void on_driver_exit(struct agent_thread *thread, struct open_call *open,
                           const struct cuda_function *function, const CUpti_CallbackData *data)
{
    /* A captured call allocates, frees and signals nothing until its graph runs. */
    if (open->made_node && function->function_class != CLASS_COMPILE)
        return;
    struct cuda_driver_call driver_call = driver_call_of(function, data);
    if (cuda_details_exit(thread, &driver_call) != OUTCOME_OK || !function->issues_work)
        return;
    open->issued_work = true;
    if (function->detail == DETAIL_LAUNCH || function->detail == DETAIL_LAUNCH_WITH_CONFIG)
        cuda_activity_expect(open->correlation);
}

void cuda_calls_handle(struct agent_thread *thread, CUpti_CallbackDomain domain,
                       CUpti_CallbackId callback, const CUpti_CallbackData *data)
{
    struct cuda_function *function = cuda_function_find(domain, callback);
    struct open_call *open = &thread_call;
    if (!function)
        return;
    if (data->callbackSite == CUPTI_API_ENTER) {
        on_entry(thread, open, function, data);
        return;
    }
    /* The call began before the hooks were on. */
    if (open->depth == 0)
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_exit(thread, open, function, data);
    if (--open->depth == 0) {
        uint32_t result = *(const uint32_t *)data->functionReturnValue;
        emit_call_end(thread, cuda_result_name(domain, result), outcome_of(open, function, result));
    }
}
