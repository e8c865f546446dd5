/*
 * A thread is known from its first hooked call, and making a context current is one. Helpers are
 * the agent's own threads, and those of autograd, which work while the program's waits for them.
 */
#include "agent/cuda/company.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/link.h"
#include "agent/sleepers.h"
#include "agent/stack/autograd.h"
#include "base/clock.h"
#include "base/macros.h"

#define AGENT_THREAD_PREFIX "kernpath"
#define DRIVER_THREADS "cuda@(-EvtHandlr|0+([0-9a-f]))"
/* Looking at the other threads may take one part in so many of the time. */
#define LOOKING_SHARE 500

/* The program's threads that have ever used CUDA, and the helpers that are in a call. */
static _Atomic uint32_t users, busy_helpers;

static _Thread_local struct {
    bool is_known, is_helper;
    uint32_t depth;
} self;

static __attribute__((cold, noinline)) void introduce_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    self.is_known = true;
    self.is_helper = autograd_is_worker_name(name) ||
                     strncmp(name, AGENT_THREAD_PREFIX, strlen(AGENT_THREAD_PREFIX)) == 0;
    users += !self.is_helper;
}

void cuda_company_enter(void)
{
    if (UNLIKELY(!self.is_known))
        introduce_thread();
    if (self.depth++ == 0 && self.is_helper)
        busy_helpers++;
}

bool cuda_company_exit(void)
{
    /* The runtime reports the exit of a call that began before its hook was on. */
    if (self.depth == 0 || --self.depth > 0)
        return false;
    if (self.is_helper)
        busy_helpers--;
    return !self.is_helper && users == 1;
}

bool cuda_company_is_idle(void)
{
    return !busy_helpers && users == 1 && (uint32_t)getpid() == agent_shared->pid;
}

/* They make no call of the program's. */
static bool is_service_thread(const char *name)
{
    return fnmatch(AGENT_THREAD_PREFIX "*", name, 0) == 0 ||
           fnmatch(DRIVER_THREADS, name, FNM_EXTMATCH) == 0;
}

bool cuda_company_is_away(void)
{
    /* Only the one thread gets here. */
    static uint64_t next_look;
    uint64_t began = clock_now();
    if (began < next_look || !cuda_company_is_idle())
        return false;
    bool is_away = sleepers_are_all_others(is_service_thread) && cuda_company_is_idle();
    next_look = began + (clock_now() - began) * LOOKING_SHARE;
    return is_away;
}
