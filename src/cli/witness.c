#include "cli/witness.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system.h"

enum {
    /* How long a sender that goes from process to process may take between two. */
    GRACE_MS = 25,
    ANSWER_LIMIT_MS = 5000,
};

struct question {
    int number;
    pid_t sender;
};

static bool take_signal(const struct question *question)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, question->number);
    struct timespec grace = timespec_of(GRACE_MS * NS_PER_MS);
    for (;;) {
        siginfo_t signal;
        int number = sigtimedwait(&wanted, &signal, &grace);
        if (number < 0 && errno != EINTR)
            return false;
        if (number > 0 && signal.si_pid == question->sender)
            return true;
    }
}

/* A kill by the wrapper's name or command line must miss the witness, as it misses the program. */
static void change_name(void)
{
    static const char name[] = "signal-witness";
    prctl(PR_SET_NAME, name);
    AUTO_BUFFER struct buffer arguments = {0};
    char *first = program_invocation_name;
    if (!system_process_arguments(getpid(), &arguments) ||
        strcmp(first, buffer_text(&arguments)) != 0)
        return;
    memset(first, 0, arguments.size);
    memcpy(first, name, MIN_OF(sizeof(name), arguments.size) - 1);
}

static _Noreturn void serve(int socket)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    change_name();
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    struct question question;
    while (recv(socket, &question, sizeof(question), 0) == sizeof(question)) {
        bool answer = take_signal(&question);
        send(socket, &answer, sizeof(answer), MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_init(struct witness *witness)
{
    *witness = (struct witness){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    int ours = system_move_above_standard(ends[0]), theirs = system_move_above_standard(ends[1]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ours);
        serve(theirs);
    }
    close(theirs);
    if (pid > 0)
        *witness = (struct witness){.pid = pid, .socket = ours};
    else
        close(ours);
}

void witness_deinit(struct witness *witness)
{
    if (!witness->pid)
        return;
    close(witness->socket);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    witness->pid = 0;
}

static void wake_if_stopped(const struct witness *witness)
{
    siginfo_t change = {0};
    if (waitid(P_PID, (id_t)witness->pid, &change, WSTOPPED | WNOHANG) == 0 && change.si_pid)
        kill(witness->pid, SIGCONT);
}

bool witness_saw(struct witness *witness, const siginfo_t *signal)
{
    if (witness->pid) {
        wake_if_stopped(witness);
        struct question question = {signal->si_signo, signal->si_pid};
        struct pollfd reply = {.fd = witness->socket, .events = POLLIN};
        bool answer;
        if (send(witness->socket, &question, sizeof(question), MSG_NOSIGNAL) > 0 &&
            poll(&reply, 1, ANSWER_LIMIT_MS) > 0 &&
            recv(witness->socket, &answer, sizeof(answer), 0) > 0)
            return answer;
        witness_deinit(witness);
    }
    return signal->si_code == SI_KERNEL;
}
