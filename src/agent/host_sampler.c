/*
 * That a device idles is known only much later, when its times arrive. But a thread that makes no
 * GPU call is why it would, so that is the trigger: each period, the threads that have been out of
 * any call for a while are sampled. One that launches flat out is never looked at.
 *
 * The samples of one pause grow sparser as it lasts, which keeps their error a fixed share of it.
 * When no call has ended for some time, the sampler wakes only for those samples.
 */
#include "agent/host_sampler.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "agent/emit.h"
#include "agent/settings.h"
#include "agent/stack/glance.h"
#include "agent/watched.h"
#include "agent/window.h"
#include "base/clock.h"

enum {
    /* A pause is sampled from this fraction of a period on. */
    SHORTEST_PAUSE_DIVISOR = 4,
    /* The time to its next sample is a period, or this fraction of its length so far. */
    INTERVAL_DIVISOR = 32,
};

/* A thread's time since its last call. */
struct pause {
    uint64_t start, last_sample, next_sample;
    struct sighting sighting;
};

struct sampler {
    uint64_t period;
    /* When a call was last seen to have ended in a window. */
    uint64_t last_activity;
    struct glancer *glancer;
    struct pause pauses[WIRE_MAX_RINGS];
};

/* Only the keeper uses these two. */
static pthread_t sampler_thread;
static struct sampler *running;
static atomic_bool must_stop;

static void take_sample(struct sampler *sampler, struct watched_thread *watched,
                        struct pause *pause)
{
    struct agent_visit visit = agent_visit_begin();
    if (!visit.thread)
        return;
    struct wire_host_sample sample = {.since = pause->last_sample, .tid = watched->tid};
    bool is_of_interest = glance_at(sampler->glancer, watched, &pause->sighting);
    uint64_t now = pause->last_sample = sample.time = clock_now();
    sample.stack = pause->sighting.stack;
    sample.thread_state = pause->sighting.state;
    if (is_of_interest && watched->quiet_since == pause->start)
        emit_host_sample(visit.thread, &sample);
    agent_visit_end(visit);

    uint64_t interval = MIN_OF((now - pause->start) / INTERVAL_DIVISOR, WIRE_HOST_SAMPLE_LIMIT_NS);
    pause->next_sample = now + interval;
}

/* Returns when the next sample is due. */
static uint64_t visit_threads(struct sampler *sampler, uint64_t now)
{
    uint64_t due = NONE64;
    for (uint32_t index = 0, count = watched_count(); index < count; index++) {
        struct pause *pause = &sampler->pauses[index];
        uint64_t start = watched_threads[index].quiet_since;
        if (!start)
            continue;
        if (start != pause->start) {
            *pause = (struct pause){
                .start = start,
                .last_sample = start,
                .next_sample = start + sampler->period / SHORTEST_PAUSE_DIVISOR,
            };
            sampler->last_activity = now;
        }
        if (pause->next_sample <= now)
            take_sample(sampler, &watched_threads[index], pause);
        due = MIN_OF(due, pause->next_sample);
    }
    return due;
}

static void *sample(void *context)
{
    struct sampler *sampler = context;
    prctl(PR_SET_NAME, "kernpath-host");
    glancer_settle(sampler->glancer);
    while (!must_stop && agent_is_recording()) {
        uint64_t now = clock_now();
        uint64_t due = window_is_open() ? visit_threads(sampler, now) : NONE64;
        uint64_t wait = MIN_OF(due - MIN_OF(due, now), WIRE_HOST_SAMPLE_LIMIT_NS);
        if (now - sampler->last_activity < INTERVAL_DIVISOR * sampler->period)
            sleep_for(sampler->period);
        else if (watched_await_call(MAX_OF(wait, sampler->period)))
            sampler->last_activity = clock_now();
    }
    return NULL;
}

static void destroy_sampler(void)
{
    if (running)
        glancer_destroy(running->glancer);
    free(running);
    running = NULL;
}

/* NULL, or the cause of failure and its fix. */
static const char *start_sampler(void)
{
    running = calloc(1, sizeof(*running));
    if (!running || !(running->glancer = glancer_create()))
        return "memory ran out; check `ulimit -a`";
    if (!glancer_is_allowed(running->glancer))
        return "process_vm_readv is forbidden here; allow it in the container's seccomp profile";
    running->period = NS_PER_S / agent_settings.host_sampling_hz;
    must_stop = false;
    if (pthread_create(&sampler_thread, NULL, sample, running) != 0)
        return "a thread could not be started; check `ulimit -a`";
    return NULL;
}

void host_sampler_start(void)
{
    /* A forked child has a copy of its parent's, in any state. */
    running = NULL;
    if (!agent_settings.host_sampling_hz || !agent_is_recording())
        return;
    const char *failure = start_sampler();
    if (failure) {
        destroy_sampler();
        agent_notice(SEVERITY_WARNING, "host-sampling",
                     "there are no host samples, because %s, or pass --host-sampling=0", failure);
        return;
    }
    char rate[16];
    snprintf(rate, sizeof(rate), "%u", agent_settings.host_sampling_hz);
    define_property(PROPERTY_HOST_SAMPLING, rate);
}

void host_sampler_stop(void)
{
    if (!running)
        return;
    must_stop = true;
    watched_wake();
    pthread_join(sampler_thread, NULL);
    destroy_sampler();
}

uint32_t host_sampler_thread_count(void)
{
    return running != NULL;
}
