/*
 * A runtime call shows as its own entry and exit, with those of the driver calls that do its work
 * between them, all with one correlation id. The outermost call that is work owns that work: it
 * alone takes a call path and carries the id, and the driver calls give its details. --api=work
 * records no other call. The other modes record the rest around and inside it, so the work comes
 * out the same in all.
 *
 * A call was captured if a graph node was made while it ran. That needs no record of which streams
 * are capturing, and so also holds for streams that joined the capture through an event.
 */
#include "agent/cuda/calls.h"

#include "agent/arguments/calls.h"
#include "agent/cuda/activity.h"
#include "agent/cuda/correlation.h"
#include "agent/cuda/counters.h"
#include "agent/cuda/details.h"
#include "agent/cuda/faults.h"
#include "agent/cuda/functions.h"
#include "agent/cuda/gpu_metrics.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/launches.h"
#include "agent/cuda/rest.h"
#include "agent/cuda/sampling.h"
#include "agent/settings.h"
#include "agent/stack/capture.h"
#include "agent/window.h"
#include "agent/worker.h"

/* The thread's outermost call that is work. */
struct open_work {
    /* How many calls that are work have been entered and not left. */
    uint32_t depth;
    struct call call;
    bool made_node;
    bool issued_work;
};

struct open_calls {
    struct open_work work;
    /* How many calls have been recorded and have not returned. */
    uint32_t depth;
};

/* One callback. */
struct site {
    struct agent_thread *thread;
    struct open_calls *open;
    CUpti_CallbackDomain domain;
    struct cuda_function *function;
    const CUpti_CallbackData *data;
};

static _Thread_local struct open_calls thread_calls;

bool cuda_calls_note_node(void)
{
    struct open_work *work = &thread_calls.work;
    work->made_node = true;
    return work->depth > 0;
}

static struct cuda_driver_call driver_call_of(const struct site *site)
{
    return (struct cuda_driver_call){site->data, site->function->detail,
                                     site->function->per_thread};
}

static inline struct api_call arguments_of(const struct site *site)
{
    return (struct api_call){site->function->table, site->function->description,
                             site->data->functionParams, site->data->functionReturnValue};
}

static uint32_t kernel_name_of(const struct site *site, const struct api_call *arguments)
{
    void *handle = api_call_kernel(arguments);
    if (!handle)
        return 0;
    return site->function->naming == NAMING_LAUNCH ? cuda_handles_kernel(site->data, handle)
                                                   : cuda_handles_known_kernel(handle);
}

static inline void begin_call(const struct site *site, struct call *call)
{
    struct api_call arguments = arguments_of(site);
    call->function = cuda_function_id(site->function);
    if (!call->name && agent_settings.api == API_ARGS)
        call->name = kernel_name_of(site, &arguments);
    site->open->depth++;
    api_call_begin(site->thread, call, &arguments);
}

/* Inside work it has that work's path, which is then also that of what it allocates or frees. */
static inline void begin_other_call(const struct site *site)
{
    const struct open_work *work = &site->open->work;
    if (agent_settings.api != API_WORK)
        begin_call(site, &(struct call){.stack = work->depth ? work->call.stack : 0});
}

static void begin_work(const struct site *site, const struct cuda_driver_call *driver_call)
{
    uint64_t correlation = cuda_correlation_of_call(site->data->correlationId);
    struct call call = {.stack = stack_capture(site->thread),
                        .correlation = site->function->issues_work ? correlation : 0};
    cuda_details_describe(site->thread, driver_call, &call);
    site->open->work = (struct open_work){.call = call};
    begin_call(site, &call);
}

static __attribute__((noinline)) void on_work_entry(const struct site *site)
{
    const struct cuda_function *function = site->function;
    struct cuda_driver_call driver_call = driver_call_of(site);
    /* Finished records go while their context is whole. CUPTI completes the others itself. */
    if (function->detail == DETAIL_END_CONTEXT)
        cuda_activity_flush();
    /* The device is described before its first record can come, on a thread that may not ask. */
    if (function->issues_work && function->detail != DETAIL_LAUNCH)
        cuda_handles_device(site->data);
    if (function->issues_work && agent_settings.counters.gpu_metrics_hz)
        cuda_gpu_metrics_enter(site->data);

    if (site->open->work.depth == 0)
        begin_work(site, &driver_call);
    else
        begin_other_call(site);
    site->open->work.depth++;
    cuda_details_enter(site->thread, &driver_call);
}

static bool was_captured(const struct site *site)
{
    return site->open->work.made_node && site->function->function_class != CLASS_COMPILE;
}

static void on_driver_exit(const struct site *site)
{
    /* A captured call allocates, frees and signals nothing until its graph runs. */
    if (was_captured(site))
        return;
    const struct cuda_function *function = site->function;
    struct cuda_driver_call driver_call = driver_call_of(site);
    if (cuda_details_exit(site->thread, &driver_call) != OUTCOME_OK || !function->issues_work)
        return;
    site->open->work.issued_work = true;
    bool is_kernel =
        function->detail == DETAIL_LAUNCH || function->detail == DETAIL_LAUNCH_WITH_CONFIG;
    if (!settings_have_timeline(&agent_settings))
        cuda_launch_count(site->thread, &driver_call, &site->open->work.call,
                          cuda_counters_are_on(site->data));
    else if (is_kernel && !site->thread->is_outside_window)
        cuda_activity_expect(site->open->work.call.correlation);
}

static void learn_kernel_name(const struct site *site)
{
    const cuModuleGetFunction_params *lookup = site->data->functionParams;
    if (agent_settings.api == API_ARGS && lookup)
        cuda_handles_name_kernel(*lookup->hfunc, lookup->name);
}

/* `outcome` is that of a success. */
static inline void end_call(const struct site *site, enum outcome outcome)
{
    uint64_t now = thread_clock_now(&site->thread->clock);
    const int32_t *returned = site->data->functionReturnValue;
    int32_t result = returned && !site->function->has_no_result ? *returned : CUDA_SUCCESS;
    /* The runtime has the same values for these two. */
    if (UNLIKELY(result != CUDA_SUCCESS))
        outcome = result == CUDA_ERROR_NOT_READY ? OUTCOME_NOT_READY : OUTCOME_FAILED;
    else if (site->function->naming == NAMING_LOOKUP)
        learn_kernel_name(site);
    struct api_call arguments = arguments_of(site);
    site->open->depth--;
    api_call_end(site->thread, now, api_result_name(arguments.table, result), outcome, &arguments);
    /* The outermost call's result is the one that the trace has. */
    if (UNLIKELY(outcome == OUTCOME_FAILED) && !site->open->depth)
        cuda_faults_check(result, api_result_name(arguments.table, result));
}

static __attribute__((noinline)) void on_work_exit(const struct site *site)
{
    struct open_work *work = &site->open->work;
    if (site->domain == CUPTI_CB_DOMAIN_DRIVER_API)
        on_driver_exit(site);
    if (--work->depth > 0 && agent_settings.api == API_WORK)
        return;
    if (was_captured(site))
        end_call(site, OUTCOME_CAPTURED);
    else
        end_call(site,
                 site->function->issues_work && !work->issued_work ? OUTCOME_NO_WORK : OUTCOME_OK);
    if (site->function->blocks && work->depth == 0)
        worker_after_wait(cuda_activity_flush);
}

static inline void record_call(const struct site *site)
{
    bool is_work = site->function->is_work;
    if (site->data->callbackSite == CUPTI_API_ENTER) {
        if (is_work)
            on_work_entry(site);
        else
            begin_other_call(site);
        return;
    }
    /* With nothing open, the call began before the hooks were on. */
    if (is_work && site->open->work.depth)
        on_work_exit(site);
    else if (!is_work && agent_settings.api != API_WORK && site->open->depth)
        end_call(site, OUTCOME_OK);
}

static inline void record(const struct site *site)
{
    if (site->function->can_rest && !cuda_rest_takes(site->data))
        return;
    enum cuda_role role = site->function->role;
    bool is_entry = site->data->callbackSite == CUPTI_API_ENTER;
    if (role && is_entry) {
        cuda_sampling_enter(site->thread, role, site->data);
        cuda_counters_enter(site->thread, role, site->data);
    }
    record_call(site);
    if (role && !is_entry) {
        const struct open_work *work = &site->open->work;
        cuda_counters_exit(site->thread, role, site->data,
                           work->issued_work ? work->call.correlation : 0);
        cuda_sampling_exit(site->thread, role, site->data, work->issued_work);
    }
}

/* Subscribers run outside the recorded call, so that its duration has none of their time. */
static void record_and_publish(const struct site *site, CUpti_CallbackId callback)
{
    const CUpti_CallbackData *data = site->data;
    struct xpti_function function = {callback, data->functionName, (void *)data->functionParams,
                                     data->functionReturnValue, data->context};
    if (data->callbackSite == CUPTI_API_ENTER)
        publish_begin(site->function->streams, &function);
    record(site);
    if (data->callbackSite == CUPTI_API_EXIT)
        publish_end(site->function->streams, &function);
}

void cuda_calls_handle(struct agent_thread *thread, CUpti_CallbackDomain domain,
                       CUpti_CallbackId callback, const CUpti_CallbackData *data)
{
    struct site site = {thread, &thread_calls, domain, cuda_function_find(domain, callback), data};
    if (!site.function)
        return;
    /* At both sites: the entry of a program's very first call comes before the hooks are on. */
    if (UNLIKELY(site.function->control == CONTROL_START))
        window_program_starts();
    else if (UNLIKELY(site.function->control == CONTROL_STOP))
        window_program_stops();
    if (publish_is_heard(site.function->streams) && site.function->is_published)
        record_and_publish(&site, callback);
    else
        record(&site);
}
