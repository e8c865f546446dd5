/*
 * The tracing layer goes deaf on a thread once that thread's thread-local destructors have run,
 * which exit() does first. Exit handlers then destroy events and contexts unseen. So the last work
 * is collected in such a destructor of the main thread, and no handle is used after that.
 */
#include "agent/level_zero/timeline.h"

#include <pthread.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/emit.h"
#include "agent/level_zero/own_events.h"
#include "agent/level_zero/queues.h"
#include "base/clock.h"

#define LONGEST_WAIT_NS (2 * NS_PER_S)

/* glibc's, behind C++'s thread_local. `module` is any address in the caller's library. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *module);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_closed;

bool l0_timeline_relock(void)
{
    pthread_mutex_lock(&lock);
    return !has_closed;
}

bool l0_timeline_lock(void)
{
    if (LIKELY(l0_timeline_relock()))
        return true;
    pthread_mutex_unlock(&lock);
    return false;
}

void l0_timeline_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void l0_timeline_poll(void)
{
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread && l0_timeline_lock()) {
        /* A command may end before its call has listed it, so the claim lags a little. */
        uint64_t known = clock_now() - AGENT_POLL_NS;
        l0_queues_collect_all(visit.thread);
        l0_timeline_unlock();
        emit_work_known(visit.thread, SOURCE_LEVEL_ZERO, known);
    }
    agent_visit_end(visit);
}

/* exit() may have been called by a signal handler that interrupted the lock's holder. */
static bool lock_for_exit(void)
{
    struct timespec limit = timespec_of(clock_read(CLOCK_REALTIME) + NS_PER_S);
    return pthread_mutex_timedlock(&lock, &limit) == 0;
}

/* `is_early`: no exit handler has run, so the contexts that they will destroy are still there. */
static void close_timeline(uint64_t deadline, bool is_early)
{
    deadline = MIN_OF(deadline, clock_now() + LONGEST_WAIT_NS);
    struct agent_visit visit = agent_visit_begin();
    for (bool is_done = !visit.thread; !is_done && lock_for_exit();) {
        uint64_t now = clock_now();
        if (!has_closed && (!l0_queues_collect_all(visit.thread) || now >= deadline)) {
            l0_queues_abandon(visit.thread, NULL);
            emit_work_known(visit.thread, SOURCE_LEVEL_ZERO, now);
            if (is_early)
                l0_own_events_destroy_idle();
            has_closed = true;
        }
        is_done = has_closed;
        l0_timeline_unlock();
        if (!is_done)
            sleep_for(NS_PER_MS);
    }
    agent_visit_end(visit);
}

void l0_timeline_finish(uint64_t deadline)
{
    close_timeline(deadline, false);
}

static void before_exit_handlers(void *unused)
{
    (void)unused;
    close_timeline(UINT64_MAX, true);
}

/* Any other thread may be calling exit() too, but more likely it just ends, and must not wait. */
static void at_thread_end(void *unused)
{
    (void)unused;
    l0_timeline_poll();
}

void l0_timeline_watch_thread(void)
{
    struct agent_visit visit = agent_visit_begin();
    if (visit.thread) {
        bool is_main = visit.thread->tid == (uint32_t)getpid();
        __cxa_thread_atexit_impl(is_main ? before_exit_handlers : at_thread_end, NULL, &lock);
    }
    agent_visit_end(visit);
}
