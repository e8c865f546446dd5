/* Device work meets the call that issued it, and each side is audited against the other. */
#include "collector/join.h"

#include "base/clock.h"

/* A device's clock is only matched to the host's, so work may seem to begin a little early. */
#define CLOCK_TOLERANCE_NS NS_PER_S

static void report_waiting(struct joiner *joiner, struct issue *issue,
                           const struct open_report *report)
{
    struct trace_event event = {.kind = TRACE_WORK};
    event.work = (struct trace_work){
        .span = issue->span,
        .call = issue->call,
        .bytes = NONE64,
        .shape = unknown_launch_shape,
        .kind = issue->is_launch ? WORK_KERNEL : WORK_COPY,
        .name = issue->name,
        .queue = issue->queue,
    };
    join_write_open(joiner, report, event, &issue->is_announced);
    if (report->state == EVENT_UNFINISHED && issue->returned_at)
        joiner_count_loss(joiner, LOSS_LAUNCH_WITHOUT_WORK, 1);
}

static void give_up(struct joiner *joiner, struct issue *issue)
{
    if (issue->in_queue == ISSUES_WAITING && issue->returned_at)
        report_waiting(joiner, issue, &(struct open_report){.state = EVENT_UNFINISHED});
    issued_remove(&joiner->issued, issue);
}

void work_expect(struct joiner *joiner, const struct open_call *call,
                 const struct wire_call_begin *record)
{
    /* An inner call with its outer one's correlation takes the work over. */
    struct issue *issue = issued_find(&joiner->issued, call->correlation);
    if (issue)
        give_up(joiner, issue);
    if (issued_is_full(&joiner->issued))
        give_up(joiner, joiner->issued.queues[ISSUES_WAITING].oldest);

    const struct trace_function *function =
        definitions_get(joiner->definitions, TRACE_FUNCTION, call->row.function);
    issue = issued_add(&joiner->issued, call->correlation);
    issue->call = call->row.id;
    issue->span = call->row.span;
    issue->name = id_table_get(&joiner->strings, record->name);
    issue->queue = id_table_get(&joiner->queues, record->queue);
    issue->is_launch = function && function->function_class == CLASS_LAUNCH;
    if (call->is_outside_window)
        issued_move(&joiner->issued, issue, ISSUES_UNWANTED);
    else
        windows_note_call(joiner, call);
}

void work_call_returned(struct joiner *joiner, const struct open_call *call)
{
    struct issue *issue = issued_find(&joiner->issued, call->correlation);
    if (!issue || issue->call != call->row.id)
        return;
    if (issue->call && issue->is_launch && call->row.outcome == OUTCOME_OK)
        sampling_note_launch(joiner, issue);
    if (issue->in_queue == ISSUES_SETTLED)
        overhead_note_counted(joiner, &call->row);
    if (issue->in_queue != ISSUES_WAITING)
        return;
    if (call->row.outcome != OUTCOME_OK) {
        issued_move(&joiner->issued, issue, ISSUES_SETTLED);
        return;
    }
    issue->returned_at = call->row.span.end;
    overhead_note_issue(joiner, issue);
}

/* `span->start` is the earliest that the work can have begun, and stays if it has no good times. */
static void set_times(struct joiner *joiner, const struct wire_work *record,
                      struct trace_span *span)
{
    uint64_t start = join_time(joiner, record->start), end = join_time(joiner, record->end);
    uint64_t delivered = join_time(joiner, record->header.time);
    span->state = EVENT_UNTIMED;
    span->end = NONE64;
    if (record->is_only_counted)
        return;
    if (record->start == 0 || record->end == 0 || end < start) {
        joiner_count_loss(joiner, LOSS_UNTIMED_WORK, 1);
    } else if (start < span->start - CLOCK_TOLERANCE_NS || end > delivered + CLOCK_TOLERANCE_NS) {
        joiner_count_loss(joiner, LOSS_IMPOSSIBLE_TIME, 1);
    } else {
        span->state = EVENT_DONE;
        span->start = start;
        span->end = end;
    }
}

static bool is_sound(const struct wire_work *record)
{
    return record->kind < WORK_KIND_COUNT && record->direction < DIRECTION_COUNT &&
           record->from_memory < MEMORY_KIND_COUNT && record->to_memory < MEMORY_KIND_COUNT;
}

static struct trace_work row_of(const struct joiner *joiner, const struct wire_work *record)
{
    return (struct trace_work){
        .span.start = joiner->start_time,
        .bytes = record->bytes,
        .shape = record->shape,
        .kind = record->kind,
        .name = id_table_get(&joiner->strings, record->name),
        .queue = id_table_get(&joiner->queues, record->queue),
        .direction = record->direction,
        .from_memory = record->from_memory,
        .to_memory = record->to_memory,
    };
}

bool work_take(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_work *record = data;
    if (!is_sound(record))
        return false;

    struct trace_event event = {.kind = TRACE_WORK, .work = row_of(joiner, record)};
    event.work.piece = pending_remove(&joiner->pending, record);
    struct issue *issue = issued_find(&joiner->issued, record->correlation);
    if (issue) {
        event.span = issue->span;
        event.work.call = issue->call;
        if (!record->queue)
            event.work.queue = issue->queue;
        issued_move(&joiner->issued, issue, record->graph ? ISSUES_REPLAYING : ISSUES_SETTLED);
        if (!issue->call)
            return true;
    } else if (windows_explain(joiner, record)) {
        return true;
    } else {
        joiner_count_loss(joiner, LOSS_WORK_WITHOUT_CALL, 1);
    }
    joiner->last_work_time = record->header.time;
    set_times(joiner, record, &event.span);
    if (record->graph)
        graphs_place(joiner, record, &event.work);
    if (issue)
        overhead_note_work(joiner, issue, &event.work);
    if (record->awaits_counters)
        counters_hold(joiner, record->correlation, &event.work);
    else
        trace_writer_add(joiner->writer, &event);
    return true;
}

bool work_take_pending(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_work *record = data;
    if (!is_sound(record))
        return false;
    struct issue *issue = issued_find(&joiner->issued, record->correlation);
    if (!issue || !issue->call)
        return true;

    struct trace_work row = row_of(joiner, record);
    row.span = issue->span;
    row.call = issue->call;
    if (record->graph)
        graphs_place(joiner, record, &row);
    if (pending_add(&joiner->pending, record, &row))
        issued_move(&joiner->issued, issue, ISSUES_NAMED);
    return true;
}

bool work_take_known(struct joiner *joiner, struct thread *thread, const void *data)
{
    (void)thread;
    const struct wire_work_known *record = data;
    if (record->source >= SOURCE_COUNT)
        return false;
    uint64_t until = record->until == NONE64 ? NONE64 : join_time(joiner, record->until);
    const struct issue *hidden = issued_find(&joiner->issued, record->hidden);
    joiner->work_answered_at[record->source] = record->header.time;
    if (record->header.kind == WIRE_WORK_LISTED)
        joiner->work_listed_until[record->source] = until;
    else if (!record->hidden || windows_precede(joiner, record->hidden))
        joiner->work_known_until[record->source] = until;
    else if (hidden)
        joiner->work_known_until[record->source] = MIN_OF(until, hidden->span.start);
    return true;
}

uint64_t work_known_until(const struct joiner *joiner)
{
    uint64_t until = NONE64;
    for (size_t source = 0; source < SOURCE_COUNT; source++)
        until = MIN_OF(until, joiner->work_known_until[source]);
    return until;
}

uint64_t joiner_last_work_time(const struct joiner *joiner)
{
    return joiner->last_work_time;
}

enum work_delay joiner_work_delay(const struct joiner *joiner, uint64_t time)
{
    uint64_t now = join_time(joiner, time), known = work_known_until(joiner);
    if (now - MIN_OF(now, known) <= WORK_PROMISED_NS)
        return WORK_TIMELY;
    size_t source = 0;
    while (joiner->work_known_until[source] != known)
        source++;
    /* Whichever accounts for most of it. */
    uint64_t silence = time - MIN_OF(time, joiner->work_answered_at[source]);
    return silence > (now - known) / 2 ? WORK_UNANSWERED : WORK_HELD_BACK;
}

void work_report_open(struct joiner *joiner, const struct open_report *report)
{
    /* From the newest: they were announced oldest first, and a long queue need not be walked. */
    for (struct issue *issue = joiner->issued.queues[ISSUES_WAITING].newest; issue;
         issue = issue->older) {
        if (report->state == EVENT_OPEN && issue->is_announced)
            break;
        report_waiting(joiner, issue, report);
    }
}

bool work_is_settled(const struct joiner *joiner)
{
    return !joiner->issued.queues[ISSUES_WAITING].length && !joiner->pending.pieces.count &&
           !joiner->issued.queues[ISSUES_REPLAYING].length;
}
