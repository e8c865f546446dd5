/*
 * Opening and closing the recording.
 *
 * Locks nest in this order: the loader's, `open_lock`, the sources', a source's or a stack's own,
 * the definitions'. At exit the sources finish first, from atexit. The recording closes later, from
 * a destructor, so that the calls which the program's own handlers make are still in the trace.
 */
#include "agent/agent.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "agent/define.h"
#include "agent/keeper.h"
#include "agent/link.h"
#include "agent/notice.h"
#include "agent/regions.h"
#include "agent/settings.h"
#include "agent/sources.h"
#include "agent/thread.h"
#include "agent/torch/observer.h"
#include "agent/unrecorded.h"
#include "agent/window.h"
#include "agent/worker.h"

/* Guards the three below. */
static pthread_mutex_t open_lock = PTHREAD_MUTEX_INITIALIZER;
static bool has_read_settings;
static const char *invalid_variable;
static bool has_tried;

/* Written only while a new child has a single thread. */
static enum {
    NOT_FORKED,
    FORKED_BEFORE_GPU_USE,
    /* The sources hold ids of the parent's recording, and `agent_shared` is still the parent's. */
    FORKED_AFTER_GPU_USE,
} origin;
static atomic_bool has_told_of_fork;
/* A bit for each source that tried to start in such a child. */
static _Atomic uint32_t refused_sources;

static void after_fork_in_child(void)
{
    origin = define_can_restart() ? FORKED_BEFORE_GPU_USE : FORKED_AFTER_GPU_USE;
    has_told_of_fork = false;
    refused_sources = 0;
    threads_forget_after_fork();
    define_unlock_after_fork();
    sources_forget_after_fork();
    window_keep_after_fork(regions_holds_of_thread());
    notices_forget();
    pthread_mutex_init(&open_lock, NULL);
    has_tried = false;
}

static int start_threads_and_collector(int memory)
{
    int result = keeper_start();
    if (result < 0) {
        unrecorded_leave_note(-result);
        return result;
    }
    if (link_start_collector(memory)) {
        define_start();
        window_take_first_order();
        result = threads_start();
        window_announce();
    }
    keeper_release();
    return result;
}

static void start_recording(void)
{
    int memory = link_create();
    if (memory < 0)
        return;
    int result = start_threads_and_collector(memory);
    close(memory);
    if (result < 0)
        notice_print("not recording: cannot start a thread: %s; check `ulimit -a`",
                     strerror(-result));
    else if (invalid_variable && agent_is_recording())
        agent_notice(SEVERITY_WARNING, "invalid-setting",
                     "%s has no valid value, so its default applies; see `kernpath help record`",
                     invalid_variable);
}

/* `sources` has a bit for each that would make use of the recording. */
static bool open_for(uint32_t sources)
{
    int saved_errno = errno;
    link_find_executable();
    pthread_mutex_lock(&open_lock);
    if (!has_read_settings) {
        has_read_settings = true;
        invalid_variable = settings_read(&agent_settings);
        window_init();
        pthread_atfork(define_lock_for_fork, define_unlock_after_fork, after_fork_in_child);
    }
    bool is_wanted = agent_settings.has_output && (agent_settings.sources & sources);
    bool is_first = is_wanted && !has_tried;
    if (is_first) {
        has_tried = true;
        start_recording();
    }
    pthread_mutex_unlock(&open_lock);
    if (is_first && agent_is_recording())
        worker_init();
    if (is_wanted && agent_is_recording())
        torch_attach();
    errno = saved_errno;
    return is_wanted && agent_is_recording();
}

/* A child that cannot record still takes its regions, to count them. */
static bool is_unrecorded_child(uint32_t sources)
{
    return origin == FORKED_AFTER_GPU_USE && (agent_settings.sources & sources);
}

bool agent_open(enum source source)
{
    uint32_t bit = 1U << source;
    if (!is_unrecorded_child(bit))
        return open_for(bit);
    if (source != SOURCE_NVTX && !(atomic_fetch_or(&refused_sources, bit) & bit))
        agent_count_unrecorded(LOSS_FORKED_CHILD);
    return source == SOURCE_NVTX;
}

bool agent_open_for_program(void)
{
    return is_unrecorded_child(UINT32_MAX) || open_for(UINT32_MAX);
}

bool agent_reopen_after_fork(void)
{
    return origin == FORKED_BEFORE_GPU_USE && (agent_is_recording() || agent_open_for_program());
}

void agent_count_unrecorded(enum loss_cause cause)
{
    if (origin != FORKED_AFTER_GPU_USE)
        return;
    if (link_is_collecting())
        atomic_fetch_add(&agent_shared->losses[cause], 1);
    else if (!atomic_exchange(&has_told_of_fork, true))
        notice_print("not recording process %d: it was forked after its parent had used a GPU; "
                     "start it with exec or Python's `spawn`",
                     (int)getpid());
}

__attribute__((destructor)) void agent_close(void)
{
    sources_finish();
    if (!agent_is_recording())
        return;
    own_cost_report();
    torch_finish();
    /* Before the flag: the keeper ends when it sees that, and its end alone would mean a kill. */
    atomic_store(&agent_shared->agent_finished, 1);
    threads_stop();
    link_close();
}
