/*
 * A double fork takes 200 ms in a large process and runs its atfork handlers, and a plain spawn
 * leaves a child that the program's wait() would find. So a middle child, which shares our memory
 * and has no exit signal, starts the collector and ends at once. Both children run on borrowed
 * stacks while this thread is suspended, and make raw system calls only.
 *
 * PID 1 would get the orphaned collector back, and wait for it for ever if it waits for all its
 * children. There the middle child stays, asleep, for as long as the collector runs.
 */
#include "agent/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/ring.h"

/* ThreadSanitizer intercepts clone() and kills the program; it leaves this name alone. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument, ...);

#define IN_CHILD __attribute__((no_sanitize("address", "undefined")))

enum {
    CHILD_STACK_SIZE = 64 * 1024,
};

struct spawn {
    const char *executable;
    char **environment;
    int memory;
    char *stacks;
    volatile int error;
    volatile pid_t pid;
    /* A futex: a middle child that stays has no more use for this struct. */
    _Atomic uint32_t is_done;
};

IN_CHILD static int become_collector(void *argument)
{
    struct spawn *spawn = argument;
    const char *arguments[] = {spawn->executable, WIRE_COLLECTOR_COMMAND, NULL};
    spawn->pid = (pid_t)syscall(SYS_setsid);
    long result = spawn->memory == WIRE_MEMORY_DESCRIPTOR
                      ? syscall(SYS_fcntl, spawn->memory, F_SETFD, 0)
                      : syscall(SYS_dup3, spawn->memory, WIRE_MEMORY_DESCRIPTOR, 0);
    if (result >= 0)
        syscall(SYS_execve, spawn->executable, arguments, spawn->environment);
    spawn->error = errno;
    return 1;
}

IN_CHILD static int be_middle_child(void *argument)
{
    struct spawn *spawn = argument;
    char *stack = spawn->stacks + CHILD_STACK_SIZE;
    if (__clone(become_collector, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, spawn) < 0)
        spawn->error = errno;
    return 0;
}

/* Once the spawning thread goes on, its errno and its other thread-local data are out of bounds. */
IN_CHILD static int be_lasting_middle_child(void *argument)
{
    static const uint64_t default_action[4];
    struct spawn *spawn = argument;
    syscall(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    be_middle_child(spawn);
    bool has_child = !spawn->error;
    spawn->is_done = true;
    syscall(SYS_futex, &spawn->is_done, FUTEX_WAKE, 1, NULL, NULL, 0);
    if (has_child)
        syscall(SYS_wait4, -1, NULL, 0, NULL);
    return (int)syscall(SYS_exit, 0);
}

static bool is_variable(const char *entry, const char *name)
{
    size_t length = strlen(name);
    return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

/* The program's environment, without the libraries that it has injected into itself. */
static char **collector_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **environment = calloc(count + 1, sizeof(*environment));
    for (size_t i = 0, kept = 0; environment && i < count; i++) {
        if (!is_variable(environ[i], "LD_PRELOAD") && !is_variable(environ[i], "LD_AUDIT"))
            environment[kept++] = environ[i];
    }
    return environment;
}

static void run_middle_child(struct spawn *spawn)
{
    /* A subreaper would get the orphaned collector back as its child. */
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    if (is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 0);

    char *stack = spawn->stacks + 2 * CHILD_STACK_SIZE;
    pid_t middle = __clone(be_middle_child, stack, CLONE_VM | CLONE_VFORK, spawn);
    if (middle < 0)
        spawn->error = errno;
    else
        waitpid(middle, NULL, __WCLONE);

    if (is_subreaper)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    munmap(spawn->stacks, 2 * CHILD_STACK_SIZE);
}

/* It keeps its stack. It shares our descriptors, so that it holds none that the program closes. */
static void start_lasting_middle_child(struct spawn *spawn)
{
    char *stack = spawn->stacks + 2 * CHILD_STACK_SIZE;
    if (__clone(be_lasting_middle_child, stack, CLONE_VM | CLONE_FILES, spawn) < 0) {
        spawn->error = errno;
        return;
    }
    while (!spawn->is_done)
        syscall(SYS_futex, &spawn->is_done, FUTEX_WAIT, false, NULL, NULL, 0);
}

int spawn_collector(const char *executable, int memory)
{
    struct spawn spawn = {
        .executable = executable,
        .environment = collector_environment(),
        .memory = memory,
        .stacks = mmap(NULL, 2 * CHILD_STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
    };
    /* The collector keeps this mask, so that a signal to the whole job does not cut the trace. */
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (!spawn.environment || spawn.stacks == MAP_FAILED)
        spawn.error = ENOMEM;
    else if (getpid() == 1)
        start_lasting_middle_child(&spawn);
    else
        run_middle_child(&spawn);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);

    free(spawn.environment);
    return spawn.error ? -spawn.error : spawn.pid;
}
