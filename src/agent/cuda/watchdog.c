#include "agent/cuda/watchdog.h"

#include <pthread.h>

#include "agent/agent.h"
#include "agent/cuda/choice.h"
#include "base/clock.h"

/* Guards the list, which is oldest first. No other lock is taken under it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct watch *oldest;

static struct watch **link_to(const struct watch *watch)
{
    struct watch **link = &oldest;
    while (*link != watch)
        link = &(*link)->next;
    return link;
}

void watchdog_begin(struct watch *watch, const char *symbol)
{
    *watch = (struct watch){.symbol = symbol ? symbol : "[unnamed]", .since = clock_now()};
    pthread_mutex_lock(&lock);
    *link_to(NULL) = watch;
    pthread_mutex_unlock(&lock);
}

void watchdog_end(struct watch *watch)
{
    pthread_mutex_lock(&lock);
    *link_to(watch) = watch->next;
    pthread_mutex_unlock(&lock);
}

void watchdog_check(uint64_t patience_ns)
{
    char name[512];
    pthread_mutex_lock(&lock);
    bool is_late = oldest && clock_now() > oldest->since + patience_ns;
    if (is_late)
        cuda_kernel_name(oldest->symbol, name, sizeof(name));
    pthread_mutex_unlock(&lock);
    if (is_late)
        agent_alert(SEVERITY_WARNING, "counters-stalled",
                    "the measurement of %s has not ended after %d s. A measured kernel runs alone, "
                    "after all earlier work, so kernels that wait for each other or for the host "
                    "hang. Leave them out with --kernel, or use --gpu-metrics.",
                    name, (int)(patience_ns / NS_PER_S));
}
