/*
 * A context is sampled in stretches. A launch begins one if there is none, and the modes differ
 * only in what ends it:
 *
 *     continuous   the end of the window, the context or the program
 *     region       also a region's edge
 *     serial       also the return of each launch
 *
 * Ending waits for the context and then fetches all its samples, so they are of the launches in
 * the stretch, which the collector knows. Where those disagree on the region or the path, as when
 * two threads launch, the collector claims less.
 *
 * While any stream of the process is being captured, nothing waits, starts or stops: that would
 * break the capture. What falls due is done when the last capture ends.
 *
 * Each context has a lock, taken after the sources' lock and never with another context's. Devices
 * do not wait for each other: a collective on one ends only once another has been given its part.
 * Unlike the agent's other locks these are held across calls to CUPTI and the driver, so whoever
 * may hold one of their locks gives up after a while.
 */
#include "agent/cuda/sampling.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

#include "agent/agent.h"
#include "agent/cuda/choice.h"
#include "agent/cuda/handles.h"
#include "agent/cuda/sampler.h"
#include "agent/define.h"
#include "agent/emit.h"
#include "agent/settings.h"
#include "agent/window.h"
#include "base/clock.h"

/* What a kill can cost. Each drain sends every instruction that was sampled since the last. */
#define DRAIN_NS (250 * NS_PER_MS)
#define LOCK_PATIENCE_NS NS_PER_S

enum {
    MAX_CONTEXTS = 256
};

struct slot {
    pthread_mutex_t lock;
    /* Written last when a context is added, which takes no lock. */
    _Atomic(CUcontext) context;
    struct sampler *sampler;
    atomic_bool is_taken, is_in_stretch;
    /* As it was when the lock was taken. No capture begins until that is let go. */
    bool is_beside_capture;
    bool is_end_due;
};

static struct slot slots[MAX_CONTEXTS] = {
    [0 ... MAX_CONTEXTS - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER}};
static _Atomic uint32_t slots_used, open_captures;
static atomic_bool is_on, has_begun;

/* Launches that ran in a window and outside a stretch. */
static struct {
    _Atomic uint64_t graphs, collectives, during_capture;
} skipped;

/* This thread holds its lock until the launch returns. */
static _Thread_local struct slot *launching;
/* The bits of the slots in which this thread has launched. */
static _Thread_local uint64_t own_slots;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that it declares. */
#define EACH_SLOT(slot) for (struct slot *slot = slots; slot < slots + slots_used; slot++)

static enum sampling_mode mode(void)
{
    return agent_settings.sampling.mode;
}

static uint64_t bit_of(const struct slot *slot)
{
    return UINT64_C(1) << (slot - slots) % 64;
}

static struct timespec patience(void)
{
    return timespec_of(clock_read(CLOCK_REALTIME) + LOCK_PATIENCE_NS);
}

static bool lock_until(struct slot *slot, struct timespec give_up)
{
    if (pthread_mutex_timedlock(&slot->lock, &give_up) != 0)
        return false;
    slot->is_beside_capture = open_captures > 0;
    return true;
}

/* False once the recording has ended: a launch that was under way then never lets go. */
static bool take_lock(struct slot *slot)
{
    while (is_on && agent_is_recording()) {
        if (lock_until(slot, patience()))
            return true;
    }
    return false;
}

typedef void slot_action(struct agent_thread *thread, struct slot *slot);

static void do_locked(slot_action *action, struct agent_thread *thread, struct slot *slot)
{
    if (!take_lock(slot))
        return;
    action(thread, slot);
    pthread_mutex_unlock(&slot->lock);
}

static void do_each(slot_action *action, struct agent_thread *thread)
{
    EACH_SLOT (slot)
        do_locked(action, thread, slot);
}

static struct slot *slot_of(CUcontext context)
{
    EACH_SLOT (slot) {
        if (context && slot->context == context)
            return slot;
    }
    return NULL;
}

bool cuda_sampling_init(void)
{
    if (agent_settings.sampling.is_light)
        define_property(PROPERTY_LIGHT, "1");
    is_on = agent_settings.sampling.period && cuda_choice_init() && cupti_bind_sampling();
    return is_on;
}

static void announce_sampling(void)
{
    static const char *const modes[] = {"continuous", "region", "serial"};
    char period[16];
    snprintf(period, sizeof(period), "%" PRIu32, agent_settings.sampling.period);
    define_property(PROPERTY_PC_PERIOD, period);
    define_property(PROPERTY_PC_MODE, modes[mode()]);
    if (!agent_settings.sampling.is_light)
        agent_notice(SEVERITY_WARNING, "stalls-shifted",
                     "timing a kernel adds instructions to it, which can shift a short kernel's "
                     "stall shares by several points. --light samples kernels as they are.");
}

static void begin_stretch(struct agent_thread *thread, struct slot *slot,
                          const CUpti_CallbackData *call)
{
    if (!atomic_exchange(&has_begun, true))
        announce_sampling();
    /* Earlier work is no part of it. The usual case has none, and must never wait. */
    if (mode() != SAMPLING_CONTINUOUS || window_was_ever_closed())
        sampler_wait(slot->sampler);
    uint32_t device = cuda_handles_device(call);
    sampler_start(slot->sampler, thread, device);
    if (mode() != SAMPLING_CONTINUOUS)
        emit_stretch(thread, device, mode() == SAMPLING_SERIAL);
    slot->is_in_stretch = true;
}

static void end_stretch(struct agent_thread *thread, struct slot *slot)
{
    slot->is_end_due = slot->is_in_stretch && slot->is_beside_capture;
    if (!slot->is_in_stretch || slot->is_beside_capture)
        return;
    slot->is_in_stretch = false;
    sampler_wait(slot->sampler);
    sampler_stop(slot->sampler, thread);
}

static void end_stretch_if_due(struct agent_thread *thread, struct slot *slot)
{
    if (slot->is_end_due)
        end_stretch(thread, slot);
}

static void drain_stretch(struct agent_thread *thread, struct slot *slot)
{
    if (!slot->is_in_stretch)
        return;
    sampler_drain(slot->sampler, thread);
    if (sampler_has_overflowed(slot->sampler))
        slot->is_in_stretch = false;
}

static void flush_stretch(struct agent_thread *thread, struct slot *slot)
{
    if (slot->is_in_stretch && !slot->is_beside_capture)
        sampler_flush(slot->sampler, thread);
    drain_stretch(thread, slot);
}

static bool is_left_out(enum cuda_role role, const CUpti_CallbackData *call)
{
    return mode() == SAMPLING_SERIAL && (role == ROLE_GRAPH || cuda_is_collective(call));
}

static bool is_wanted(enum cuda_role role, const CUpti_CallbackData *call)
{
    return mode() != SAMPLING_SERIAL ||
           (!is_left_out(role, call) && cuda_choice_take(call->symbolName));
}

static void enter_launch(struct agent_thread *thread, enum cuda_role role,
                         const CUpti_CallbackData *call)
{
    struct slot *slot = slot_of(call->context);
    if (!slot || (slot->is_in_stretch && mode() == SAMPLING_CONTINUOUS))
        return;
    if (launching || !window_is_open() || !take_lock(slot))
        return;
    launching = slot;
    own_slots |= bit_of(slot);
    if (slot->context && !slot->is_in_stretch && !slot->is_beside_capture && window_is_open() &&
        is_wanted(role, call))
        begin_stretch(thread, slot, call);
    /* Only the other modes must keep a stretch from ending between here and the launch. */
    if (mode() == SAMPLING_CONTINUOUS && slot->is_in_stretch) {
        launching = NULL;
        pthread_mutex_unlock(&slot->lock);
    }
}

static void count_skipped(const struct slot *slot, enum cuda_role role,
                          const CUpti_CallbackData *call)
{
    if (is_left_out(role, call))
        *(role == ROLE_GRAPH ? &skipped.graphs : &skipped.collectives) += 1;
    else if (slot->is_beside_capture)
        skipped.during_capture++;
}

static void exit_launch(struct agent_thread *thread, enum cuda_role role,
                        const CUpti_CallbackData *call, bool did_run)
{
    struct slot *slot = launching;
    if (!slot)
        return;
    if (slot->context && !slot->is_in_stretch && did_run)
        count_skipped(slot, role, call);
    if (slot->context && mode() == SAMPLING_SERIAL)
        end_stretch(thread, slot);
    launching = NULL;
    pthread_mutex_unlock(&slot->lock);
}

/* Whoever took a lock without knowing of the capture must be done first. */
static void begin_capture(void)
{
    open_captures++;
    EACH_SLOT (slot) {
        if (take_lock(slot))
            pthread_mutex_unlock(&slot->lock);
    }
}

static void end_capture(struct agent_thread *thread)
{
    uint32_t count = open_captures;
    while (count && !atomic_compare_exchange_weak(&open_captures, &count, count - 1))
        continue;
    do_each(end_stretch_if_due, thread);
}

void cuda_sampling_enter(struct agent_thread *thread, enum cuda_role role,
                         const CUpti_CallbackData *call)
{
    if (role == ROLE_KERNEL || role == ROLE_GRAPH)
        enter_launch(thread, role, call);
    else if (role == ROLE_BEGIN_CAPTURE)
        begin_capture();
    else if (role == ROLE_UNLOAD) /* The next module may get this one's addresses. */
        do_each(drain_stretch, thread);
}

void cuda_sampling_exit(struct agent_thread *thread, enum cuda_role role,
                        const CUpti_CallbackData *call, bool did_run)
{
    if (role == ROLE_KERNEL || role == ROLE_GRAPH)
        exit_launch(thread, role, call, did_run);
    else if (cuda_has_ended_capture(role, call))
        end_capture(thread);
}

void cuda_sampling_add_context(CUcontext context)
{
    for (uint32_t index = 0; index < MAX_CONTEXTS && is_on; index++) {
        struct slot *slot = &slots[index];
        if (atomic_exchange(&slot->is_taken, true))
            continue;
        slot->sampler = sampler_create(context);
        slot->context = slot->sampler ? context : NULL;
        slot->is_taken = slot->sampler != NULL;
        uint32_t used = slots_used;
        while (used <= index && !atomic_compare_exchange_weak(&slots_used, &used, index + 1))
            continue;
        return;
    }
}

static void retire(struct agent_thread *thread, struct slot *slot)
{
    slot->context = NULL;
    slot->is_in_stretch = slot->is_end_due = false;
    if (slot->is_beside_capture)
        sampler_drain(slot->sampler, thread);
    else
        sampler_stop(slot->sampler, thread);
}

static void tell_of_stuck_lock(void)
{
    agent_notice(SEVERITY_INCOMPLETE, "sampling-stuck",
                 "the last PC samples are missing: another thread was still waiting for the GPU. "
                 "Let its kernels end first, or use --pc-mode=continuous.");
}

void cuda_sampling_remove_context(struct agent_thread *thread, CUcontext context)
{
    struct slot *slot = is_on ? slot_of(context) : NULL;
    if (!slot)
        return;
    if (lock_until(slot, patience())) {
        if (slot->context) {
            retire(thread, slot);
            sampler_destroy(slot->sampler, thread);
            slot->is_taken = false;
        }
        pthread_mutex_unlock(&slot->lock);
    } else {
        /* The slot stays taken, since the other thread may be using its sampler. */
        slot->context = NULL;
        slot->is_in_stretch = false;
        tell_of_stuck_lock();
    }
}

void cuda_sampling_stop(void)
{
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread)
        do_each(end_stretch, visit.thread);
    agent_visit_end(visit);
}

void cuda_sampling_abandon(void)
{
    is_on = false;
}

void cuda_sampling_detach(void)
{
    if (!atomic_exchange(&is_on, false))
        return;
    struct timespec give_up = patience();
    EACH_SLOT (slot) {
        if (!lock_until(slot, give_up))
            continue;
        if (slot->context && !slot->is_beside_capture)
            sampler_stop(slot->sampler, NULL);
        pthread_mutex_unlock(&slot->lock);
    }
}

/* A thread that drives some devices leaves the others alone. */
void cuda_sampling_region_edge(struct agent_thread *thread)
{
    if (mode() != SAMPLING_REGION)
        return;
    EACH_SLOT (slot) {
        if (!own_slots || own_slots & bit_of(slot))
            do_locked(end_stretch, thread, slot);
    }
}

void cuda_sampling_sample(struct agent_thread *thread)
{
    do_each(flush_stretch, thread);
}

void cuda_sampling_poll(void)
{
    static uint64_t next;
    if (!is_on || clock_now() < next)
        return;
    struct agent_visit visit = agent_visit_begin();
    bool are_drained = true;
    EACH_SLOT (slot) {
        if (visit.thread && pthread_mutex_trylock(&slot->lock) == 0) {
            drain_stretch(visit.thread, slot);
            pthread_mutex_unlock(&slot->lock);
        } else {
            are_drained = false;
        }
    }
    agent_visit_end(visit);
    if (are_drained)
        next = clock_now() + DRAIN_NS;
}

static void tell_of_skipped(void)
{
    if (skipped.graphs || skipped.collectives)
        agent_notice(SEVERITY_WARNING, "serial-skipped",
                     "serial mode took no samples of graph replays (%" PRIu64 ") and collectives "
                     "(%" PRIu64 "). --pc-mode=continuous samples them.",
                     skipped.graphs, skipped.collectives);
    if (skipped.during_capture)
        agent_notice(SEVERITY_WARNING, "capture-skipped",
                     "launches that were not sampled because a stream was being captured, when "
                     "the sampler cannot start: %" PRIu64 ".",
                     skipped.during_capture);
}

/* The samplers are left to CUPTI: destroying one waits for kernels, with no time limit. */
void cuda_sampling_finish(void)
{
    if (!atomic_exchange(&is_on, false))
        return;
    struct agent_visit visit = agent_visit_begin();
    struct timespec give_up = patience();
    EACH_SLOT (slot) {
        if (!lock_until(slot, give_up)) {
            tell_of_stuck_lock();
            continue;
        }
        if (slot->context && visit.thread)
            retire(visit.thread, slot);
        pthread_mutex_unlock(&slot->lock);
    }
    tell_of_skipped();
    cuda_choice_finish();
    agent_visit_end(visit);
}
