/*
 * The program stays in the wrapper's process group, so terminals, pipelines and launchers treat it
 * as they would without kernpath. The wrapper installs no handler: it blocks every signal, takes
 * them one at a time, and passes on those that the program did not get itself (witness.h).
 */
#include "cli/program.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "cli/command.h"
#include "cli/witness.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* What the wrapper changes for itself, and the program must get as it was. */
struct signal_state {
    sigset_t mask;
    struct sigaction on_child;
};

struct program {
    pid_t pid;
    struct witness witness;
    /* The job has been told to stop, and not yet to go on. */
    bool stop_was_asked;
};

static struct error *cannot_run(const char *name, int code)
{
    struct error *error;
    if (code == ENOENT && !strchr(name, '/'))
        error = error_create("cannot run %s: command not found; check the name and PATH", name);
    else if (code == ENOENT && access(name, F_OK) == 0)
        error = error_create("cannot run %s: its interpreter is missing", name);
    else
        error = error_create("cannot run %s: %s", name, strerror(code));
    error->system_code = code;
    return error;
}

int program_error_status(const struct error *error)
{
    if (!error->system_code)
        return EXIT_KERNPATH_FAILED;
    return error->system_code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* 0, or the errno that exec would give. */
static int check_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    return S_ISREG(status.st_mode) && eaccess(path, X_OK) == 0 ? 0 : EACCES;
}

static int check_search_path(const char *name)
{
    const char *variable = getenv("PATH");
    AUTO_FREE char *folders = xstrdup(variable ? variable : "/bin:/usr/bin");
    int code = ENOENT;
    for (char *rest = folders; rest && code;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *path = xasprintf("%s/%s", *folder ? folder : ".", name);
        if (*name && access(path, F_OK) == 0)
            code = check_file(path);
    }
    return code;
}

struct error *program_check(const char *name)
{
    int code = strchr(name, '/') ? check_file(name) : check_search_path(name);
    return code ? cannot_run(name, code) : NULL;
}

static void take_over_signals(struct signal_state *original)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &original->mask);
    /* Where it is ignored, the kernel reaps children and their status is lost. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &original->on_child);
}

/* Waits on `socket` for the word to start, and writes the errno there if it cannot. */
static _Noreturn void become_program(char **argv, const struct signal_state *original, int socket)
{
    /* SIGKILL is the one fatal signal that the wrapper cannot pass on by itself. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char word;
    if (recv(socket, &word, sizeof(word), 0) != sizeof(word))
        _exit(EXIT_KERNPATH_FAILED);
    sigaction(SIGCHLD, &original->on_child, NULL);
    sigprocmask(SIG_SETMASK, &original->mask, NULL);
    execvp(argv[0], argv);
    int code = errno;
    send(socket, &code, sizeof(code), MSG_NOSIGNAL);
    _exit(EXIT_NOT_FOUND);
}

static struct error *start(struct program *program, char **argv)
{
    struct signal_state original;
    take_over_signals(&original);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_create("cannot start %s: %s", argv[0], strerror(errno));
    program->pid = fork();
    if (program->pid == 0) {
        close(ends[0]);
        become_program(argv, &original, ends[1]);
    }
    int code = program->pid < 0 ? errno : 0;
    close(ends[1]);
    if (!code) {
        /* After the program, so that no signal can reach the witness and miss the program. */
        witness_init(&program->witness);
        send(ends[0], "", 1, MSG_NOSIGNAL);
        if (recv(ends[0], &code, sizeof(code), 0) > 0)
            waitpid(program->pid, NULL, 0);
    }
    close(ends[0]);
    return code ? cannot_run(argv[0], code) : NULL;
}

static sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

/* A SIGCONT that has come since a signal to stop cancels it. */
static bool is_told_to_continue(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

static bool went_to_all(struct program *program, const siginfo_t *signal)
{
    if (!witness_saw(&program->witness, signal))
        return false;
    /* A repeat that is pending here was merged with the first in the witness, or is there now. */
    sigset_t same = set_of(signal->si_signo);
    siginfo_t repeat;
    while (signal->si_signo < SIGRTMIN && sigtimedwait(&same, &repeat, &(struct timespec){0}) > 0)
        witness_saw(&program->witness, &repeat);
    return true;
}

static void pass_on(struct program *program, const siginfo_t *signal)
{
    int number = signal->si_signo;
    bool is_stop = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    if (is_stop || number == SIGCONT)
        program->stop_was_asked = is_stop;

    bool was_received = went_to_all(program, signal) && getpgid(program->pid) == getpgrp();
    if (was_received || signal->si_pid == program->pid || (is_stop && is_told_to_continue()))
        return;
    if (signal->si_code == SI_QUEUE)
        sigqueue(program->pid, number, signal->si_value);
    else
        kill(program->pid, number);
}

/*
 * A shell learns that its job has stopped from the wrapper. But whoever sends SIGSTOP to the
 * program alone will send SIGCONT to it alone, so that stop is not copied.
 */
static void stop_with_program(const struct program *program, int number)
{
    if ((number == SIGSTOP && !program->stop_was_asked) || is_told_to_continue())
        return;
    sigset_t set = set_of(number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* As PID 1 of a container, the wrapper inherits every orphan, the collectors among them. */
static void reap_orphans(const struct program *program)
{
    siginfo_t child = {0};
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid &&
           child.si_pid != program->pid && child.si_pid != program->witness.pid)
        waitpid(child.si_pid, NULL, 0);
}

static int supervise(struct program *program)
{
    sigset_t all;
    sigfillset(&all);
    int stopped_by = 0;
    for (;;) {
        siginfo_t signal;
        /* Signals that came with the stop are dealt with before it is copied. */
        int number = sigtimedwait(&all, &signal, stopped_by ? &(struct timespec){0} : NULL);
        if (number < 0 && errno == EAGAIN) {
            stop_with_program(program, stopped_by);
            stopped_by = 0;
        } else if (number > 0 && number != SIGCHLD) {
            pass_on(program, &signal);
        }
        reap_orphans(program);
        int status;
        if (waitpid(program->pid, &status, WNOHANG | WUNTRACED | WCONTINUED) <= 0)
            continue;
        if (WIFEXITED(status) || WIFSIGNALED(status))
            return status;
        stopped_by = WIFSTOPPED(status) ? WSTOPSIG(status) : 0;
    }
}

static sigset_t interruptions(void)
{
    sigset_t set = set_of(SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    return set;
}

struct error *program_run(char **argv, void (*on_start)(void *context), void *context,
                          int *wait_status)
{
    struct program program = {0};
    struct error *error = start(&program, argv);
    /* The other end of a pipe should see the program close it. */
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    if (!error && on_start)
        on_start(context);
    if (!error)
        *wait_status = supervise(&program);
    witness_deinit(&program.witness);

    /* What has come so far was meant for the program. */
    sigset_t set = interruptions();
    while (sigtimedwait(&set, NULL, &(struct timespec){0}) > 0)
        continue;
    return error;
}

bool program_pause(uint64_t ns)
{
    sigset_t set = interruptions();
    struct timespec duration = timespec_of(ns);
    return sigtimedwait(&set, NULL, &duration) < 0;
}
