/*
 * A command is reported when its timer is found signalled: after the program has waited, now and
 * then while it submits, on the agent's thread, before the timer is reused, and at exit.
 *
 * The danger is to read one command's times for another's. So a command whose timer is wanted again
 * before it has finished gets no times, and the next one is read only once a wait of the program's
 * has shown that both are over.
 */
#include "agent/level_zero/queues.h"

#include <stdlib.h>

#include "agent/agent.h"
#include "agent/define.h"
#include "base/clock.h"

enum {
    /* A queue is collected each time it has got this many commands, which keeps memory flat. */
    COLLECT_EVERY = 64,
    /* How many unfinished commands the program's threads look past, and the agent's. */
    BRIEF_PATIENCE = 4,
    LONG_PATIENCE = 256,
};

struct l0_pending {
    /* All but its times. */
    struct wire_work work;
    struct l0_submission submission;
    /* By then the driver had it. */
    uint64_t added;
    struct l0_event *timer;
    struct l0_queue *queue;
    struct l0_pending *older, *newer;
    /* The collector has been told that it has not finished. */
    bool is_named;
};

static struct l0_queue *queues;

struct l0_queue *l0_queue_create(ze_context_handle_t context, struct l0_device *device)
{
    static uint32_t count;
    struct l0_queue *queue = device ? malloc(sizeof(*queue)) : NULL;
    if (!queue) {
        agent_count_loss(LOSS_OUT_OF_MEMORY, 1);
        return NULL;
    }
    *queue = (struct l0_queue){
        .id = define_queue(device->id, ++count, NONE32),
        .context = context,
        .device = device,
        .next = queues,
    };
    queues = queue;
    return queue;
}

static void set_times(struct l0_pending *pending, struct interval ticks, uint64_t now)
{
    struct l0_queue *queue = pending->queue;
    const struct tick_clock *clock = l0_device_clock(queue->device, now);
    /* Behind a long backlog, the command before this one is the better bound. */
    uint64_t half_period = tick_clock_period(clock) / 2, submitted = pending->submission.begin;
    struct interval bounds = {submitted, now}, placed;
    if (queue->last_end > submitted + half_period)
        bounds.start = queue->last_end - half_period;
    if (!tick_clock_place(clock, ticks, bounds, &placed))
        return;

    /* The clocks' error must not put it before its call, or before the command that it followed. */
    uint64_t duration = placed.end - placed.start, start = placed.start;
    uint64_t gap_ticks = (ticks.start - queue->last_end_ticks) & clock->event_mask;
    if (start < queue->last_end && gap_ticks < clock->event_mask / 2 &&
        queue->last_end - start < NS_PER_MS)
        start = queue->last_end;
    pending->work.start = MAX_OF(start, submitted);
    pending->work.end = queue->last_end = pending->work.start + duration;
    queue->last_end_ticks = ticks.end;
}

static void remove_pending(struct l0_pending *pending)
{
    struct l0_queue *queue = pending->queue;
    *(pending->older ? &pending->older->newer : &queue->oldest) = pending->newer;
    *(pending->newer ? &pending->newer->older : &queue->newest) = pending->older;
    pending->timer->pending = NULL;
    l0_event_release(pending->timer);
    free(pending);
}

static void report(struct agent_thread *thread, struct l0_pending *pending)
{
    if (!pending)
        return;
    emit_work(thread, &pending->work);
    remove_pending(pending);
}

/* Returns false if the signal has yet to come. The event may be gone afterwards. */
static bool read_timer(struct agent_thread *thread, struct l0_event *event)
{
    struct interval ticks = event->seen;
    enum l0_reading reading = l0_event_read(event, &ticks);
    if (reading == L0_NOT_YET)
        return false;
    if (reading == L0_TIMED && event->pending)
        set_times(event->pending, ticks, clock_now());
    if (reading != L0_UNKNOWN)
        l0_event_consume(event, ticks);
    report(thread, event->pending);
    return true;
}

static bool try_timer(struct agent_thread *thread, struct l0_event *event)
{
    return !event->is_contested && read_timer(thread, event);
}

void l0_timer_collect(struct agent_thread *thread, struct l0_event *event)
{
    if (event->pending)
        try_timer(thread, event);
}

void l0_timer_finish(struct agent_thread *thread, struct l0_event *event)
{
    if (event->pending && !read_timer(thread, event))
        report(thread, event->pending);
}

void l0_timer_expect_reset(struct agent_thread *thread, struct l0_event *event)
{
    if (!event || !event->is_due)
        return;
    if (event->pending)
        agent_notice(SEVERITY_INCOMPLETE, "level-zero-event-reused",
                     "some Level Zero work has no times: its event was reset or signalled again, "
                     "or its list was run again, before it had finished");
    event->is_contested = !event->is_counter_based;
    report(thread, event->pending);
}

void l0_timer_vacate(struct agent_thread *thread, struct l0_event *event)
{
    if (event && event->is_due && !try_timer(thread, event))
        l0_timer_expect_reset(thread, event);
}

void l0_timer_expect(struct agent_thread *thread, struct l0_event *event)
{
    if (!event || !event->has_timestamps)
        return;
    l0_timer_expect_reset(thread, event);
    event->is_due = true;
}

void l0_timer_hand_over(struct l0_event *from, struct l0_event *to)
{
    to->pending = from->pending;
    to->pending->timer = l0_event_retain(to);
    to->is_due = true;
    from->pending = NULL;
    l0_event_release(from);
}

struct l0_queue *l0_timer_queue(const struct l0_event *event)
{
    return event && event->pending ? event->pending->queue : NULL;
}

uint64_t l0_timer_node(const struct l0_event *event)
{
    return event && event->pending ? event->pending->work.graph_node : 0;
}

/* Returns whether a command is left that will be read when it ends. */
static bool collect(struct agent_thread *thread, struct l0_queue *queue, size_t patience)
{
    bool is_busy = false;
    for (struct l0_pending *pending = queue->oldest, *newer; pending && patience; pending = newer) {
        newer = pending->newer;
        if (pending->timer->is_contested) {
            patience--;
        } else if (!read_timer(thread, pending->timer)) {
            patience--;
            is_busy = true;
        }
    }
    return is_busy;
}

void l0_queue_collect(struct agent_thread *thread, struct l0_queue *queue)
{
    collect(thread, queue, BRIEF_PATIENCE);
}

void l0_queue_add(struct agent_thread *thread, struct l0_queue *queue, const struct wire_work *work,
                  struct l0_event *timer, const struct l0_submission *submission)
{
    struct l0_pending added = {*work, *submission, .timer = timer, .queue = queue};
    added.work.correlation = submission->correlation;
    added.work.queue = queue->id;
    l0_timer_expect(thread, timer);
    struct l0_pending *pending = timer ? malloc(sizeof(*pending)) : NULL;
    if (!pending) {
        emit_work(thread, &added.work);
        return;
    }
    *pending = added;
    pending->added = clock_now();
    pending->older = queue->newest;
    *(queue->newest ? &queue->newest->newer : &queue->oldest) = pending;
    queue->newest = pending;
    l0_event_retain(timer)->pending = pending;
    if (++queue->added % COLLECT_EVERY == 0)
        l0_queue_collect(thread, queue);
}

void l0_queue_finish(struct agent_thread *thread, struct l0_queue *queue, uint64_t correlation)
{
    for (struct l0_pending *pending = queue->oldest, *newer; pending; pending = newer) {
        newer = pending->newer;
        if (pending->submission.correlation == correlation)
            l0_timer_finish(thread, pending->timer);
        else if (pending->submission.correlation < correlation)
            try_timer(thread, pending->timer);
        else
            break;
    }
}

void l0_queue_finish_before(struct agent_thread *thread, struct l0_queue *queue, uint64_t time)
{
    for (struct l0_pending *pending = queue->oldest, *newer; pending && pending->added <= time;
         pending = newer) {
        newer = pending->newer;
        l0_timer_finish(thread, pending->timer);
    }
}

void l0_queues_finish_before(struct agent_thread *thread, ze_device_handle_t device, uint64_t time)
{
    for (struct l0_queue *queue = queues; queue; queue = queue->next) {
        if (queue->device->handle == device)
            l0_queue_finish_before(thread, queue, time);
    }
}

void l0_queue_retire(struct agent_thread *thread, struct l0_queue *queue)
{
    if (!queue)
        return;
    collect(thread, queue, SIZE_MAX);
    queue->is_retired = true;
}

static void name(struct agent_thread *thread, struct l0_pending *pending)
{
    if (!pending->is_named)
        emit_work_pending(thread, &pending->work);
    pending->is_named = true;
}

/* The first unfinished command of each submission, which says where a list has got to. */
static void name_unfinished(struct agent_thread *thread, const struct l0_queue *queue)
{
    uint64_t correlation = 0;
    size_t patience = LONG_PATIENCE;
    for (struct l0_pending *pending = queue->oldest; pending && patience--;
         pending = pending->newer) {
        if (pending->submission.correlation != correlation)
            name(thread, pending);
        correlation = pending->submission.correlation;
    }
}

bool l0_queues_collect_all(struct agent_thread *thread)
{
    bool is_busy = false;
    for (struct l0_queue **link = &queues, *queue; (queue = *link);) {
        is_busy |= collect(thread, queue, LONG_PATIENCE);
        name_unfinished(thread, queue);
        if (queue->is_retired && !queue->oldest) {
            *link = queue->next;
            free(queue);
        } else {
            link = &queue->next;
        }
    }
    return is_busy;
}

/* The collector counts what stays pending. */
static void abandon(struct agent_thread *thread, struct l0_queue *queue)
{
    collect(thread, queue, SIZE_MAX);
    for (struct l0_pending *pending = queue->oldest, *newer; pending; pending = newer) {
        newer = pending->newer;
        struct interval ticks;
        if (pending->timer->is_contested && l0_event_read(pending->timer, &ticks) != L0_NOT_YET) {
            report(thread, pending);
        } else {
            name(thread, pending);
            remove_pending(pending);
        }
    }
}

void l0_queues_abandon(struct agent_thread *thread, ze_context_handle_t context)
{
    for (struct l0_queue *queue = queues; queue; queue = queue->next) {
        if (!context || queue->context == context)
            abandon(thread, queue);
    }
}
