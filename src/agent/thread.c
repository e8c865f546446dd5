#include "agent/thread.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/link.h"
#include "agent/regions.h"
#include "agent/stack/capture.h"
#include "agent/watched.h"
#include "agent/window.h"

static _Atomic bool not_recording;
_Atomic bool *_Atomic agent_recording_flag = &not_recording;

static _Thread_local struct agent_thread *current;
/* Only for its destructor. */
static pthread_key_t end_key;

/* A thread takes a ring with acquire and gives it back with release. */
static _Atomic bool ring_is_taken[WIRE_MAX_RINGS];

/* The lowest free one, because those are the large ones. 0 when all are taken. */
static uint32_t take_ring(void)
{
    for (uint32_t index = WIRE_DEFINITION_RING + 1; index < agent_shared->ring_count; index++) {
        if (atomic_load_explicit(&ring_is_taken[index], memory_order_relaxed) ||
            atomic_exchange(&ring_is_taken[index], true))
            continue;
        uint32_t used = atomic_load(&agent_shared->rings_used);
        while (used <= index &&
               !atomic_compare_exchange_weak(&agent_shared->rings_used, &used, index + 1))
            ;
        return index;
    }
    return 0;
}

static bool announce(struct agent_thread *thread)
{
    struct wire_thread_begin *begin =
        ring_reserve(&thread->ring, WIRE_THREAD_BEGIN, sizeof(*begin));
    if (!begin)
        return false;
    begin->header.time = thread_clock_now(&thread->clock);
    begin->tid = thread->tid;
    memset(begin->name, 0, sizeof(begin->name));
    prctl(PR_GET_NAME, begin->name);
    ring_commit(&thread->ring, &begin->header);
    return true;
}

static struct agent_thread *create_thread(void)
{
    uint32_t index = take_ring();
    struct agent_thread *thread = index ? calloc(1, sizeof(*thread)) : NULL;
    if (!thread) {
        agent_count_loss(index ? LOSS_OUT_OF_MEMORY : LOSS_NO_RING, 1);
        atomic_store(&ring_is_taken[index], false);
        return NULL;
    }
    thread->tid = (uint32_t)syscall(SYS_gettid);
    thread->ring_index = index;
    thread->errno_address = &errno;
    ring_writer_init(&thread->ring, agent_shared, index);
    if (!announce(thread))
        agent_count_loss(LOSS_RING_FULL, 1);
    pthread_setspecific(end_key, thread);
    current = thread;
    return thread;
}

static COLD struct agent_thread *begin_thread(void)
{
    int saved_errno = errno;
    struct agent_thread *thread = create_thread();
    errno = saved_errno;
    return thread;
}

static void end_thread(void *value)
{
    struct agent_thread *thread = value;
    /* In a forked child, another thread may have held the locks that the rest needs. */
    if (!agent_is_recording())
        return;
    thread->inside = true;
    for (uint32_t holds = regions_holds_of_thread(); holds > 0; holds--)
        window_release();
    watched_remove(thread);
    stack_thread_end(thread);
    free(thread->copier);
    struct wire_header *end = ring_reserve(&thread->ring, WIRE_THREAD_END, sizeof(*end));
    if (end) {
        end->time = thread_clock_now(&thread->clock);
        ring_commit(&thread->ring, end);
    }
    current = NULL;
    atomic_store(&ring_is_taken[thread->ring_index], false);
    free(thread);
}

static inline struct agent_thread *enter(void)
{
    if (UNLIKELY(!agent_is_recording()))
        return NULL;
    struct agent_thread *thread = LIKELY(current) ? current : begin_thread();
    if (UNLIKELY(!thread || thread->inside))
        return NULL;
    thread->inside = true;
    if (thread->depth == 0)
        thread->is_outside_window = !window_is_open();
    thread->saved_errno = *thread->errno_address;
    return thread;
}

inline struct agent_thread *agent_enter(void)
{
    struct agent_thread *thread = enter();
    if (thread && !thread->is_outside_window)
        own_cost_enter(&thread->own_cost, thread->depth);
    return thread;
}

inline void agent_leave(struct agent_thread *thread)
{
    own_cost_leave(&thread->own_cost, thread->depth);
    thread->inside = false;
    *thread->errno_address = thread->saved_errno;
}

struct agent_visit agent_visit_begin(void)
{
    struct agent_thread *thread = current;
    if (thread && thread->inside && agent_is_recording())
        return (struct agent_visit){.thread = thread, .was_inside = true};
    return (struct agent_visit){.thread = enter()};
}

void agent_visit_end(struct agent_visit visit)
{
    if (visit.thread && !visit.was_inside)
        agent_leave(visit.thread);
}

int threads_start(void)
{
    if (agent_recording_flag == &not_recording) {
        int error = pthread_key_create(&end_key, end_thread);
        if (error)
            return -error;
        /* _Fork() runs no atfork handlers, but its child reads this page as zeros. */
        size_t size = (size_t)sysconf(_SC_PAGESIZE);
        void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return -errno;
        madvise(page, size, MADV_WIPEONFORK);
        agent_recording_flag = page;
    }
    atomic_store(agent_recording_flag, true);
    return 0;
}

void threads_stop(void)
{
    atomic_store(agent_recording_flag, false);
}

void threads_forget_after_fork(void)
{
    threads_stop();
    watched_forget_after_fork();
    own_cost_forget_after_fork();
    if (current)
        pthread_setspecific(end_key, NULL);
    current = NULL;
    for (size_t index = 0; index < WIRE_MAX_RINGS; index++)
        atomic_store_explicit(&ring_is_taken[index], false, memory_order_relaxed);
}
