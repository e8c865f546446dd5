/*
 * dl_iterate_phdr() holds the lock under which objects are unmapped. A forked child would find that
 * lock taken for ever, so a fork waits for the holder. It does not wait long: the holder may itself
 * be waiting for a thread of the program, which waits for the one that forks.
 */
#include "agent/stack/hold.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "base/clock.h"

#define FORK_WAIT_NS NS_PER_S
#define FORK_POLL_NS (20 * NS_PER_US)

/* Each side sets its own and then reads the other's. */
static atomic_bool is_holding;
static atomic_uint forks;

static void before_fork(void)
{
    forks++;
    for (uint64_t start = clock_now(); is_holding && clock_now() - start < FORK_WAIT_NS;)
        sleep_for(FORK_POLL_NS);
}

static void after_fork_in_parent(void)
{
    forks--;
}

static void after_fork_in_child(void)
{
    forks = 0;
    is_holding = false;
}

/* After the agent's other handlers, so that this one runs first: `work` needs their locks. */
static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void hold_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

struct job {
    void (*work)(void *context);
    void *context;
};

static int run_job(struct dl_phdr_info *info __attribute__((unused)),
                   size_t size __attribute__((unused)), void *context)
{
    const struct job *job = context;
    job->work(job->context);
    return 1;
}

void hold_objects(void (*work)(void *context), void *context)
{
    is_holding = true;
    if (!forks)
        dl_iterate_phdr(run_job, &(struct job){work, context});
    is_holding = false;
}
