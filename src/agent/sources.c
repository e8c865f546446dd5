#include "agent/sources.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "agent/agent.h"
#include "agent/thread.h"
#include "base/clock.h"

/* How long an exit waits for devices to finish their work. */
#define FINISH_NS (3 * NS_PER_S)

/* Guards `attached`, and is held while a source's function runs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct agent_source *attached[SOURCE_COUNT];

void agent_attach(const struct agent_source *source)
{
    struct agent_visit visit = agent_visit_begin();
    pthread_mutex_lock(&lock);
    attached[source->source] = source;
    if (source->start)
        source->start();
    pthread_mutex_unlock(&lock);
    /* Each time, so that it runs before the handlers of the library that was just loaded. */
    atexit(sources_finish);
    agent_visit_end(visit);
}

void sources_poll(void)
{
    struct agent_visit visit = agent_visit_begin();
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (attached[i] && attached[i]->poll)
            attached[i]->poll();
    }
    pthread_mutex_unlock(&lock);
    agent_visit_end(visit);
}

void sources_stop(void)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (attached[i] && attached[i]->stop)
            attached[i]->stop();
        attached[i] = NULL;
    }
    pthread_mutex_unlock(&lock);
}

void sources_finish(void)
{
    if (!agent_is_recording())
        return;
    struct agent_visit visit = agent_visit_begin();
    struct timespec give_up = timespec_of(clock_read(CLOCK_REALTIME) + FINISH_NS);
    if (pthread_mutex_timedlock(&lock, &give_up) == 0) {
        uint64_t deadline = clock_now() + FINISH_NS;
        for (size_t i = 0; i < SOURCE_COUNT; i++) {
            if (attached[i] && attached[i]->finish)
                attached[i]->finish(deadline);
            attached[i] = NULL;
        }
        pthread_mutex_unlock(&lock);
    } else {
        agent_notice(SEVERITY_INCOMPLETE, "source-stuck",
                     "a GPU library did not answer at exit, so its last work is missing");
    }
    agent_visit_end(visit);
}

void sources_forget_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        attached[i] = NULL;
}
