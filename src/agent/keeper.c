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
#include "agent/sources.h"
#include "agent/thread.h"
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

static void *keep(void *unused)
{
    prctl(PR_SET_NAME, "kernpath");
    /* Never unlocked: the kernel lets go of it when this thread ends, however that happens. */
    pthread_mutex_lock(&agent_shared->agent_alive);
    enter_stage(STAGE_HOLDING);
    wait_out_stage(STAGE_HOLDING);
    host_sampler_start();

    while (agent_is_recording() && !is_last_thread()) {
        wire_wait(&stage, STAGE_RELEASED, AGENT_POLL_NS);
        if (atomic_load(&stage) == STAGE_CLOSING)
            agent_close();
        if (!agent_is_recording())
            break;
        if (link_check_collector()) {
            sources_poll();
            own_cost_report();
        } else {
            threads_stop();
            sources_detach();
        }
    }
    host_sampler_stop();
    enter_stage(STAGE_CLOSED);
    return unused;
}

int keeper_start(void)
{
    atomic_store(&stage, STAGE_STARTING);
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, keep, NULL);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return -error;
    pthread_detach(thread);
    wait_out_stage(STAGE_STARTING);
    return 0;
}

void keeper_release(void)
{
    enter_stage(STAGE_RELEASED);
}

void keeper_close_recording(void)
{
    uint32_t running = STAGE_RELEASED;
    if (atomic_compare_exchange_strong(&stage, &running, STAGE_CLOSING))
        wire_wake(&stage);
    uint64_t deadline = clock_now() + CLOSE_NS;
    while (atomic_load(&stage) == STAGE_CLOSING && clock_now() < deadline)
        wire_wait(&stage, STAGE_CLOSING, AGENT_POLL_NS);
}
