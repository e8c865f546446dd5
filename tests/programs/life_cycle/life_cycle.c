/* Launches ten kernels, then lives or dies in the way that its argument names. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "session.h"

static struct session session;
static volatile sig_atomic_t child_signals;

static void launch(int count)
{
    for (int i = 0; i < count; i++)
        LAUNCH(session.queue, session.increment);
    CHECK(clFinish(session.queue));
}

static void count_child_signal(int number)
{
    (void)number;
    child_signals++;
}

static void *launch_one(void *unused)
{
    launch(1);
    return unused;
}

static void look_for_children(void)
{
    int children = waitpid(-1, NULL, WNOHANG | __WALL) >= 0 || errno != ECHILD;
    printf("children=%d signals=%d\n", children, (int)child_signals);
}

static void fork_children(void)
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (child == 0)
            exit(0);
        waitpid(child, NULL, 0);
        launch(1);
    }
}

static void run_short_threads(void)
{
    for (int i = 0; i < 2500; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, launch_one, NULL));
        pthread_join(thread, NULL);
    }
}

/* Says that it is ready, and launches as many kernels as the line that it reads asks for. */
static void obey_input(void)
{
    char line[32];
    printf("%d\n", (int)getpid());
    fflush(stdout);
    if (fgets(line, sizeof(line), stdin))
        launch((int)strtol(line, NULL, 10));
    printf("%d\n", session_result(&session));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "";
    if (strcmp(way, "subreaper") == 0)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, count_child_signal);
    session = session_open();
    launch(10);

    if (strcmp(way, "children") == 0 || strcmp(way, "subreaper") == 0)
        look_for_children();
    else if (strcmp(way, "kill") == 0)
        raise(SIGKILL);
    else if (strcmp(way, "_exit") == 0)
        _exit(3);
    else if (strcmp(way, "exec") == 0)
        execl(argv[0], argv[0], (char *)NULL);
    else if (strcmp(way, "fork") == 0)
        fork_children();
    else if (strcmp(way, "threads") == 0)
        run_short_threads();
    else if (strcmp(way, "input") == 0)
        obey_input();
    return 0;
}
