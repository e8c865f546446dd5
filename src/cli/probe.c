#include "cli/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/hooks.h"
#include "base/system.h"
#include "base/units.h"

enum {
    /* A driver that has to wake eight GPUs takes a good ten seconds. */
    DEFAULT_LIMIT_S = 30,
    POLL_MS = 2,
};

struct exchange {
    bool finished;
    _Alignas(max_align_t) unsigned char result[];
};

/* In the child: the memory that it shares with its parent. */
static struct exchange *exchange;

static struct probe_outcome *child_outcome(void)
{
    return (struct probe_outcome *)exchange->result;
}

static _Noreturn void finish(void)
{
    exchange->finished = true;
    _exit(0);
}

void probe_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(child_outcome()->problem, sizeof(child_outcome()->problem), format, arguments);
    va_end(arguments);
    finish();
}

void *probe_load(const char *library)
{
    struct probe_outcome *outcome = child_outcome();
    bool is_first = !outcome->found;
    /* Until it is known to be missing, since it may crash as it loads. */
    outcome->found = true;
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        outcome->found = !is_first;
        probe_fail("%s", dlerror());
    }
    struct link_map *loaded;
    if (is_first && (dlinfo(handle, RTLD_DI_LINKMAP, &loaded) != 0 ||
                     !realpath(loaded->l_name, outcome->library)))
        outcome->library[0] = '\0';
    return handle;
}

void *probe_symbol(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    if (!symbol)
        probe_fail("it has no %s", name);
    return symbol;
}

static void isolate(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    int nowhere = open("/dev/null", O_RDWR);
    for (int descriptor = 0; nowhere >= 0 && descriptor <= STDERR_FILENO; descriptor++)
        dup2(nowhere, descriptor);

    unsetenv("KERNPATH_OUTPUT");
    for (const struct hook *hook = hooks; hook->variable; hook++) {
        AUTO_FREE char *others = hook_value_with(hook, NULL);
        if (hook->is_list && *others)
            setenv(hook->variable, others, 1);
        else
            unsetenv(hook->variable);
    }
}

static uint64_t time_limit(void)
{
    const char *text = system_variable("KERNPATH_PROBE_TIMEOUT");
    uint64_t limit;
    return text && units_parse_time(text, &limit) ? limit : DEFAULT_LIMIT_S * NS_PER_S;
}

/* Returns what to say if the child did not finish. */
static char *await(pid_t child)
{
    uint64_t start = clock_now(), limit = time_limit();
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (clock_now() - start > limit) {
            /* It is not waited for: a process that is stuck in a driver may never die. */
            kill(child, SIGKILL);
            return xasprintf("it did not answer in %g s", (double)limit / NS_PER_S);
        }
        sleep_for(POLL_MS * NS_PER_MS);
    }
    if (WIFSIGNALED(status))
        return xasprintf("it crashed (%s)", strsignal(WTERMSIG(status)));
    return xasprintf("it ended the process with status %d", WEXITSTATUS(status));
}

void probe_run(void (*ask)(void *result, const char *argument), const char *argument, void *result,
               size_t size)
{
    size_t shared_size = sizeof(struct exchange) + size;
    struct exchange *shared =
        mmap(NULL, shared_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        out_of_memory();

    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        exchange = shared;
        isolate();
        ask(shared->result, argument);
        finish();
    }
    AUTO_FREE char *ending =
        child < 0 ? xasprintf("cannot start a process: %s", strerror(errno)) : await(child);
    memcpy(result, shared->result, size);
    struct probe_outcome *outcome = result;
    if (!shared->finished)
        snprintf(outcome->problem, sizeof(outcome->problem), "%s", ending);
    munmap(shared, shared_size);
}
