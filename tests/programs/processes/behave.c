/* behave PLUG-IN WAY [NUMBER]: launches kernels, and treats its process as WAY says. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <kernpath/kernpath.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"
#include "work.h"

#define REQUIRE(condition) require(condition, #condition)
#define WORK(name) ((__typeof__(&work_##name))find("work_" #name))

enum {
    FLAT_OUT_THREADS = 8,
    THREADS_AT_ONCE = 20,
    OWN_FILES = 32,
};

static char **arguments;
static long number;
static void *plug_in;

static void require(int condition, const char *text)
{
    if (condition)
        return;
    fprintf(stderr, "behave: %s does not hold; errno is %d\n", text, errno);
    exit(EXIT_FAILURE);
}

static void *find(const char *name)
{
    void *function = dlsym(plug_in, name);
    REQUIRE(function != NULL);
    return function;
}

static void open_device(void)
{
    plug_in = dlopen(arguments[1], RTLD_NOW);
    REQUIRE(plug_in != NULL);
    WORK(open)();
}

static void run(long kernels)
{
    WORK(launch)(kernels);
    WORK(wait)();
}

static void expect_success(pid_t child)
{
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void launch(void)
{
    open_device();
    run(number);
}

static void fork_first(void)
{
    pid_t child = fork();
    open_device();
    run(child ? 1 : 2);
    if (child)
        expect_success(child);
}

/* The children run 2, 3 and 4 kernels. */
static void start_programs(void)
{
    open_device();
    run(1);
    char *command[] = {arguments[0], arguments[1], "launch", "2", NULL};
    pid_t child = fork();
    if (child == 0)
        _exit(execv(command[0], command));
    expect_success(child);

    command[3] = "3";
    REQUIRE(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    expect_success(child);

    command[3] = "4";
    child = fork();
    if (child == 0) {
        close_range(3, ~0U, 0);
        _exit(chdir("/") || execv(command[0], command));
    }
    expect_success(child);
    run(10);
}

/* _Fork() runs no atfork handlers. */
static void fork_bare(void)
{
    open_device();
    run(1);
    pid_t child = _Fork();
    if (child == 0)
        exit(EXIT_SUCCESS);
    expect_success(child);
    run(1);
}

static void exec_at_once(void)
{
    launch();
    execl(arguments[0], arguments[0], arguments[1], "launch", "1", (char *)NULL);
    REQUIRE(0);
}

static void end_without_handlers(void)
{
    launch();
    _exit(EXIT_SUCCESS);
}

/* The worker does not wait for its kernels. */
static void fork_worker(void)
{
    pid_t child = fork();
    if (child == 0) {
        open_device();
        WORK(launch)(number);
        _exit(EXIT_SUCCESS);
    }
    expect_success(child);
}

/* The worker's own child shares its memory, and its _exit must not end the worker's recording. */
static void vfork_in_worker(void)
{
    pid_t child = fork();
    if (child == 0) {
        launch();
        /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested. */
        if (vfork() == 0)
            _exit(EXIT_SUCCESS);
        run(number);
        _exit(EXIT_SUCCESS);
    }
    expect_success(child);
}

static void exit_in_handler(int signal_number)
{
    _exit(signal_number);
}

/* The signal comes at any point of a launch, so the worker may hold any lock. */
static void interrupt_worker(void)
{
    pid_t child = fork();
    if (child == 0) {
        launch();
        signal(SIGPROF, exit_in_handler);
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
        for (;;)
            run(number);
    }
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == SIGPROF);
}

static void kill_worker(bool is_busy)
{
    pid_t child = fork();
    if (child == 0) {
        launch();
        if (is_busy)
            WORK(launch_long)();
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
}

static void kill_idle_worker(void)
{
    kill_worker(false);
}

static void kill_busy_worker(void)
{
    kill_worker(true);
}

/* As a data loader's worker, the child uses no GPU. */
static void fork_regions(void)
{
    launch();
    pid_t child = fork();
    for (long i = 0; child == 0 && i < number; i++) {
        kernpath_region_push("load");
        kernpath_region_pop();
    }
    if (child == 0)
        _exit(EXIT_SUCCESS);
    expect_success(child);
}

static void stay(void)
{
    launch();
    puts("ready");
    fflush(stdout);
    for (;;)
        pause();
}

/* Stays until its input ends, and so outlives whoever started it. */
static void daemonize_first(void)
{
    REQUIRE(daemon(0, 1) == 0);
    while (getchar() != EOF)
        continue;
    launch();
}

static void daemonize_later(void)
{
    launch();
    REQUIRE(daemon(0, 1) == 0);
}

/* Then takes the freed numbers for files of its own, which nobody else may write to or close. */
static void close_descriptors(void)
{
    launch();
    int files[OWN_FILES];
    REQUIRE(close_range(3, ~0U, 0) == 0);
    for (int i = 0; i < OWN_FILES; i++)
        files[i] = open(".", O_TMPFILE | O_RDWR, 0600);
    sleep_for(300 * NS_PER_MS);
    run(number);
    for (int i = 0; i < OWN_FILES; i++)
        REQUIRE(files[i] == 3 + i && lseek(files[i], 0, SEEK_END) == 0);
}

/* The agent's first descriptors then get the standard streams' numbers. */
static void close_standard_streams(void)
{
    REQUIRE(close_range(0, ~0U, 0) == 0);
    launch();
}

static void *run_in_thread(void *kernels)
{
    run(*(long *)kernels);
    return NULL;
}

static void run_threads(int count, long kernels)
{
    pthread_t threads[MAX_OF(THREADS_AT_ONCE, FLAT_OUT_THREADS)];
    for (int i = 0; i < count; i++)
        REQUIRE(pthread_create(&threads[i], NULL, run_in_thread, &kernels) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void short_threads(void)
{
    open_device();
    for (long started = 0; started < number; started += THREADS_AT_ONCE)
        run_threads(THREADS_AT_ONCE, 1);
}

static void flat_out(void)
{
    open_device();
    run_threads(FLAT_OUT_THREADS, number);
}

static void *outlive_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    if (!plug_in)
        open_device();
    run(number);
    puts("done");
    fflush(stdout);
    return NULL;
}

static void leave_main_first(void)
{
    static pthread_t main_thread, other;
    main_thread = pthread_self();
    REQUIRE(pthread_create(&other, NULL, outlive_main, &main_thread) == 0);
    pthread_exit(NULL);
}

static void leave_main(void)
{
    launch();
    leave_main_first();
}

static void unload(void)
{
    for (int round = 0; round < 3; round++) {
        launch();
        WORK(close)();
        REQUIRE(dlclose(plug_in) == 0);
        sleep_for(150 * NS_PER_MS);
    }
}

/* As an init process does: waits until it has no children. */
static void reap_all(void)
{
    launch();
    pid_t child = fork();
    if (child == 0)
        _exit(EXIT_SUCCESS);
    int count = 0;
    while (wait(NULL) > 0)
        count++;
    printf("reaped %d\n", count);
}

static const struct {
    const char *name;
    void (*behave)(void);
} ways[] = {
    {"launch", launch},
    {"fork-first", fork_first},
    {"start-programs", start_programs},
    {"fork-bare", fork_bare},
    {"exec", exec_at_once},
    {"_exit", end_without_handlers},
    {"fork-worker", fork_worker},
    {"vfork-in-worker", vfork_in_worker},
    {"interrupt-worker", interrupt_worker},
    {"kill-idle-worker", kill_idle_worker},
    {"kill-busy-worker", kill_busy_worker},
    {"fork-regions", fork_regions},
    {"stay", stay},
    {"daemonize-first", daemonize_first},
    {"daemonize-later", daemonize_later},
    {"close-descriptors", close_descriptors},
    {"close-standard-streams", close_standard_streams},
    {"short-threads", short_threads},
    {"flat-out", flat_out},
    {"leave-main", leave_main},
    {"leave-main-first", leave_main_first},
    {"unload", unload},
    {"reap-all", reap_all},
};

int main(int argc, char **argv)
{
    arguments = argv;
    number = argc > 3 ? strtol(argv[3], NULL, 10) : 10;
    for (size_t i = 0; argc > 2 && i < ARRAY_LENGTH(ways); i++) {
        if (strcmp(ways[i].name, argv[2]) == 0) {
            ways[i].behave();
            puts("done");
            return EXIT_SUCCESS;
        }
    }
    fputs("usage: behave PLUG-IN WAY [NUMBER]\n", stderr);
    return 2;
}
