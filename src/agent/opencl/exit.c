/*
 * A traced process takes longer to exit, and a runtime's threads work on meanwhile. PoCL's compile
 * kernels, and crash once LLVM's exit handlers have run, which may be before the agent's. So the
 * wait is a destructor of the main thread, which exit() runs before any handler. The agent's own
 * handler waits only if that did not happen.
 *
 * No queue is flushed: work that the program never started must not run because it was traced.
 */
#include "agent/opencl/exit.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/opencl/pending.h"
#include "base/clock.h"

#define LONGEST_WAIT_NS (5 * NS_PER_S)
/* Commands that no device has been given for this long are waiting for something that is gone. */
#define QUIET_NS (200 * NS_PER_MS)

/* glibc's, behind C++'s thread_local. `module` is any address in the caller's library. */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *module);

static atomic_bool has_waited;

static void wait_for_commands(uint64_t deadline)
{
    uint64_t last_activity = clock_now();
    for (;;) {
        uint64_t now = clock_now();
        struct opencl_tally tally = opencl_pending_collect_all(now);
        if (tally.finished || tally.under_way)
            last_activity = now;
        if (!tally.unfinished || now >= deadline || now >= last_activity + QUIET_NS)
            return;
        sleep_for(NS_PER_MS);
    }
}

static void before_exit_handlers(void *unused)
{
    (void)unused;
    wait_for_commands(clock_now() + LONGEST_WAIT_NS);
    has_waited = true;
}

void opencl_exit_watch(const struct agent_thread *thread)
{
    static _Thread_local bool is_known;
    if (is_known)
        return;
    is_known = true;
    if (thread->tid == (uint32_t)getpid())
        __cxa_thread_atexit_impl(before_exit_handlers, NULL, (void *)&has_waited);
}

void opencl_exit_early(void)
{
    wait_for_commands(has_waited ? 0 : clock_now() + LONGEST_WAIT_NS);
    opencl_pending_close();
}

void opencl_exit_finish(uint64_t deadline)
{
    wait_for_commands(has_waited ? 0 : deadline);
}
