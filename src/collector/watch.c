#include "collector/watch.h"

#include <errno.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/process_stat.h"

#define EXEC_WAIT_NS NS_PER_S
#define EXEC_CHECK_NS (100 * NS_PER_US)

static struct {
    struct wire_shared *shared;
    uint32_t pid;
    uint64_t stack_start;

    /* Guards the two below. */
    pthread_mutex_t lock;
    struct inbox *inbox;
    enum process_state state;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER, .state = PROCESS_CUT};

static bool read_stat(struct process_stat *stat)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%u/stat", watch.pid);
    return process_stat_read(path, stat);
}

/* Where the program's first stack starts, which an exec changes. False when it is exiting. */
static bool read_stack_start(uint64_t *stack_start)
{
    struct process_stat stat;
    if (!read_stat(&stat) || stat.is_exiting)
        return false;
    *stack_start = stat.stack_start;
    return true;
}

/* A new program that ends before it is seen makes the old one count as cut. */
static bool was_replaced(void)
{
    uint64_t deadline = clock_now() + EXEC_WAIT_NS;
    for (uint64_t start; read_stack_start(&start); sleep_for(EXEC_CHECK_NS)) {
        if (start && start != watch.stack_start)
            return true;
        if (clock_now() > deadline)
            break;
    }
    return false;
}

static void *wait_for_agent(void *unused)
{
    pthread_mutex_lock(&watch.shared->agent_alive);
    bool replaced = !atomic_load(&watch.shared->agent_finished) && was_replaced();
    pthread_mutex_lock(&watch.lock);
    if (replaced)
        watch.state = PROCESS_REPLACED;
    if (watch.inbox)
        inbox_close(watch.inbox);
    pthread_mutex_unlock(&watch.lock);
    return unused;
}

struct error *watch_start(struct wire_shared *shared, struct inbox *inbox)
{
    watch.shared = shared;
    watch.pid = shared->proc_pid;
    watch.inbox = inbox;
    read_stack_start(&watch.stack_start);

    pthread_t thread;
    errno = pthread_create(&thread, NULL, wait_for_agent, NULL);
    if (errno)
        return error_from_errno("the collector cannot start a thread");
    pthread_detach(thread);
    return NULL;
}

bool watch_is_suspended(void)
{
    struct process_stat stat;
    return read_stat(&stat) && stat.is_suspended;
}

enum process_state watch_finish(void)
{
    pthread_mutex_lock(&watch.lock);
    watch.inbox = NULL;
    enum process_state state = watch.state;
    pthread_mutex_unlock(&watch.lock);
    return atomic_load(&watch.shared->agent_finished) ? PROCESS_ENDED : state;
}
