#include "agent/keeper.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/host_sampler.h"
#include "agent/link.h"
#include "agent/own_cost.h"
#include "agent/publish/publish.h"
#include "agent/sources.h"
#include "agent/thread.h"
#include "agent/window.h"
#include "base/clock.h"

/* The sources take up to half of it. */
#define CLOSE_NS (6 * NS_PER_S)

enum stage {
    STAGE_STARTING,
    STAGE_HOLDING,
    STAGE_RELEASED,
    STAGE_CLOSING,
    STAGE_CLOSED,
};

/* A futex. */
static _Atomic uint32_t stage;

/* Subscribers hear calls for as long as the program runs, so with them the agent stays. */
static bool may_leave;

static void enter_stage(enum stage next)
{
    atomic_store(&stage, next);
    wire_wake(&stage);
}

static void wait_out_stage(enum stage present)
{
    while (atomic_load(&stage) == present)
        wire_wait(&stage, present, NS_PER_S);
}

/*
 * After main() has called pthread_exit, the process ends with its last thread, which must not be
 * this one. An ended main thread still counts as a task, but has no executable. Neither test opens
 * a descriptor, which the program could notice.
 */
static bool is_last_thread(void)
{
    const nlink_t dots = 2, main_and_this = 2;
    struct stat tasks;
    char byte;
    return readlink("/proc/self/exe", &byte, 1) < 0 && errno == ENOENT &&
           stat("/proc/self/task", &tasks) == 0 &&
           tasks.st_nlink == dots + main_and_this + host_sampler_thread_count();
}

/* The sources go first: until the recording has ended, an exit waits for them. */
static void leave(void)
{
    sources_poll();
    sources_detach();
    atomic_store(&agent_shared->agent_finished, 1);
    threads_stop();
    wire_ring_doorbell(agent_shared);
}

static void serve_collector(void)
{
    enum wire_order order = agent_shared->order;
    if (order == ORDER_LEAVE && may_leave) {
        leave();
        return;
    }
    if (order != agent_shared->obeyed)
        window_obey(order);
    sources_poll();
    own_cost_report();
    link_prepare_rings();
}

static void *keep(void *unused)
{
    prctl(PR_SET_NAME, "kernpath");
    /* Never unlocked: the kernel lets go of it when this thread ends, however that happens. */
    pthread_mutex_lock(&agent_shared->agent_alive);
    enter_stage(STAGE_HOLDING);
    wait_out_stage(STAGE_HOLDING);
    host_sampler_start();

    while (agent_is_recording() && !is_last_thread()) {
        wire_wait(&agent_shared->order, agent_shared->obeyed, AGENT_POLL_NS);
        if (atomic_load(&stage) == STAGE_CLOSING)
            agent_close();
        if (!agent_is_recording())
            break;
        if (link_check_collector()) {
            serve_collector();
        } else {
            threads_stop();
            sources_detach();
        }
    }
    host_sampler_stop();
    enter_stage(STAGE_CLOSED);
    return unused;
}

int agent_start_thread(void *(*run)(void *argument), void *argument)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (!error)
        pthread_detach(thread);
    return -error;
}

int keeper_start(void)
{
    atomic_store(&stage, STAGE_STARTING);
    may_leave = !publish_has_subscribers();
    int error = agent_start_thread(keep, NULL);
    if (!error)
        wait_out_stage(STAGE_STARTING);
    return error;
}

void keeper_release(void)
{
    enter_stage(STAGE_RELEASED);
}

void keeper_close_recording(void)
{
    uint32_t running = STAGE_RELEASED;
    if (atomic_compare_exchange_strong(&stage, &running, STAGE_CLOSING))
        wire_wake(&agent_shared->order);
    uint64_t deadline = clock_now() + CLOSE_NS;
    while (atomic_load(&stage) == STAGE_CLOSING && clock_now() < deadline)
        wire_wait(&stage, STAGE_CLOSING, AGENT_POLL_NS);
}
