/*
 * A thread of its own polls the trace's state file and keeps the schedule, so that neither a slow
 * file system nor a large symbol table holds up the other. It gives the agent one order at a time.
 *
 * A request is answered once the agent has obeyed and the trace shows it. For all but a start, that
 * includes the work which was issued until then. After the last window the same wait leads to the
 * order to leave, which ends the recording while the program runs on. A schedule that runs out
 * waits for ever, so that a hang can still be looked at. A final stop waits only while work keeps
 * coming.
 */
#include "collector/steering.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/process_stat.h"
#include "base/system.h"
#include "collector/schedule.h"

#define FASTEST_POLL_NS (50 * NS_PER_MS)
#define SLOWEST_POLL_NS NS_PER_S
/* A thousand ranks may share a file server. Each waits this many times as long as a poll took. */
#define POLL_BACKOFF 200
/* Work that takes longer, as in a hang, is not waited for before an answer. */
#define PATIENCE_NS (2 * NS_PER_S)

/* What the agent has done. Times are host times. */
struct obedience {
    uint64_t request, time;
    bool waits_for_work, is_over, is_final;
    /* It was told to leave, and goes on for its subscribers. */
    bool stays;
};

struct steering {
    struct wire_shared *shared;
    char *trace;
    const char *run_id;
    int64_t time_offset;
    pthread_t thread;
    atomic_bool is_stopping;

    /* The thread's own. */
    struct schedule schedule;
    struct control_state state;
    enum wire_order order;

    /* Guards `obeyed`. */
    pthread_mutex_t lock;
    struct obedience obeyed;
    /* The work of the last window has come, or was given up. */
    atomic_bool may_leave;

    /* The collector's own. */
    uint64_t answered;
};

static uint64_t trace_time(const struct steering *steering)
{
    return clock_now() + (uint64_t)steering->time_offset;
}

/* A process that has just started goes by the order's own time. The others' clocks may differ. */
static void read_state(struct steering *steering, bool is_first)
{
    struct control_state state;
    if (!control_read(steering->trace, steering->run_id, &state))
        return;
    uint64_t now = trace_time(steering);
    if (state.order_request != steering->state.order_request)
        schedule_take_order(&steering->schedule, state.order,
                            is_first ? MIN_OF(state.order_time, now) : now);
    steering->state = state;
}

static enum wire_order order_for(struct steering *steering, uint64_t now)
{
    if (schedule_advance(&steering->schedule, now))
        return ORDER_RECORD;
    return steering->may_leave ? ORDER_LEAVE : ORDER_PAUSE;
}

static void note_obedience(struct steering *steering)
{
    const struct control_state *state = &steering->state;
    bool is_start = state->order == CONTROL_START && state->order_request == state->request;
    struct obedience now = {
        .request = state->request,
        .time = clock_now(),
        .waits_for_work = !is_start,
        .is_over = steering->schedule.is_over,
        .is_final = state->order == CONTROL_STOP_FOR_GOOD,
    };
    pthread_mutex_lock(&steering->lock);
    if (now.request != steering->obeyed.request || now.is_over != steering->obeyed.is_over)
        steering->obeyed = now;
    steering->obeyed.stays = steering->order == ORDER_LEAVE;
    pthread_mutex_unlock(&steering->lock);
}

/* Returns how long it may rest. */
static uint64_t steer(struct steering *steering, uint32_t obeyed)
{
    if (obeyed != steering->order)
        return SLOWEST_POLL_NS;
    uint64_t began = trace_time(steering);
    read_state(steering, false);
    uint64_t now = trace_time(steering);
    enum wire_order order = order_for(steering, now);
    if (order == steering->order) {
        note_obedience(steering);
    } else {
        steering->shared->order = steering->order = order;
        wire_wake(&steering->shared->order);
    }
    uint64_t pause = MIN_OF(MAX_OF((now - began) * POLL_BACKOFF, FASTEST_POLL_NS), SLOWEST_POLL_NS);
    return MIN_OF(pause, schedule_next_change(&steering->schedule, now) - now);
}

static void *run(void *context)
{
    struct steering *steering = context;
    while (!steering->is_stopping) {
        uint32_t obeyed = steering->shared->obeyed;
        wire_wait(&steering->shared->obeyed, obeyed, steer(steering, obeyed));
    }
    return NULL;
}

static void describe_schedule(struct trace_writer *writer, const struct schedule *schedule,
                              uint64_t delay)
{
    AUTO_BUFFER struct buffer text = {0};
    if (schedule->is_on_demand)
        buffer_append_text(&text, " --paused");
    else if (delay)
        buffer_printf(&text, " --delay=%gs", (double)delay / NS_PER_S);
    if (schedule->duration)
        buffer_printf(&text, " --duration=%gs", (double)schedule->duration / NS_PER_S);
    if (text.size)
        trace_writer_add_property(
            writer, &(struct trace_property){PROPERTY_SCHEDULE, buffer_text(&text) + 1});
}

/* 0 if it is not known. */
static uint64_t age_of_process(uint32_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%" PRIu32 "/stat", pid);
    struct process_stat stat;
    if (!process_stat_read(path, &stat) || !stat.start_ticks)
        return 0;
    uint64_t start = stat.start_ticks * (NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
    return MAX_OF(clock_read(CLOCK_BOOTTIME), start) - start;
}

static uint64_t start_of_program(const struct steering *steering)
{
    uint64_t now = trace_time(steering), given = system_time_variable(STEERING_ORIGIN_VARIABLE);
    /* The wrapper's host may be ahead of this one. */
    return given ? MIN_OF(given, now) : now - age_of_process(steering->shared->proc_pid);
}

static struct schedule read_schedule(struct trace_writer *writer, uint64_t origin)
{
    uint64_t delay = system_time_variable("KERNPATH_DELAY");
    struct schedule schedule = {
        .duration = system_time_variable("KERNPATH_DURATION"),
        .is_on_demand = system_switch_is_on("KERNPATH_PAUSED"),
        .start = NONE64,
    };
    if (!schedule.is_on_demand && delay < NONE64 - origin)
        schedule.start = origin + delay;
    describe_schedule(writer, &schedule, delay);
    return schedule;
}

struct error *steering_create(struct wire_shared *shared, struct trace_writer *writer,
                              int64_t time_offset, struct steering **result)
{
    struct steering *steering = *result = xcalloc(1, sizeof(*steering));
    AUTO_FREE char *folder = xstrdup(trace_writer_folder(writer));
    steering->shared = shared;
    steering->trace = xstrdup(dirname(folder));
    steering->run_id = trace_writer_identity(writer)->run_id;
    steering->time_offset = time_offset;
    steering->schedule = read_schedule(writer, start_of_program(steering));
    pthread_mutex_init(&steering->lock, NULL);

    /* The folder is there by now. So a request is either read here, or its maker waits for us. */
    read_state(steering, true);
    shared->order = steering->order = order_for(steering, trace_time(steering));
    errno = pthread_create(&steering->thread, NULL, run, steering);
    return errno ? error_from_errno("the collector cannot start a thread") : NULL;
}

void steering_destroy(struct steering *steering)
{
    steering->is_stopping = true;
    steering->shared->obeyed = UINT32_MAX;
    wire_wake(&steering->shared->obeyed);
    pthread_join(steering->thread, NULL);
    free(steering->trace);
    free(steering);
}

static bool has_waited_enough(const struct obedience *obeyed, const struct joiner *joiner,
                              uint64_t until)
{
    uint64_t last_news = MAX_OF(obeyed->time, joiner_last_work_time(joiner));
    return joiner_is_idle_since(joiner, obeyed->time) ||
           (obeyed->is_final && until > last_news + PATIENCE_NS);
}

static bool is_answer_due(const struct obedience *obeyed, const struct joiner *joiner,
                          uint64_t until)
{
    /* A process that leaves answers by its end. */
    if (obeyed->is_final)
        return obeyed->stays;
    return !obeyed->waits_for_work || joiner_has_work_until(joiner, obeyed->time) ||
           until > obeyed->time + PATIENCE_NS;
}

bool steering_take_due(struct steering *steering, const struct joiner *joiner, uint64_t until,
                       struct control_answer *answer)
{
    pthread_mutex_lock(&steering->lock);
    struct obedience obeyed = steering->obeyed;
    pthread_mutex_unlock(&steering->lock);
    if (until <= obeyed.time)
        return false;
    if (obeyed.is_over && !steering->may_leave)
        steering->may_leave = has_waited_enough(&obeyed, joiner, until);
    if (obeyed.request == steering->answered || !is_answer_due(&obeyed, joiner, until))
        return false;
    steering->answered = obeyed.request;
    *answer = (struct control_answer){obeyed.request, obeyed.is_over};
    return true;
}
