/*
 * A measured launch has its device to itself. Every call that issues work there passes the
 * device's gate, and shares it with the others unless it is measured. Devices do not wait for each
 * other: a collective on one ends only once another has been given its part.
 *
 * While any stream of the process is being captured, nothing is measured: that waits for the
 * context, which would break the capture.
 *
 * Measured launches in a row are one batch. It is closed before any other kernel can run: at one
 * that is not measured, at a capture, and at a window's end, after which hooks are off. One that
 * has been open for a while is closed by a thread made for that. Closing waits for the context,
 * which the agent's own thread and an exit must never do.
 *
 * A device's lock comes before its gate. Both are held across calls to CUPTI and the driver, and
 * whoever waits for them gives up once the recording has ended.
 */
#include "agent/cuda/counters.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/cuda/choice.h"
#include "agent/cuda/ranges.h"
#include "agent/cuda/watchdog.h"
#include "agent/define.h"
#include "agent/settings.h"
#include "agent/window.h"
#include "base/clock.h"

/* What a kill can cost. */
#define LONGEST_BATCH_NS NS_PER_S
#define LOCK_PATIENCE_NS NS_PER_S
/* When a measurement is named as stalled; and the same at the end, which is the last chance. */
#define HUNG_AFTER_NS (5 * NS_PER_S)
#define HUNG_AT_END_NS NS_PER_S

struct device {
    pthread_rwlock_t gate;
    /* Guards the rest. The atomics may be read without it. */
    pthread_mutex_t lock;
    struct device_metrics metrics;
    /* A device serves one context at a time. */
    _Atomic(CUcontext) context;
    struct ranges *ranges;
    _Atomic uint64_t open_since;
    atomic_bool is_prepared, has_failed;
    /* Set without the lock, by whoever makes the thread. */
    atomic_bool is_closing;
};

static struct device devices[CUDA_MAX_DEVICES];
static atomic_bool is_on;
static _Atomic uint32_t open_captures;

/* Launches that ran in a window and cannot be measured. */
static struct skipped {
    _Atomic uint64_t graphs, collectives, during_capture, without_context;
} skipped;

/* This thread's outermost call that issues work. */
static _Thread_local struct open_call {
    /* The same at its entry and its exit; NULL if there is none. */
    const void *token;
    /* Whose gate it has passed, or NULL. If it is measured, it holds the lock too. */
    struct device *device;
    bool is_measured;
    _Atomic uint64_t *skipped_as;
    struct watch watch;
} open_call;

#define EACH_DEVICE                                                                                \
    for (struct device *device = devices; device < devices + CUDA_MAX_DEVICES; device++)

/* Whether `timed_lock` took the lock before the measuring ended. */
#define TAKE(timed_lock, lock)                                                                     \
    ({                                                                                             \
        bool is_taken = false;                                                                     \
        while (!is_taken && is_on && agent_is_recording())                                         \
            is_taken = timed_lock(lock, (struct timespec[]){patience()}) == 0;                     \
        is_taken;                                                                                  \
    })

static struct timespec patience(void)
{
    return timespec_of(clock_read(CLOCK_REALTIME) + LOCK_PATIENCE_NS);
}

static bool lock_device(struct device *device)
{
    return TAKE(pthread_mutex_timedlock, &device->lock);
}

static void unlock_device(struct device *device)
{
    device->open_since = device->ranges ? ranges_open_since(device->ranges) : NONE64;
    pthread_mutex_unlock(&device->lock);
}

/* A capture begins only after this, so no batch is open during one. */
static void close_batch(struct device *device, struct agent_thread *thread)
{
    if (!lock_device(device))
        return;
    if (device->ranges)
        ranges_close(device->ranges, thread);
    unlock_device(device);
}

void cuda_counters_init(void)
{
    if (!agent_settings.counters.list)
        return;
    define_property(PROPERTY_COUNTERS, agent_settings.counters.list);
    EACH_DEVICE
    {
        *device = (struct device){.gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .open_since = NONE64};
    }
    is_on = cuda_choice_init() && profiler_init();
}

static struct device *device_of(CUcontext context)
{
    uint32_t ordinal;
    return cuda_ordinal_of(context, &ordinal) ? &devices[ordinal] : NULL;
}

/* At a device's first launch, chosen or not, so that a wrong name shows at once. */
static void prepare(struct device *device, CUcontext context)
{
    if (device->is_prepared || !lock_device(device))
        return;
    if (!device->is_prepared && !open_captures) {
        const char *lists[] = {agent_settings.counters.list, NULL};
        device->has_failed =
            !device_metrics_init(&device->metrics, (uint32_t)(device - devices), context, lists);
        device->is_prepared = true;
    }
    unlock_device(device);
}

static void release_context(struct device *device, struct agent_thread *thread)
{
    if (device->ranges)
        ranges_destroy(device->ranges, thread);
    device->ranges = NULL;
    device->context = NULL;
}

static bool serve_context(struct device *device, struct agent_thread *thread, CUcontext context)
{
    if (device->context == context || device->has_failed)
        return !device->has_failed;
    release_context(device, thread);
    device->ranges = ranges_create(context, &device->metrics);
    device->has_failed = !device->ranges;
    if (device->has_failed)
        return false;
    device->context = context;
    char passes[16];
    snprintf(passes, sizeof(passes), "%" PRIu32, device->metrics.set.passes);
    define_property(PROPERTY_COUNTER_PASSES, passes);
    define_property(PROPERTY_COUNTER_CHIP, device->metrics.chip);
    return true;
}

/* After a success the caller has the device's lock, and its gate alone. */
static bool begin_measuring(struct device *device, struct agent_thread *thread, CUcontext context)
{
    if (!lock_device(device))
        return false;
    if (open_captures || !device->is_prepared) {
        open_call.skipped_as = &skipped.during_capture;
    } else if (TAKE(pthread_rwlock_timedwrlock, &device->gate)) {
        if (serve_context(device, thread, context) && ranges_begin(device->ranges))
            return true;
        device->has_failed = true;
        pthread_rwlock_unlock(&device->gate);
    }
    unlock_device(device);
    return false;
}

/* After a success the caller shares the gate. Copies and fills make no ranges. */
static bool pass_unmeasured(struct device *device, struct agent_thread *thread, enum cuda_role role)
{
    if (!TAKE(pthread_rwlock_timedrdlock, &device->gate))
        return false;
    if (role == ROLE_COPY || device->open_since == NONE64)
        return true;
    pthread_rwlock_unlock(&device->gate);
    /* The lock keeps another batch from opening before this launch is through the gate. */
    if (!lock_device(device))
        return false;
    if (device->ranges)
        ranges_close(device->ranges, thread);
    bool has_passed = TAKE(pthread_rwlock_timedrdlock, &device->gate);
    unlock_device(device);
    return has_passed;
}

static bool is_wanted(struct device *device, enum cuda_role role, const CUpti_CallbackData *call)
{
    if (role == ROLE_COPY || !window_is_open())
        return false;
    if (role == ROLE_GRAPH)
        open_call.skipped_as = &skipped.graphs;
    else if (cuda_is_collective(call))
        open_call.skipped_as = &skipped.collectives;
    else if (open_captures)
        open_call.skipped_as = &skipped.during_capture;
    if (open_call.skipped_as)
        return false;
    prepare(device, call->context);
    return !device->has_failed && cuda_choice_take(call->symbolName);
}

static void enter_work(struct agent_thread *thread, enum cuda_role role,
                       const CUpti_CallbackData *call)
{
    if (open_call.token)
        return;
    open_call = (struct open_call){.token = call->correlationData};
    struct device *device = device_of(call->context);
    if (!device) {
        open_call.skipped_as = role == ROLE_KERNEL ? &skipped.without_context : NULL;
        return;
    }
    if (is_wanted(device, role, call)) {
        watchdog_begin(&open_call.watch, call->symbolName);
        open_call.is_measured = begin_measuring(device, thread, call->context);
        if (!open_call.is_measured)
            watchdog_end(&open_call.watch);
    }
    if (open_call.is_measured || pass_unmeasured(device, thread, role))
        open_call.device = device;
}

static void exit_work(struct agent_thread *thread, uint64_t correlation)
{
    struct device *device = open_call.device;
    if (open_call.skipped_as && correlation)
        ++*open_call.skipped_as;
    if (open_call.is_measured) {
        ranges_end(device->ranges, thread, correlation);
        watchdog_end(&open_call.watch);
        /* First, so that whoever passes the gate next knows of the open batch. */
        unlock_device(device);
    }
    if (device)
        pthread_rwlock_unlock(&device->gate);
    if (open_call.is_measured && !window_is_open())
        close_batch(device, thread);
    open_call.token = NULL;
}

static void begin_capture(struct agent_thread *thread)
{
    open_captures++;
    EACH_DEVICE
    close_batch(device, thread);
}

static void end_capture(void)
{
    uint32_t count = open_captures;
    while (count && !atomic_compare_exchange_weak(&open_captures, &count, count - 1))
        continue;
}

/* The call names a device if it is about a primary context, and else the context. */
static struct device *device_that_ends(const CUpti_CallbackData *call)
{
    if (strstr(call->functionName, "Primary")) {
        CUdevice ordinal = ((const cuDevicePrimaryCtxReset_v2_params *)call->functionParams)->dev;
        return ordinal >= 0 && ordinal < CUDA_MAX_DEVICES ? &devices[ordinal] : NULL;
    }
    CUcontext context = ((const cuCtxDestroy_v2_params *)call->functionParams)->ctx;
    EACH_DEVICE
    {
        if (context && device->context == context)
            return device;
    }
    return NULL;
}

/* If the context lives on after all, its next measured launch takes the counters again. */
static void end_context(struct agent_thread *thread, const CUpti_CallbackData *call)
{
    struct device *device = device_that_ends(call);
    if (!device || !device->context || !lock_device(device))
        return;
    if (!open_captures)
        release_context(device, thread);
    unlock_device(device);
}

void cuda_counters_enter(struct agent_thread *thread, enum cuda_role role,
                         const CUpti_CallbackData *call)
{
    if (!is_on)
        return;
    if (role == ROLE_KERNEL || role == ROLE_GRAPH || role == ROLE_COPY)
        enter_work(thread, role, call);
    else if (role == ROLE_BEGIN_CAPTURE)
        begin_capture(thread);
    else if (role == ROLE_END_CONTEXT)
        end_context(thread, call);
}

static bool is_open_call(const CUpti_CallbackData *call)
{
    return open_call.token && open_call.token == call->correlationData;
}

void cuda_counters_exit(struct agent_thread *thread, enum cuda_role role,
                        const CUpti_CallbackData *call, uint64_t correlation)
{
    if (is_open_call(call))
        exit_work(thread, correlation);
    else if (cuda_has_ended_capture(role, call))
        end_capture();
}

bool cuda_counters_are_on(const CUpti_CallbackData *call)
{
    return is_open_call(call) && open_call.is_measured;
}

void cuda_counters_pass(const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_EXIT && is_open_call(call))
        exit_work(NULL, 0);
}

void cuda_counters_remove_context(struct agent_thread *thread, CUcontext context)
{
    struct device *device = is_on ? device_of(context) : NULL;
    if (!device || device->context != context || !lock_device(device))
        return;
    if (device->context == context) {
        ranges_abandon(device->ranges, thread);
        device->ranges = NULL;
        device->context = NULL;
    }
    unlock_device(device);
}

void cuda_counters_abandon(void)
{
    is_on = false;
}

/* Returns false if a measurement kept a device until `give_up`. */
static bool close_all(struct agent_thread *thread, struct timespec give_up)
{
    bool are_closed = true;
    EACH_DEVICE
    {
        if (pthread_mutex_timedlock(&device->lock, &give_up) != 0) {
            are_closed = false;
            continue;
        }
        if (device->ranges)
            ranges_close(device->ranges, thread);
        unlock_device(device);
    }
    return are_closed;
}

bool cuda_counters_stop(bool may_wait)
{
    if (!is_on)
        return true;
    struct agent_visit visit = agent_visit_begin();
    bool are_closed = close_all(visit.thread, may_wait ? patience() : (struct timespec){0});
    agent_visit_end(visit);
    return are_closed;
}

/* A launch that is being measured needs the hook at its exit to stop the counters. */
void cuda_counters_detach(void)
{
    if (atomic_exchange(&is_on, false))
        close_all(NULL, patience());
}

void cuda_counters_release(void)
{
    EACH_DEVICE
    {
        if (pthread_mutex_trylock(&device->lock) != 0)
            continue;
        release_context(device, NULL);
        unlock_device(device);
    }
}

static void *close_aside(void *argument)
{
    struct device *device = argument;
    struct agent_thread *thread = agent_enter();
    if (thread) {
        close_batch(device, thread);
        agent_leave(thread);
    }
    device->is_closing = false;
    return NULL;
}

/* Returns whether any batch has been open since before `time`. */
static bool close_older_than(uint64_t time)
{
    bool are_left = false;
    EACH_DEVICE
    {
        if (device->open_since >= time)
            continue;
        are_left = true;
        if (!atomic_exchange(&device->is_closing, true) &&
            agent_start_thread(close_aside, device) != 0)
            device->is_closing = false;
    }
    return are_left;
}

void cuda_counters_poll(void)
{
    if (!is_on)
        return;
    watchdog_check(HUNG_AFTER_NS);
    close_older_than(clock_now() - LONGEST_BATCH_NS);
}

static void tell_of_skipped(void)
{
    if (skipped.graphs || skipped.collectives)
        agent_notice(SEVERITY_WARNING, "counters-skipped",
                     "no counters were read for graph replays (%" PRIu64 ") and collectives "
                     "(%" PRIu64 "), which cannot run one kernel at a time. --gpu-metrics measures "
                     "both, and so does a run with the program's graphs turned off.",
                     skipped.graphs, skipped.collectives);
    if (skipped.during_capture)
        agent_notice(SEVERITY_WARNING, "capture-skipped",
                     "launches that were not measured because a stream was being captured, which "
                     "measuring would break: %" PRIu64 ".",
                     skipped.during_capture);
    if (skipped.without_context)
        agent_notice(SEVERITY_WARNING, "context-skipped",
                     "launches that were not measured because their thread had no current context: "
                     "%" PRIu64 ". Call cudaSetDevice() or cuCtxSetCurrent() on it.",
                     skipped.without_context);
}

void cuda_counters_finish(uint64_t deadline)
{
    if (!is_on)
        return;
    uint64_t began = clock_now();
    while (close_older_than(began) && clock_now() < deadline)
        sleep_for(NS_PER_MS);
    is_on = false;
    watchdog_check(HUNG_AT_END_NS);
    tell_of_skipped();
    cuda_choice_finish();
}
