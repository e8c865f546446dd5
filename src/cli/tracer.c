#include "cli/tracer.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "analysis/health.h"
#include "base/clock.h"
#include "base/map.h"
#include "cli/message.h"
#include "cli/program.h"

#define POLL_NS (50 * NS_PER_MS)
/* After a round with this many calls, more are likely to be waiting. */
#define BUSY_CALLS 10000
#define BUSY_POLL_NS (5 * NS_PER_MS)
#define FINISH_POLL_NS (2 * NS_PER_MS)

enum {
    WRITE_SIZE = 256 << 10,
};

/* What has been said about a process. */
struct told {
    uint64_t losses[LOSS_CAUSE_COUNT];
    uint64_t gaps;
    size_t notice_count;
};

struct tracer {
    pthread_t thread;
    bool has_thread;
    /* Posted when the recording has ended. */
    sem_t has_ended;

    /* The rest is the thread's until it is joined. */
    struct trace_follower *follower;
    struct call_log *log;
    struct outlet *outlet;
    struct buffer lines;
    /* From a struct followed_process to its struct told. */
    struct map told;
    /* The notices that were printed: many processes tend to have the same. */
    struct intern notices;
    uint64_t call_count;
    bool is_incomplete;
};

struct tracer *tracer_create(const char *trace, struct outlet *outlet,
                             const struct call_log_options *options)
{
    struct tracer *tracer = xcalloc(1, sizeof(*tracer));
    sem_init(&tracer->has_ended, 0, 0);
    struct follow_options following = {.kinds = 1U << TRACE_CALL, .consume = true};
    tracer->follower = trace_follower_create(trace, following);
    tracer->log = call_log_create(options);
    tracer->outlet = outlet;
    return tracer;
}

void tracer_destroy(struct tracer *tracer)
{
    sem_destroy(&tracer->has_ended);
    trace_follower_destroy(tracer->follower);
    call_log_destroy(tracer->log);
    buffer_deinit(&tracer->lines);
    map_deinit(&tracer->told);
    intern_deinit(&tracer->notices);
    free(tracer);
}

static PRINTF_LIKE(3, 4) void announce(struct tracer *tracer, const struct trace_process *process,
                                       const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    tracer->is_incomplete = true;
    if (!tracer->outlet->has_failed)
        message_print("warning: pid %" PRIu32 ": %s", process->identity.pid, buffer_text(&text));
}

static void announce_notices(struct tracer *tracer, const struct trace_process *process,
                             struct told *told)
{
    for (; told->notice_count < process->notice_count; told->notice_count++) {
        const struct trace_notice *notice = &process->notices[told->notice_count];
        bool is_new;
        intern_add(&tracer->notices, notice->message, strlen(notice->message), &is_new);
        if (is_new)
            message_print("warning: %s [%s]", notice->message, notice->id);
        tracer->is_incomplete |= notice->severity != SEVERITY_WARNING;
    }
}

static void announce_news(struct tracer *tracer, const struct followed_process *followed)
{
    const struct trace_process *process = followed->process;
    struct told *told = map_pointer_of(map_get(&tracer->told, map_value_of(followed)));
    if (!told) {
        told = xcalloc(1, sizeof(*told));
        map_put(&tracer->told, map_value_of(followed), map_value_of(told));
    }
    announce_notices(tracer, process, told);
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        /* What a vendor drops is device work, which is not printed. */
        const char *what = cause != LOSS_VENDOR_DROPPED ? dropped_records_text(cause) : NULL;
        uint64_t count = process->losses[cause] - told->losses[cause];
        if (what && count)
            announce(tracer, process, "%s: %" PRIu64 "; calls are missing here", what, count);
        told->losses[cause] = process->losses[cause];
    }
    /* Only its growth means anything. */
    uint64_t gaps = process->damaged_bytes + process->trimmed_bytes + process->missing_segments +
                    process->trimmed_segments;
    if (gaps > told->gaps)
        announce(tracer, process,
                 "calls are missing here, because the output was too slow for the program; use "
                 "-o FILE, --only or a larger --ring-size");
    told->gaps = gaps;
}

static void end_process(struct tracer *tracer, struct followed_process *followed)
{
    const struct trace_process *process = followed->process;
    uint64_t missing = call_log_end_process(followed);
    free(map_pointer_of(map_remove(&tracer->told, map_value_of(followed))));
    if (missing)
        announce(tracer, process, "at least %" PRIu64 " calls were recorded and not printed",
                 missing);
    if (process->status.state == PROCESS_RUNNING)
        announce(tracer, process, "it is still running, and its later calls are not printed");
    else if (process->status.state == PROCESS_ABANDONED)
        announce(tracer, process,
                 "its later calls are missing: its collector was killed, or TMPDIR is full");
}

static void print_due_calls(struct tracer *tracer)
{
    struct followed_process *process;
    for (const struct trace_event *event;
         (event = trace_follower_next(tracer->follower, &process));) {
        tracer->call_count++;
        if (!tracer->outlet->has_failed)
            call_log_add(tracer->log, process, &event->call, &tracer->lines);
        if (tracer->lines.size >= WRITE_SIZE)
            outlet_write(tracer->outlet, &tracer->lines);
    }
    call_log_advance(tracer->log, trace_follower_horizon(tracer->follower), &tracer->lines);
    outlet_write(tracer->outlet, &tracer->lines);
}

/* Returns whether to go on. */
static bool print_round(struct tracer *tracer, bool is_last)
{
    struct error *error = trace_follower_poll(tracer->follower, is_last);
    if (error) {
        message_print("warning: no more calls are printed: %s", error->message);
        error_destroy(error);
        tracer->is_incomplete = is_last = true;
    } else {
        print_due_calls(tracer);
    }
    struct followed_process *process;
    for (size_t i = 0; (process = trace_follower_process(tracer->follower, i)); i++) {
        announce_news(tracer, process);
        if (process->is_spent || is_last)
            end_process(tracer, process);
    }
    return !is_last;
}

/* By the wall clock, whose steps only delay a round: sem_clockwait() needs glibc 2.30. */
static bool await_end(struct tracer *tracer, uint64_t patience)
{
    struct timespec deadline = timespec_of(clock_read(CLOCK_REALTIME) + patience);
    return sem_timedwait(&tracer->has_ended, &deadline) == 0;
}

static void *follow(void *argument)
{
    struct tracer *tracer = argument;
    for (uint64_t busy_until = 0;;) {
        uint64_t count = tracer->call_count;
        uint64_t patience = clock_now() < busy_until ? BUSY_POLL_NS : POLL_NS;
        if (!print_round(tracer, await_end(tracer, patience)))
            return NULL;
        if (tracer->call_count - count >= BUSY_CALLS)
            busy_until = clock_now() + POLL_NS;
    }
}

void tracer_start(struct tracer *tracer)
{
    int code = pthread_create(&tracer->thread, NULL, follow, tracer);
    tracer->has_thread = code == 0;
    if (code)
        message_print("warning: cannot start a thread (%s), so calls are printed at the end",
                      strerror(code));
}

bool tracer_finish(struct tracer *tracer)
{
    sem_post(&tracer->has_ended);
    if (!tracer->has_thread)
        follow(tracer);
    while (tracer->has_thread && pthread_tryjoin_np(tracer->thread, NULL) != 0) {
        if (!program_pause(FINISH_POLL_NS))
            return false;
    }
    return true;
}

bool tracer_saw_calls(const struct tracer *tracer)
{
    return tracer->call_count > 0;
}

bool tracer_is_complete(const struct tracer *tracer)
{
    return tracer_saw_calls(tracer) && !tracer->is_incomplete && !tracer->outlet->has_failed;
}
