#include "agent/sources.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/window.h"
#include "base/clock.h"

/* How long an exit waits for devices to finish their work. */
#define FINISH_NS (3 * NS_PER_S)

/*
 * Guards changes to `attached`, and is held while a source's function runs. Recursive, because a
 * library that a source calls may open a region.
 */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const struct agent_source *_Atomic attached[SOURCE_COUNT];

/* Calls a member of each attached source that has it. */
#define CALL_EACH(member, ...)                                                                     \
    for (size_t i = 0; i < SOURCE_COUNT; i++) {                                                    \
        const struct agent_source *source = attached[i];                                           \
        if (source && source->member)                                                              \
            source->member(__VA_ARGS__);                                                           \
    }

static void forget_sources(void)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        attached[i] = NULL;
}

struct agent_visit sources_lock(void)
{
    struct agent_visit visit = agent_visit_begin();
    pthread_mutex_lock(&lock);
    return visit;
}

void sources_unlock(struct agent_visit visit)
{
    pthread_mutex_unlock(&lock);
    agent_visit_end(visit);
}

void agent_attach(const struct agent_source *source)
{
    struct agent_visit visit = sources_lock();
    if (source->start && window_is_open())
        source->start();
    attached[source->source] = source;
    sources_unlock(visit);
    /* Each time, so that it runs before the handlers of the library that was just loaded. */
    atexit(sources_finish);
}

void sources_start(void)
{
    CALL_EACH(start)
}

void sources_stop(void)
{
    CALL_EACH(stop)
}

void sources_poll(void)
{
    struct agent_visit visit = sources_lock();
    CALL_EACH(poll)
    sources_unlock(visit);
}

void sources_detach(void)
{
    struct agent_visit visit = sources_lock();
    CALL_EACH(detach)
    forget_sources();
    sources_unlock(visit);
}

void sources_region_edge(struct agent_thread *thread)
{
    if (window_is_open())
        CALL_EACH(region_edge, thread)
}

void sources_sample(void)
{
    struct agent_thread *thread = window_is_open() ? agent_enter() : NULL;
    if (!thread)
        return;
    CALL_EACH(sample, thread)
    agent_leave(thread);
}

void sources_finish(void)
{
    if (!agent_is_recording())
        return;
    struct agent_visit visit = agent_visit_begin();
    struct timespec give_up = timespec_of(clock_read(CLOCK_REALTIME) + FINISH_NS);
    if (pthread_mutex_timedlock(&lock, &give_up) == 0) {
        uint64_t deadline = clock_now() + FINISH_NS;
        CALL_EACH(finish, deadline)
        forget_sources();
        pthread_mutex_unlock(&lock);
    } else {
        agent_notice(SEVERITY_INCOMPLETE, "source-stuck",
                     "a GPU library did not answer at exit, so its last work is missing");
    }
    agent_visit_end(visit);
}

void sources_forget_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    forget_sources();
}
