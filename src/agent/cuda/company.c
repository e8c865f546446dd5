/*
 * A thread is known from its first hooked call, and making a context current is one. Helpers are
 * the agent's own threads, and those of autograd, which work while the program's waits for them.
 */
#include "agent/cuda/company.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/link.h"
#include "agent/sleepers.h"
#include "agent/stack/autograd.h"
#include "agent/stack/hold.h"
#include "agent/stack/loader.h"
#include "agent/stack/unwind.h"
#include "base/clock.h"
#include "base/macros.h"

#define AGENT_THREAD_PREFIX "kernpath"
#define SYSTEM_LIBRARIES "lib@(c|pthread|stdc++|asan).so*"
#define VENDOR_LIBRARIES "lib@(cuda|cupti).so*"
/* Looking at the other threads may take one part in so many of the time. */
#define LOOKING_SHARE 50
#define VAIN_LOOKING_SHARE 500

/* The program's threads that have ever used CUDA, and the helpers that are in a call. */
static _Atomic uint32_t users, busy_helpers;

static _Thread_local struct {
    bool is_known, is_helper;
    uint32_t depth;
} self;

static bool is_agents(const char *thread_name)
{
    return strncmp(thread_name, AGENT_THREAD_PREFIX, strlen(AGENT_THREAD_PREFIX)) == 0;
}

static __attribute__((cold, noinline)) void introduce_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    self.is_known = true;
    self.is_helper = autograd_is_worker_name(name) || is_agents(name);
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

static bool is_in(uint64_t address, const char *libraries)
{
    struct loaded_object object;
    return loader_find(address, &object) &&
           fnmatch(libraries, basename(object.name), FNM_EXTMATCH) == 0;
}

struct origin_check {
    const struct other_thread *thread;
    struct peeker peeker;
    bool is_vendors;
};

/* CUPTI's threads have the program's name, but none of its code on their stacks. */
static void check_origin(void *context)
{
    struct origin_check *check = context;
    struct unwinder *unwinder = unwinder_create_for_others(&check->peeker);
    struct native_stack stack = {.truncated = true};
    if (unwinder)
        unwinder_walk_other(unwinder, check->thread->sp, check->thread->pc, &stack);
    for (uint32_t i = 0; i < stack.count && !stack.truncated; i++) {
        uint64_t address = stack.frames[i] & ~WIRE_FRAME_EXACT;
        if (is_in(address, SYSTEM_LIBRARIES))
            continue;
        check->is_vendors = is_in(address, VENDOR_LIBRARIES);
        if (!check->is_vendors)
            break;
    }
    unwinder_destroy(unwinder);
}

static bool is_service_thread(const struct other_thread *thread)
{
    if (is_agents(thread->name))
        return true;
    struct origin_check *check = thread->pc ? calloc(1, sizeof(*check)) : NULL;
    if (!check)
        return false;
    check->thread = thread;
    check->peeker.tid = (uint32_t)syscall(SYS_gettid);
    peeker_reset(&check->peeker);
    hold_init();
    hold_objects(check_origin, check);
    bool is_vendors = check->is_vendors;
    free(check);
    return is_vendors;
}

bool cuda_company_is_away(void)
{
    /* Only the one thread gets here. */
    static uint64_t next_look;
    uint64_t began = clock_now();
    if (began < next_look || !cuda_company_is_idle())
        return false;
    bool is_away = sleepers_are_all_others(is_service_thread) && cuda_company_is_idle();
    next_look = began + (clock_now() - began) * (is_away ? LOOKING_SHARE : VAIN_LOOKING_SHARE);
    return is_away;
}
