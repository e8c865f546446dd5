/*
 * The CUDA source. The driver loads the agent through CUDA_INJECTION64_PATH in the middle of
 * cuInit(), so the start calls only CUPTI. docs/extending.md lists the files here.
 */
#include "agent/cuda/source.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/cuda/activity.h"
#include "agent/cuda/calls.h"
#include "agent/cuda/company.h"
#include "agent/cuda/counters.h"
#include "agent/cuda/cubins.h"
#include "agent/cuda/functions.h"
#include "agent/cuda/gpu_metrics.h"
#include "agent/cuda/graphs.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/kinds.h"
#include "agent/cuda/library.h"
#include "agent/cuda/pace.h"
#include "agent/cuda/parting.h"
#include "agent/cuda/rest.h"
#include "agent/cuda/sampling.h"
#include "agent/settings.h"
#include "agent/sources.h"
#include "agent/window.h"
#include "base/clock.h"

/* The longest that an exit waits for running kernels; some never end. */
#define EXIT_WAIT_NS (2 * NS_PER_S)
/* Left of the deadline for the last flush. */
#define EXIT_RESERVE_NS (200 * NS_PER_MS)
/* Earlier releases have crashed on graphs, then or when a profiler started them again. */
#define FIRST_SAFE_SHUTDOWN 130000

/* CUPTI reports its own state from 12.2 on; the headers before that lack these. */
enum {
    DOMAIN_STATE = 6,
    STATE_FATAL_ERROR = 1
};

struct state_data {
    CUptiResult result;
    const char *message;
};

/* One by one: the whole domain has a callback on every launch. */
static const CUpti_CallbackId resource_callbacks[] = {
    CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING,   CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CREATE_STARTING, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
    CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,          CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,         CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING,
    CUPTI_CBID_RESOURCE_CONTEXT_CREATED,           CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
};

static const CUpti_CallbackId sampling_callbacks[] = {
    CUPTI_CBID_RESOURCE_MODULE_LOADED,
};

static bool is_sampling;
static atomic_bool is_measuring;
/* CUPTI has shut down or was given up. Another call could start it again. */
static atomic_bool is_gone;
/* A window has closed in the middle of a measurement. The sources' lock guards it. */
static bool is_stopping;

/* Returns whether that is news. */
static bool note_gone(void)
{
    cuda_sampling_abandon();
    cuda_counters_abandon();
    cuda_gpu_metrics_abandon();
    return !atomic_exchange(&is_gone, true);
}

static void on_fatal_error(const struct state_data *state)
{
    note_gone();
    if (agent_is_recording())
        agent_notice(SEVERITY_INCOMPLETE, "cupti-fatal",
                     "CUDA work is missing: CUPTI shut itself down with error %d (%.200s). Try "
                     "another release of it with --cupti.",
                     (int)state->result, state->message ? state->message : "no message");
}

static void add_context(CUcontext context)
{
    cuda_kinds_note_context();
    cuda_sampling_add_context(context);
}

static void remove_context(struct agent_thread *thread, CUcontext context)
{
    cuda_sampling_remove_context(thread, context);
    cuda_counters_remove_context(thread, context);
}

static void on_resource(struct agent_thread *thread, CUpti_CallbackId callback,
                        const CUpti_ResourceData *data)
{
    if (callback == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING ||
        callback == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        cuda_handles_forget();
    else if (callback == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        add_context(data->context);
    else if (callback == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING)
        remove_context(thread, data->context);
    else if (callback == CUPTI_CBID_RESOURCE_MODULE_LOADED && data->resourceDescriptor)
        cuda_cubins_send(thread, data->resourceDescriptor);
    else if (data->resourceDescriptor)
        cuda_graphs_handle(thread, callback, data->resourceDescriptor);
}

static void record(CUpti_CallbackDomain domain, CUpti_CallbackId callback, const void *data)
{
    struct agent_thread *thread = agent_enter();
    if (!thread) {
        if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !agent_is_recording())
            cuda_counters_pass(data);
        return;
    }
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(thread, callback, data);
    else
        cuda_calls_handle(thread, domain, callback, data);
    agent_leave(thread);
}

/* The one place where anything is taken away from CUPTI. */
static void use_solitude(const struct cuda_function *function)
{
    int saved_errno = errno;
    cuda_rest_if_due();
    if (function->function_class == CLASS_WAIT)
        cuda_parting_try();
    errno = saved_errno;
}

static void note_watched(const struct cuda_function *function, const CUpti_CallbackData *call)
{
    int saved_errno = errno;
    if (function->watch != WATCH_IMPORT)
        cuda_parting_note_call(function, call);
    else if (call->callbackSite == CUPTI_API_EXIT && !is_gone && agent_is_recording())
        cuda_kinds_expect_peers();
    errno = saved_errno;
}

static void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId callback,
                    const CUpti_CallbackData *call)
{
    const struct cuda_function *function = cuda_function_find(domain, callback);
    if (!function)
        return;
    bool is_entry = call->callbackSite == CUPTI_API_ENTER;
    if (is_entry)
        cuda_company_enter();
    if (UNLIKELY(function->watch))
        note_watched(function, call);
    record(domain, callback, call);
    if (!is_entry && function->function_class == CLASS_LAUNCH)
        cuda_pace_keep();
    if (!is_entry && cuda_company_exit() && !is_gone)
        use_solitude(function);
}

static void CUPTIAPI on_callback(void *context, CUpti_CallbackDomain domain,
                                 CUpti_CallbackId callback, const void *data)
{
    (void)context;
    if (UNLIKELY((int)domain == DOMAIN_STATE)) {
        on_fatal_error(data);
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
        if (callback == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
            cuda_parting_note_context();
        record(domain, callback, data);
    } else {
        on_call(domain, callback, data);
    }
}

static bool enable_resource_callbacks(const CUpti_CallbackId *callbacks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!CUPTI_TRY(EnableCallback, true, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                       callbacks[i]))
            return false;
    return true;
}

static bool enable_callbacks(void)
{
    size_t for_sampling = is_sampling ? ARRAY_LENGTH(sampling_callbacks) : 0;
    return enable_resource_callbacks(resource_callbacks, ARRAY_LENGTH(resource_callbacks)) &&
           enable_resource_callbacks(sampling_callbacks, for_sampling) &&
           cuda_functions_enable(window_is_open());
}

/* Leaves CUPTI free for the program's own profiler. */
static void give_up(void)
{
    note_gone();
    cupti.Unsubscribe(cupti.subscriber);
}

/*
 * Records cost even after they are turned off, so they wait for the first window. Then they stay
 * on, because turning them off can deadlock before release 13.0 Update 1.
 */
static void start_records(void)
{
    if (is_gone || is_measuring || !settings_have_timeline(&agent_settings))
        return;
    is_measuring = cuda_kinds_enable();
    if (!is_measuring)
        give_up();
}

static void start(void)
{
    is_stopping = false;
    start_records();
    cuda_gpu_metrics_start();
    if (!is_gone)
        cuda_rest_start();
}

static void stop_taking_calls(bool may_wait)
{
    is_stopping = !cuda_counters_stop(may_wait);
    if (!is_stopping && !is_gone)
        cuda_rest_stop();
}

static void stop(void)
{
    cuda_sampling_stop();
    cuda_gpu_metrics_stop();
    stop_taking_calls(true);
}

/* A sampler would have to be taken down first, which waits for kernels. */
static bool can_shut_down(void)
{
    return cupti.version >= FIRST_SAFE_SHUTDOWN && is_measuring && !is_sampling &&
           !agent_settings.counters.gpu_metrics_hz;
}

/* Nothing else removes the cost of CUPTI's records. */
static void shut_down(void)
{
    cupti.Finalize();
    note_gone();
    cuda_activity_declare_known(NONE64);
}

static void detach(void)
{
    if (is_gone)
        return;
    cuda_rest_stop();
    /* After the last window the trace is still open for what these have to say at the end. */
    if (agent_is_recording()) {
        cuda_sampling_finish();
        cuda_counters_finish(clock_now() + EXIT_WAIT_NS);
        cuda_gpu_metrics_detach(clock_now() + EXIT_WAIT_NS);
    }
    cuda_sampling_detach();
    cuda_counters_detach();
    if (agent_settings.counters.list)
        cuda_parting_begin(cuda_counters_release);
    else if (can_shut_down())
        cuda_parting_begin(shut_down);
}

/* Another profiler's cuptiFinalize() ends our subscription, and no callback says so. */
static bool is_alive(void)
{
    if (is_gone)
        return false;
    uint32_t is_enabled = 0;
    CUptiResult result =
        cuda_rest_is_hooked(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, &is_enabled);
    /* Any call can bring up an error from CUPTI's background, which need not be the end. */
    if (result != CUPTI_ERROR_INVALID_PARAMETER && !cupti_check(result, "cuptiGetCallbackState"))
        return true;
    if (!is_enabled && note_gone())
        agent_notice(SEVERITY_INCOMPLETE, "cupti-taken",
                     "CUDA work is missing: the program shut CUPTI down, as a profiler of its own "
                     "does when it stops. Turn that profiler off (torch.profiler, Proton).%s",
                     is_sampling ? " Or CUPTI gave up because another process uses the GPU's "
                                   "counters: sample when it does not."
                                 : "");
    return is_enabled;
}

static void poll(void)
{
    if (!is_alive())
        return;
    cuda_activity_flush();
    cuda_sampling_poll();
    cuda_counters_poll();
    if (is_stopping)
        stop_taking_calls(false);
}

static void finish(uint64_t deadline)
{
    if (!is_alive())
        return;
    cuda_activity_finish(MIN_OF(clock_now() + EXIT_WAIT_NS, deadline - EXIT_RESERVE_NS));
    cuda_sampling_finish();
    cuda_counters_finish(deadline);
    cuda_gpu_metrics_finish(deadline);
}

static void attach(void)
{
    static const struct agent_source source = {
        .source = SOURCE_CUDA,
        .start = start,
        .stop = stop,
        .detach = detach,
        .poll = poll,
        .finish = finish,
        .region_edge = cuda_sampling_region_edge,
        .sample = cuda_sampling_sample,
    };
    if (!agent_open(SOURCE_CUDA) || !cupti_open(on_callback))
        return;
    /* Releases before 12.2 refuse this, and lose nothing else by it. */
    cupti.EnableCallback(true, cupti.subscriber, (CUpti_CallbackDomain)DOMAIN_STATE,
                         STATE_FATAL_ERROR);
    cuda_handles_init();
    is_sampling = cuda_sampling_init();
    cuda_counters_init();
    cuda_gpu_metrics_init();
    if (!cuda_functions_init() || !cuda_activity_init() || !enable_callbacks()) {
        give_up();
        return;
    }
    /* CUPTI refuses to turn records on once a context has a sampler, so they cannot wait. */
    if (is_sampling)
        start_records();
    agent_attach(&source);
    /* The very first flush may be the one that never returns. */
    if (!is_gone)
        cuda_activity_declare_known(clock_now());
}

/* Always succeeds: whatever goes wrong, the program runs on. */
int InitializeInjection(void)
{
    static atomic_flag has_run = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    if (!atomic_flag_test_and_set(&has_run))
        attach();
    else /* An early attach came before the driver's exit handlers, and must finish before them. */
        atexit(sources_finish);
    errno = saved_errno;
    return 1;
}
